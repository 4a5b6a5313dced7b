"""Fixtures that any test may use."""

import os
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
