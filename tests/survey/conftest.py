from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from ilcseg.datasets import open_dataset
from ilcseg.methods import load_config


class Project:
    """A user's folder, and `ilcseg init` run in it."""

    def __init__(self, cli):
        self.cli = cli

    def save(self, name, pixels=None, **options):
        path = Path(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        pixels = np.full((48, 64, 3), 90, np.uint8) if pixels is None else pixels
        (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(
            path, **options
        )

    def pairs(self, masks, suffix=".png"):
        """Saves masks, given by name or as a list, each with a plain image."""
        for name, mask in masks.items() if isinstance(masks, dict) else enumerate(masks):
            self.save(f"images/{name}.jpg", np.zeros(np.shape(mask)[:2], np.uint8))
            self.save(f"masks/{name}{suffix}", mask)

    def run(self, *options, folders=("images", "masks")):
        return self.cli("init", *folders, "-o", "configs/mine.yaml", *options)

    def init(self, *options, **folders):
        outcome = self.run(*options, **folders)
        assert outcome.code == 0, outcome.err
        self.out, self.err = outcome.out, outcome.err
        self.config = load_config("configs/mine.yaml")
        return open_dataset(self.config.data)

    def refused(self, *options, **folders):
        outcome = self.run(*options, **folders)
        assert outcome.code == 2, outcome.out
        return outcome.err.splitlines()[-1]


@pytest.fixture
def project(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Project(cli)
