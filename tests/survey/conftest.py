from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ilcseg.datasets import open_dataset
from ilcseg.methods import load_config
from ilcseg.methods.fast.config import FastConfig


class Project:
    """A user's folder, and `ilcseg init` run in it."""

    def __init__(self, cli):
        self.cli = cli
        self.random = np.random.default_rng(0)

    def photo(self, shape=(48, 64)):
        """Black, but for a corner that tells it from the others."""
        pixels = np.zeros((*shape, 3), np.uint8)
        pixels[-4:, -4:] = self.random.integers(0, 256, (4, 4, 3))
        return pixels

    def save(self, name, pixels=None, **options):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = self.photo() if pixels is None else pixels
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
            path, **options
        )

    def pairs(self, masks, suffix=".png"):
        """Saves masks, given by name or as a list, each with a plain image."""
        for name, mask in masks.items() if isinstance(masks, dict) else enumerate(masks):
            self.save(f"images/{name}.jpg", self.photo(np.shape(mask)[:2]))
            self.save(f"masks/{name}{suffix}", mask)

    def run(self, *options, folders=("images", "masks")):
        return self.cli("init", *folders, "-o", "configs/mine.yaml", *options)

    def init(self, *options, **folders):
        outcome = self.run(*options, **folders)
        assert outcome.code == 0, outcome.err
        self.out, self.err = outcome.out, outcome.err
        self.config = load_config("configs/mine.yaml")
        return open_dataset(self.config.data)

    def labels(self, *options, **folders):
        """Each image's classes by name, with "" where it is unlabelled."""
        dataset = self.init("--holdout", "0", *options, **folders)
        names = np.array([*dataset.legend.names, ""])
        return {pair.name: names[dataset.read(pair)[1]] for pair in dataset.train}

    def refused(self, *options, **folders):
        outcome = self.run(*options, **folders)
        assert outcome.code == 2, outcome.out
        return outcome.err.splitlines()[-1]


@pytest.fixture(autouse=True)
def no_trials(monkeypatch):
    """The default method's advice may train models, and has its own tests."""
    monkeypatch.setattr(FastConfig, "advise", lambda *_: [])


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))
    return Project(cli)
