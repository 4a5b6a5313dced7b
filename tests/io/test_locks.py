import errno
import subprocess
import sys

import pytest

from ilcseg import InputError
from ilcseg.io.locks import lock_folder

fcntl = pytest.importorskip("fcntl")

HOLDER = """
import errno, fcntl, logging, pathlib, sys
def flock(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")
fcntl.flock = flock
logging.basicConfig(stream=sys.stdout, level=logging.INFO)
from ilcseg.io.locks import lock_folder
with lock_folder(pathlib.Path(sys.argv[1])):
    print("held", flush=True)
    sys.stdin.read()
"""


def test_without_flock_runs_still_take_turns_and_a_killed_one_lets_go(tmp_path):
    def start():
        command = [sys.executable, "-Wignore", "-c", HOLDER, tmp_path]
        return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    with start() as first:
        assert first.stdout.readline() == "held\n"
        with start() as second:
            try:
                assert "waiting" in second.stdout.readline()
                first.kill()
                first.wait()
                assert second.communicate(timeout=30)[0] == "held\n"
            finally:
                second.kill()


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_that_refuses_locks_is_named(tmp_path, monkeypatch, number):
    def flock(*_):
        raise OSError(number, "No locks available")

    monkeypatch.setattr(fcntl, "flock", flock)
    with pytest.raises(InputError, match="refuses locks"), lock_folder(tmp_path):
        pass
