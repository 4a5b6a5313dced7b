"""Fixtures that any test may use."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest

from ilcseg.cli import main


@dataclass
class Outcome:
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs the command line in this process: `cli("info", path)`."""

    def run(*arguments) -> Outcome:
        capsys.readouterr()
        with pytest.raises(SystemExit) as ending:
            main([str(argument) for argument in arguments])
        return Outcome(ending.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def real_data() -> Path:
    if "ILCSEG_DATA" not in os.environ:
        pytest.skip("set ILCSEG_DATA to the folder that holds graz02/ and voc2007/")
    return Path(os.environ["ILCSEG_DATA"])


_TINY_DATA = """\
data:
  layout: folders
  root: data
  holdout: 0.25
  labels: [{name: sky}, {name: grass}, {name: water}, {name: tree}, {name: house}]
"""
_TINY_PRESETS = {
    "ilc": "features: {sizes: [12, 20], samples: 3000}\ncodebook: {words: 300, trees: 3}\n",
    "fast": "features: {working_size: 64, augment: 0.4}\n",
    "scenes": "codebook: {words: 6}\n",
}


@pytest.fixture(scope="session")
def tiny_original(tmp_path_factory) -> Path:
    from ilcseg.datasets.synthetic import generate

    folder = tmp_path_factory.mktemp("tiny")
    generate(folder / "data", 8, size=(72, 96))
    for preset, values in _TINY_PRESETS.items():
        (folder / f"{preset}.yaml").write_text(f"preset: {preset}\n{_TINY_DATA}{values}")
    return folder


@pytest.fixture
def tiny_project(tiny_original, tmp_path, monkeypatch) -> Path:
    """The current folder, with eight generated images in data/ and a config for each preset."""
    folder = shutil.copytree(tiny_original, tmp_path / "project")
    monkeypatch.chdir(folder)
    return folder
