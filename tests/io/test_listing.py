import os

import pytest

from ilcseg.errors import InputError
from ilcseg.io.listing import find_files, read_list


def test_junk_is_passed_over_and_counted(tmp_path):
    wanted = ["a.JPG", "sub/b c.v2.jpg"]
    junk = [
        "._a.JPG",
        ".DS_Store",
        "Thumbs.db",
        "__MACOSX/a.jpg",
        "x.txt",
        "out/a.jpg",
        ".git/a.jpg",
    ]
    for name in wanted + junk:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "sub/loop").symlink_to(tmp_path)
    os.mkfifo(tmp_path / "pipe.jpg")
    found = find_files(tmp_path, {".jpg"}, [tmp_path / "out"])
    assert found == ([tmp_path / name for name in wanted], len(junk) + 1)


def test_linked_folders_are_followed(tmp_path):
    for name in ("in", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "elsewhere/a.jpg").touch()
    (tmp_path / "in/link").symlink_to(tmp_path / "elsewhere")
    assert find_files(tmp_path / "in", {".jpg"}) == ([tmp_path / "in/link/a.jpg"], 0)


def test_lists_as_people_save_them(tmp_path):
    (tmp_path / "a.txt").write_bytes("\ufeff000032 \r\n\r\n# a note\r\n\té 1e3\t\r\n".encode())
    assert read_list(tmp_path / "a.txt") == ["000032", "é 1e3"]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_other_encodings_are_named(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("café\n", encoding)
    with pytest.raises(InputError, match="save it as UTF-8"):
        read_list(tmp_path / "a.txt")
