"""Adds the frozen models of a new artifact format, which every later release must open.

It trains a tiny model of each preset on generated images, and keeps an image with the labels that
each model gives it. It adds the models that the format's folder lacks, and replaces none.
"""

import json
import runpy
import tempfile
from pathlib import Path

from PIL import Image

import ilcseg
from ilcseg.datasets.synthetic import LEGEND, generate
from ilcseg.io.artifacts import FORMAT_VERSION
from ilcseg.methods import with_values

_SIZE = (96, 128)
_ILC = {"preset": "ilc", "features": {"sizes": [12, 20], "samples": 6000}}
_FAST = {"features": {"working_size": 96, "augment": 4}}
_MODELS = {
    "ilc": _ILC | {"codebook": {"words": 300, "trees": 3}, "cascade": {"min_rejected": 0.05}},
    "ilc-hkm": _ILC | {"codebook": {"kind": "hkm", "words": 100}},
    "fast": _FAST | {"codebook": {"kind": "erf", "words": 640}},
    "fast-ferns": _FAST | {"codebook": {"words": 640}},
    "fast-detail": {
        "features": {"working_size": None, "reduction": 2, "augment": 2},
        "codebook": {"words": 640},
        "detail": {"enabled": True, "steps": 200},
    },
    "accurate": {
        "preset": "accurate",
        "features": {"working_size": 98, "layers": [1, 2], "augment": 0.5},
        "classifier": {"hidden": 32},
        "detail": {"enabled": True, "steps": 100},
    },
    "scenes": {"preset": "scenes", "codebook": {"words": 6}},
    "scenes-bayes": {
        "preset": "scenes",
        "codebook": {"words": 6},
        "classifier": {"kind": "naive_bayes"},
    },
}


def main() -> None:
    tests = Path(__file__).parents[1] / "tests"
    tiny_network = runpy.run_path(str(tests / "tiny_network.py"))["tiny_network"]
    folder = tests / "frozen" / f"format-{FORMAT_VERSION}"
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch, tiny_network():
        root = Path(scratch)
        if not (folder / "image.png").exists():
            generate(root / "unseen", 1, size=_SIZE, seed=1)
            rgb = ilcseg.read_image(next((root / "unseen" / "images").iterdir()))
            Image.fromarray(rgb).save(folder / "image.png")
        rgb = ilcseg.read_image(folder / "image.png")
        generate(root, 8, size=_SIZE)
        data = {"layout": "folders", "labels": [{"name": n} for n in LEGEND.names]}
        for name, values in _MODELS.items():
            if (folder / f"{name}.h5").exists():
                continue
            (root / "config.yaml").write_text(json.dumps(values | {"data": data}), "utf-8")
            trained = ilcseg.train(root / "config.yaml")
            config = with_values(trained.config, {"data.root": None})
            model = trained.changed(config)
            model.save(folder / f"{name}.h5")
            Image.fromarray(model.segment(rgb).labels).save(folder / f"{name}.png")


if __name__ == "__main__":
    main()
