import base64
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import rasterio
import tifffile
from PIL import Image

import ilcseg
from ilcseg.datasets import open_dataset
from ilcseg.datasets.synthetic import generate
from ilcseg.methods import load_config


@pytest.fixture(scope="module")
def model_path(tiny_original, tmp_path_factory):
    path = tmp_path_factory.mktemp("adopt") / "model.h5"
    ilcseg.train(tiny_original / "ilc.yaml").save(path)
    return path


@pytest.fixture
def out(tiny_project, model_path, cli):
    """Masks and shapes of the photos a, b and c, and of the map d."""
    generate(Path("more"), 4, size=(72, 96), seed=5)
    *photos, last = sorted(Path("more/images").iterdir())
    Path("new").mkdir()
    for name, path in zip("abc", photos, strict=True):
        Image.open(path).save(f"new/{name}.png")
    place = {"crs": "EPSG:32633", "transform": rasterio.Affine(1, 0, 4e5, 0, -1, 5e6), "nodata": 0}
    bands = np.array(Image.open(last)).clip(1).transpose(2, 0, 1)
    bands[:, :9, :9] = 0
    with rasterio.open("new/d.tif", "w", "GTiff", 96, 72, 3, dtype="uint8", **place) as file:
        file.write(bands)
    assert cli("segment", model_path, "new", "-o", "out", "--shapes", "-j", 1).code == 0
    return Path("out")


def adopted():
    dataset = open_dataset(load_config("ilc.yaml").data)
    pairs = [pair for pair in dataset.train if pair.adopted]
    return {pair.image.name[0]: dataset.read(pair)[1] for pair in pairs}


def paint(path, value):
    mask = Image.open(path)
    mask.paste(value, (0, 0, 96, 40))
    mask.save(path)
    return np.array(mask)


def edit(path, change=lambda document: None):
    document = json.loads(path.read_text())
    change(document)
    path.write_text(json.dumps(document, indent=1))


def test_files_that_were_only_saved_again_never_join(out, cli):
    Image.open(out / "a.png").convert("RGB").save(out / "a.png")
    edit(out / "b.json")
    edit(out / "d.geojson")
    config = Path("ilc.yaml").read_text()
    outcome = cli("adopt", out, "ilc.yaml")
    assert (outcome.code, outcome.err) == (0, "")
    assert "Adopted 0" in outcome.out and "4 not corrected" in outcome.out
    assert Path("ilc.yaml").read_text() == config and not Path("ilc.adopted").exists()


def test_corrected_masks_and_shapes_join_once(out, cli):
    painted = paint(out / "a.png", 4)
    box = {"label": "water", "points": [[0, 0], [95, 71]], "shape_type": "rectangle"}
    edit(out / "b.json", lambda document: document["shapes"].append(box))

    def rename(document):
        for feature in document["features"]:
            feature["properties"]["class"] = "tree"

    edit(out / "d.geojson", rename)
    assert "Adopted 3" in cli("adopt", out, "ilc.yaml").out
    assert "3 adopted before" in cli("adopt", out, "ilc.yaml").out
    repainted = paint(out / "a.png", 2)
    assert "Adopted 1" in cli("adopt", out, "ilc.yaml").out
    shutil.rmtree(out)
    shutil.rmtree("new")
    labels = adopted()
    assert sorted(labels) == ["a", "b", "d"]
    assert (labels["a"] == repainted).all() and (repainted != painted).any()
    assert (labels["b"] == 2).all()
    assert (labels["d"][:9, :9] == -1).all() and (labels["d"][9:] == 3).all()


def test_what_cannot_be_adopted_is_named_and_the_rest_joins(out, cli):
    for name in "abc":
        paint(out / f"{name}.png", 4)
    edit(out / "b.json", lambda document: document["shapes"].clear())
    shutil.copy("new/a.png", "new/c.png")
    outcome = cli("adopt", out, "ilc.yaml")
    both, changed = outcome.err.splitlines()
    assert (outcome.code, sorted(adopted())) == (1, ["a"])
    assert "b.json" in both and "both" in both and "c.png has changed" in changed


def test_a_wrong_folder_or_config_is_refused(out, cli):
    paint(out / "a.png", 4)
    shifted = (
        Path("ilc.yaml")
        .read_text()
        .replace("[{name: sky}", "[{name: x, value: 9}, {name: sky, value: 0}")
    )
    Path("other.yaml").write_text(shifted)
    for arguments, cause in (
        (("new", "ilc.yaml"), "not a folder that"),
        ((out, "voc2007"), "public set"),
        ((out, "other.yaml"), "other classes"),
    ):
        outcome = cli("adopt", *arguments)
        assert outcome.code == 2 and cause in outcome.err


def test_an_editors_file_beside_an_adopted_mask_stays(out, cli):
    paint(out / "a.png", 4)
    cli("adopt", out, "ilc.yaml")
    (mask,) = Path("ilc.adopted/masks").iterdir()
    mask.with_suffix(".xcf").write_text("layers")
    paint(out / "a.png", 2)
    assert "Adopted 1" in cli("adopt", out, "ilc.yaml").out
    assert mask.with_suffix(".xcf").read_text() == "layers"


def test_a_stacks_corrected_plane_joins_as_an_image(tiny_project, model_path, cli):
    generate(Path("more"), 3, size=(72, 96), seed=5)
    planes = np.stack([ilcseg.read_image(path) for path in sorted(Path("more/images").iterdir())])
    tifffile.imwrite("z.tif", planes, imagej=True, metadata={"axes": "ZYXS"})
    assert cli("segment", model_path, "z.tif", "-o", "out", "--shapes", "-j", 1).code == 0
    shown = base64.b64decode(json.loads(Path("out/z/000001.json").read_text())["imageData"])
    np.testing.assert_array_equal(Image.open(io.BytesIO(shown)), planes[1])
    box = {"label": "water", "shape_type": "rectangle", "points": [[0, 0], [95, 39]]}
    edit(Path("out/z/000000.json"))
    edit(Path("out/z/000001.json"), lambda document: document["shapes"].append(box))
    assert "Adopted 1 into" in cli("adopt", "out", "ilc.yaml").out
    assert "1 adopted before, 2 not corrected" in cli("adopt", "out", "ilc.yaml").out
    (image,), labels = Path("ilc.adopted/images").iterdir(), adopted()["z"]
    np.testing.assert_array_equal(ilcseg.read_image(image), planes[1])
    assert (labels[:40] == 2).all()
    assert (labels == tifffile.imread("out/z.tif")[1])[40:].mean() > 0.98
