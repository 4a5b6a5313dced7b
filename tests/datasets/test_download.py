"""Against a server on the loopback address. The real hosts are never contacted."""

import hashlib
import io
import tarfile
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from ilcseg.datasets import download
from ilcseg.datasets.download import Archive


def tar_of(name, kind=tarfile.REGTYPE):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as tar:
        member = tarfile.TarInfo(name)
        member.type, member.size = kind, 5 if kind == tarfile.REGTYPE else 0
        tar.addfile(member, io.BytesIO(b"hello"))
    return buffer.getvalue()


def zip_of(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "hello")
    return buffer.getvalue()


TAR, ZIP = tar_of("set/a.txt"), zip_of("set/b.txt")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.files.get(self.path)
        self.send_response(404 if body is None else 200)
        self.send_header("Content-Length", str(len(body or b"") + self.server.withheld))
        self.end_headers()
        self.wfile.write(body or b"")

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(monkeypatch):
    """Stands in for the hosts of all the data sets."""
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.withheld = {"/a.tar.gz": TAR, "/b.zip": ZIP}, 0
        server.url = f"http://127.0.0.1:{server.server_port}/"
        hosts = (server.url + "gone/", server.url)
        archives = (
            Archive("a.tar.gz", hosts, hashlib.md5(TAR).hexdigest()),
            Archive("b.zip", hosts, None),
        )
        monkeypatch.setattr(download, "SOURCES", {"tiny": archives})
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def kept(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return sorted(path.relative_to(folder).as_posix() for path in files)


def test_states_the_size_then_fetches_and_unpacks_once(server, cli, tmp_path):
    outcome = cli("download", "tiny", "--data", tmp_path)
    assert (outcome.code, outcome.out) == (0, f"{tmp_path / 'tiny'}\n")
    assert "MB" in outcome.err.splitlines()[0]
    assert "100%" in outcome.err
    assert kept(tmp_path) == ["a.tar.gz", "b.zip", "tiny/set/a.txt", "tiny/set/b.txt"]
    server.files.clear()
    assert cli("download", "tiny", "--data", tmp_path).code == 0


def test_a_mirror_replaces_the_hosts(server, cli, tmp_path):
    server.files = {f"/mirror{name}": body for name, body in server.files.items()}
    assert cli("download", "tiny", "--data", tmp_path, "--mirror", server.url + "mirror").code == 0


@pytest.mark.parametrize(
    ("name", "body", "cause", "left"),
    [
        ("a.tar.gz", tar_of("other.txt"), "MD5", []),
        ("b.zip", b"<html>Sorry</html>", "error page", ["a.tar.gz"]),
        ("b.zip", None, "HTTP 404", ["a.tar.gz"]),
    ],
)
def test_a_bad_answer_is_not_kept(server, cli, tmp_path, name, body, cause, left):
    server.files[f"/{name}"] = body
    outcome = cli("download", "tiny", "--data", tmp_path)
    assert outcome.code == 2
    assert all(text in outcome.err.splitlines()[-1] for text in (cause, name, str(tmp_path)))
    assert kept(tmp_path) == left


def test_a_broken_connection_leaves_nothing(server, cli, tmp_path):
    server.withheld = 1000
    assert "connection broke" in cli("download", "tiny", "--data", tmp_path).err
    assert kept(tmp_path) == []


def test_archives_fetched_by_hand_are_checked_and_used(server, cli, tmp_path):
    server.shutdown()
    server.server_close()
    message = cli("download", "tiny", "--data", tmp_path).err
    assert "unreachable; fetch a.tar.gz, b.zip by hand" in message
    (tmp_path / "b.zip").write_bytes(ZIP)
    (tmp_path / "a.tar.gz").write_bytes(TAR[:-30])
    assert "delete it" in cli("download", "tiny", "--data", tmp_path).err
    (tmp_path / "a.tar.gz").write_bytes(TAR)
    assert cli("download", "tiny", "--data", tmp_path).code == 0
    assert (tmp_path / "tiny/set/a.txt").read_text() == "hello"


@pytest.mark.parametrize(
    "body",
    [zip_of("../escaped"), tar_of("set/../../escaped"), tar_of("link", tarfile.SYMTYPE)],
    ids=["zip", "tar", "link"],  # An archive's bytes hold the time, and workers must agree on ids.
)
def test_nothing_is_unpacked_outside_the_folder(server, cli, tmp_path, body):
    server.files["/b.zip"] = body
    assert "out of its folder" in cli("download", "tiny", "--data", tmp_path / "data").err
    assert kept(tmp_path) == ["data/a.tar.gz", "data/b.zip"]


def test_an_unknown_name_lists_the_known_ones(server, cli, tmp_path):
    assert "choose from tiny" in cli("download", "other", "--data", tmp_path).err


def test_a_mirror_that_is_no_web_address_is_refused(server, cli, tmp_path):
    outcome = cli("download", "tiny", "--data", tmp_path, "--mirror", tmp_path)
    assert outcome.code == 2
    assert "http://" in outcome.err


def test_graz02_is_pointed_to_its_edition(server, cli, tmp_path):
    assert "ig02 is an edition" in cli("download", "graz02", "--data", tmp_path).err
