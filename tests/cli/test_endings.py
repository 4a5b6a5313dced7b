import os
import subprocess
import sys

import cv2
import numpy as np
import pytest

from ilcseg import methods


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")  # noqa: PTH110
@pytest.mark.parametrize("option", ["--version", "run --help"])
@pytest.mark.parametrize("redirect", [">/dev/full", ">&-", ""])
def test_output_that_cannot_be_written_gives_one_line(option, redirect):
    reader, broken_pipe = os.pipe()
    os.close(reader)
    command = ["sh", "-c", f'"$0" -m ilcseg {option} {redirect}', sys.executable]
    ended = subprocess.run(command, stdout=broken_pipe, stderr=subprocess.PIPE, text=True)
    os.close(broken_pipe)
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)
    assert "standard output" in ended.stderr


@pytest.mark.parametrize(
    "allocate",
    [lambda: np.empty(2**60, np.uint8), lambda: cv2.resize(np.zeros((1, 1)), (2**28, 2**28))],
)
def test_running_out_of_memory_gives_one_line(cli, monkeypatch, allocate):
    monkeypatch.setattr(methods, "load_config", lambda *_: allocate())
    outcome = cli("run", "graz02")
    assert (outcome.code, outcome.err.count("\n")) == (2, 1)
    assert "out of memory" in outcome.err
