"""The whole way from images and masks to overlays, on generated data."""

import logging
import shlex
from pathlib import Path
from tempfile import TemporaryDirectory

from ilcseg.batch.options import BatchOptions
from ilcseg.batch.run import segment_files
from ilcseg.datasets.synthetic import generate
from ilcseg.io.atomic import writing
from ilcseg.io.locks import lock_folder
from ilcseg.methods import load_config
from ilcseg.pipeline.ownership import write_files
from ilcseg.pipeline.run import run
from ilcseg.pipeline.workspace import Workspace
from ilcseg.runtime.executor import Executor
from ilcseg.survey import Output, Request, init

log = logging.getLogger("ilcseg")

_IMAGES = 40


def demo(folder: Path, executor: Executor) -> str:
    """Do what `init`, `run` and `segment` would, and give the figures and what to look at."""
    data, config, out = folder / "generated", folder / "demo.yaml", folder / "segmented"
    images, masks = data / "images", data / "masks"
    with lock_folder(folder):
        log.info("drawing %d generated landscapes, with their masks, in %s", _IMAGES, data)
        with writing(data), TemporaryDirectory() as name:
            generate(Path(name), _IMAGES)
            drawn = (path for path in Path(name).rglob("*") if path.is_file())
            write_files({data / path.relative_to(name): path.read_bytes() for path in drawn})

        _announce("init", images, masks, "-o", config)
        init(Request(images, masks), Output(config), executor)

        _announce("run", config, "--workdir", folder)
        workspace = Workspace(load_config(config), folder, executor)
        metrics = run(workspace)

        _announce("segment", workspace.path("model"), "IMAGE...", "-o", out, "--overlays")
        unseen = [pair.image for pair in workspace.dataset.test]
        segment_files(workspace.model(), unseen, out, BatchOptions(overlays=True), executor)
    return (
        f"{metrics.table()}\n\n"
        "These images are generated, and far easier than photos.\n"
        f"Masks and overlays of the {len(unseen)} held-out images: {out}\n"
        f"Report: {folder / 'report.html'}\n"
        "For your own images: ilcseg init IMAGES LABELS -o mine.yaml"
    )


def _announce(*arguments: str | Path) -> None:
    log.info("$ ilcseg %s", shlex.join(map(str, arguments)))
