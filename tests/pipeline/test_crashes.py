"""What only separate processes can show."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import ilcseg
from ilcseg.io.artifacts import read_artifact

pytestmark = pytest.mark.usefixtures("tiny_project")

WORK = Path("work/ilc")

# Runs the command line, and has a mishap once some of the given kind's arrays are written.
MISHAP = """
import os, resource, signal, sys
import h5py
from ilcseg.cli import main

signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job inherits "ignore".
kind, mishap, *arguments = sys.argv[1:]
store = h5py.File.__setitem__

def store_then_fail(file, name, array):
    store(file, name, array)
    if kind.encode() in file.attrs["kind"]:
        if mishap == "full":
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
        else:
            os.kill(os.getpid(), getattr(signal, mishap))

h5py.File.__setitem__ = store_then_fail
main(arguments)
"""


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, *arguments], **pipes, **options)


def litter():
    return list(WORK.rglob("*partial*"))


@pytest.mark.parametrize(
    ("kind", "mishap", "code"),
    [
        ("codebook", "SIGKILL", -signal.SIGKILL),
        ("model", "SIGKILL", -signal.SIGKILL),
        ("extract", "SIGINT", 130),
        ("model", "full", 2),
    ],
)
def test_a_mishap_leaves_whole_files_and_the_next_run_carries_on(cli, kind, mishap, code):
    assert cli("run", "ilc.yaml").code == 0
    results = {name: (WORK / name).read_bytes() for name in ("model.h5", "metrics.json")}
    command = ("run", "ilc.yaml", "--set", "seed=1")

    process = start("-c", MISHAP, kind, mishap, *command)
    errors = process.communicate()[1]
    assert process.returncode == code, errors
    assert "Traceback" not in errors
    assert len(litter()) == (mishap == "SIGKILL")
    assert results == {name: (WORK / name).read_bytes() for name in results}
    for path in WORK.glob("[!.]*.h5"):
        read_artifact(path)

    again = cli(*command)
    assert again.code == 0
    assert (" up to date" in again.err) == (kind != "extract")
    assert not litter()
    assert len(list((WORK / "earlier-models").iterdir())) == 1
    undisturbed = ilcseg.train("ilc.yaml", overrides={"seed": 1})
    assert ilcseg.load(WORK / "model.h5").fingerprint == undisturbed.fingerprint


def test_two_runs_in_one_folder_take_turns(cli):
    commands = [("run", "ilc.yaml", "--set", f"seed={seed}") for seed in (1, 2)]
    expected = [cli(*command, "--workdir", "apart").out for command in commands]
    processes = [start("-m", "ilcseg", *command) for command in commands]
    assert [process.communicate()[0] for process in processes] == expected
    (kept,) = (WORK / "earlier-models").iterdir()
    last = ilcseg.load(WORK / "model.h5").config.seed
    assert {last, ilcseg.load(kept).config.seed} == {1, 2}
    assert {read_artifact(path).settings["seed"] for path in WORK.glob("*.h5")} == {last}


def test_kernels_run_where_no_cache_can_be_written(tmp_path):
    # Files in the place of folders stop root too, which permissions would not.
    install = tmp_path / "install"
    ignore = shutil.ignore_patterns("__pycache__")
    shutil.copytree(Path(ilcseg.__file__).parent, install / "ilcseg", ignore=ignore)
    (install / "ilcseg" / "probe.py").write_text(
        "import ilcseg.methods.fast.predictor\n"
        "from ilcseg.runtime.jit import kernel\n"
        "print(kernel(lambda number: number + 1)(41))\n"
    )
    for source in list(install.rglob("__init__.py")):
        (source.parent / "__pycache__").touch()
    (tmp_path / "home").touch()
    environment = {k: v for k, v in os.environ.items() if not k.startswith(("NUMBA_", "XDG_"))}
    environment["HOME"] = str(tmp_path / "home")
    output, errors = start("-m", "ilcseg.probe", cwd=install, env=environment).communicate()
    assert output == "42\n", errors
