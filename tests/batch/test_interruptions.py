"""Real processes that are killed, interrupted, out of room, or in each other's way."""

import signal
from pathlib import Path

import pytest

# Signals itself just before or just after its fourth mask is renamed into place.
STRIKE = """
import os, signal
signal.signal(signal.SIGINT, signal.default_int_handler)
def replace(source, target, real=os.replace):
    fourth = str(target).endswith("/3.png")
    if fourth and {before}:
        signal.raise_signal({number})
    real(source, target)
    if fourth:
        signal.raise_signal({number})
os.replace = replace
"""
# Writing past this size fails as on a full disk: the write is cut short, and the next refused.
LIMIT = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({0}, {0}))"


@pytest.fixture(autouse=True)
def _photos(files, _in_empty_folder):
    files.photos(*(f"in/{number}.jpg" for number in range(8)))


def assert_resumes(cli, files, model, *options) -> str:
    """Gives what the second run printed."""
    assert cli("segment", model, "in", "-o", "whole", *options).code == 0
    done = cli("segment", model, "in", "-o", "out", *options)
    assert (done.code, "warning" in done.err) == (0, False), done.err
    assert files.contents("out") == files.contents("whole")
    assert not list(Path("out/.ilcseg/staging").iterdir())
    return done.out


@pytest.mark.parametrize(
    ("preset", "number", "before"),
    [
        ("fast", signal.SIGKILL, True),
        ("ilc", signal.SIGKILL, False),
        ("scenes", signal.SIGINT, True),
        ("fast", signal.SIGINT, False),
    ],
)
def test_a_stop_around_the_rename(cli, files, spawn, model_of, preset, number, before):
    model, strike = model_of(preset), STRIKE.format(before=before, number=int(number))
    process = spawn("segment", model, "in", "-o", "out", "-j", 2, before=strike)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == (-9 if number == signal.SIGKILL else 130)
    finished = files.times("out")
    assert len(finished) == len(files.contents("out")) == 4 - before
    assert f"{4 + before} segmented, {4 - before} up to date" in assert_resumes(cli, files, model)
    assert finished.items() <= files.times("out").items()


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
def test_forked_workers_end_with_their_parent(cli, files, spawn, model, number):
    files.photos(*(f"in/more/{number}.jpg" for number in range(50)))
    strike = STRIKE.format(before=True, number=int(number))
    process = spawn("segment", model, "in", "-o", "out", "-j", 2, before=strike)
    # It returns only once every process that shares the pipes has ended.
    assert "Traceback" not in process.communicate(timeout=60)[1]
    assert "55 segmented, 3 up to date" in assert_resumes(cli, files, model)


def test_a_kill_while_replacing_an_older_result(cli, files, spawn, model, model_of):
    """The old mask is still there and the new one is on record. It must pass for neither the new
    one nor an edited one."""
    cli("segment", model_of("scenes"), "in", "-o", "out", "--areas")
    old, strike = files.times("out"), STRIKE.format(before=True, number=9)
    spawn("segment", model, "in", "-o", "out", "--areas", before=strike).communicate()
    replaced = files.times("out").items() - old.items()
    assert sorted(path.name for path, _ in replaced) == ["0.png", "1.png", "2.png"]
    assert "5 segmented, 3 up to date" in assert_resumes(cli, files, model, "--areas")
    assert len(files.rows("out/areas.csv")) == 8


@pytest.mark.parametrize(("limit", "option"), [(2000, "--areas"), (20000, "--probabilities")])
def test_a_full_disk(cli, files, spawn, model, limit, option):
    """The first limit cuts a line of the ledger, and the second an HDF5 file."""
    cli("segment", model, "in/0.jpg", "-o", "out", option)
    earlier = files.contents("out")
    process = spawn("segment", model, "in", "-o", "out", option, before=LIMIT.format(limit))
    error = process.communicate()[1]
    assert (process.returncode, "Traceback" in error) == (2, False), error
    assert "error: cannot write" in error
    assert earlier.items() <= files.contents("out").items()
    assert len(files.times("out")) < 8
    assert " 0 up to date" not in assert_resumes(cli, files, model, option)


def test_two_runs_into_one_folder_share_the_work(cli, files, spawn, model):
    # Each goes on from its first mask only when the other has come to the folder too.
    meet = """
import filelock, glob, os, time
def acquire(*arguments, real=filelock.FileLock.acquire, **options):
    open(f"arrived-{os.getpid()}", "w").close()
    return real(*arguments, **options)
def replace(source, target, real=os.replace):
    real(source, target)
    for _ in range(600):
        time.sleep(0.1 * (len(glob.glob("arrived-*")) < 2))
filelock.FileLock.acquire, os.replace = acquire, replace
"""
    runs = [spawn("segment", model, "in", "-o", "out", "--areas", before=meet) for _ in range(2)]
    printed = sorted(run.communicate()[0][:32] for run in runs)
    assert [run.returncode for run in runs] == [0, 0]
    assert printed == ["files: 0 segmented, 8 up to date", "files: 8 segmented, 0 up to date"]
    assert "8 up to date" in assert_resumes(cli, files, model, "--areas")
