import errno
import subprocess
import sys
import threading

import pytest

from ilcseg import InputError
from ilcseg.io.atomic import atomic
from ilcseg.io.locks import lock_folder


@pytest.mark.parametrize(
    ("failure", "seen"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), InputError)],
)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, failure, seen):
    path = tmp_path / "result.txt"
    path.write_text("old")
    with pytest.raises(seen), atomic(path) as temporary:
        temporary.write_text("half")
        raise failure
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_the_longest_name_in_a_new_folder(tmp_path):
    path = tmp_path / "new" / ("n" * 251 + ".png")
    with atomic(path) as temporary:
        temporary.write_text("whole")
        assert temporary.suffix == ".png"
        assert not path.exists()
    assert list(path.parent.iterdir()) == [path]


def test_a_file_in_the_place_of_a_folder_is_named(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(InputError, match="taken"), lock_folder(tmp_path / "taken"):
        pass


def test_the_lock_waits_for_a_writer_and_clears_up_once_it_is_killed(tmp_path):
    script = """
import pathlib, sys
from ilcseg.io.atomic import atomic
from ilcseg.io.locks import lock_folder
folder = pathlib.Path(sys.argv[1])
with lock_folder(folder), atomic(folder / "a.txt") as temporary:
    temporary.write_text("half")
    print(flush=True)
    input()
"""
    entered = threading.Event()

    def enter():
        with lock_folder(tmp_path), lock_folder(tmp_path):
            entered.set()

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, tmp_path], **pipes) as writer:
        writer.stdout.readline()
        threading.Thread(target=enter, daemon=True).start()
        assert not entered.wait(0.5)
        assert len(list(tmp_path.glob("*.txt"))) == 1
        writer.kill()
    assert entered.wait(20)
    assert not list(tmp_path.glob("*.txt"))
