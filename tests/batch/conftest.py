import csv
import subprocess
import sys
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image

import ilcseg
from ilcseg.datasets.synthetic import scene


@pytest.fixture(scope="session")
def model_of(tiny_original, tmp_path_factory):
    """The file of a preset's tiny model."""

    @cache
    def trained(preset: str) -> Path:
        path = tmp_path_factory.mktemp(preset) / "model.h5"
        ilcseg.train(tiny_original / f"{preset}.yaml", jobs=1).save(path)
        return path

    return trained


@pytest.fixture(params=["fast", "ilc", "scenes"])
def any_model(request, model_of) -> Path:
    return model_of(request.param)


@pytest.fixture
def model(model_of) -> Path:
    """For what no preset has a part in."""
    return model_of("fast")


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


class Files:
    """Makes inputs and reads outputs, with nothing from the code under test."""

    @staticmethod
    def picture(seed: int = 0, size: tuple[int, int] = (48, 64)) -> np.ndarray:
        return scene(size, np.random.default_rng([77, seed]))[0]

    def photos(self, *names: str, first_seed: int = 0) -> None:
        for seed, name in enumerate(names, first_seed):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(self.picture(seed)).save(name)

    @staticmethod
    def mask(path) -> np.ndarray:
        with Image.open(path) as image:
            return np.array(image)

    @staticmethod
    def contents(folder) -> dict[str, bytes]:
        return {
            path.relative_to(folder).as_posix(): path.read_bytes()
            for path in sorted(Path(folder).rglob("*"))
            if path.is_file() and ".ilcseg" not in path.parts
        }

    @staticmethod
    def times(folder) -> dict[Path, tuple[int, int]]:
        """Changes for any mask that is written again."""
        masks = Path(folder).rglob("*.png")
        return {path: (path.stat().st_mtime_ns, path.stat().st_ino) for path in masks}

    @staticmethod
    def rows(path) -> list[dict[str, str]]:
        with Path(path).open(newline="", encoding="utf-8") as file:
            return list(csv.DictReader(file))


@pytest.fixture
def files() -> Files:
    return Files()


@pytest.fixture
def film(files):
    """Writes a pan across a scene, at 10 frames a second."""

    def write(name: str, count: int = 9, codec: str = "mp4v") -> None:
        scene = files.picture(size=(48, 128))
        writer = cv2.VideoWriter(name, cv2.VideoWriter.fourcc(*codec), 10, (64, 48))
        for number in range(count):
            writer.write(np.roll(scene, 5 * number, axis=1)[:, :64, ::-1].copy())
        writer.release()

    return write


@pytest.fixture
def spawn():
    """Starts the command in a process of its own, after the Python code `before`."""
    started = []

    def start(*arguments, before: str = "") -> subprocess.Popen:
        alone = "import os; os.environ['OPENBLAS_NUM_THREADS'] = '1'"  # As `ilcseg` starts.
        script = f"{alone}\n{before}\nfrom ilcseg.cli import main\nmain()"
        command = [sys.executable, "-c", script, *map(str, arguments)]
        pipe = subprocess.PIPE
        started.append(subprocess.Popen(command, stdout=pipe, stderr=pipe, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()
