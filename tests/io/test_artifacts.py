import resource

import h5py
import numpy as np
import pytest

from ilcseg import InputError
from ilcseg.io import artifacts
from ilcseg.io.artifacts import read_artifact, read_header, write_artifact
from ilcseg.methods import config_from_dict

CONFIG = config_from_dict({"data": {"layout": "voc2007", "root": "/no/such/földer"}})
META = {"names": ["0", "é", "=1"], "white": None}
ARRAYS = {
    "words/10": np.arange(600, dtype=np.uint16).reshape(20, 30),
    "words/2": np.asfortranarray(np.linspace(0, 1, 24, dtype=np.float16).reshape(2, 3, 4)),
    "strided": np.arange(20.0)[::2],
    "scalar": np.array(7),
    "empty": np.zeros((0, 3), np.float32),
    "flags": np.array([True, False]),
    "nodes": np.ones(3, [("feature", "<u2"), ("threshold", "<f4")]),
}


@pytest.fixture
def path(tmp_path):
    write_artifact(tmp_path / "a.h5", "codebook", "abc", CONFIG, ARRAYS, META)
    return tmp_path / "a.h5"


def assert_unchanged(artifact):
    assert (artifact.kind, artifact.fingerprint) == ("codebook", "abc")
    assert (artifact.settings, artifact.meta) == (CONFIG.model_dump(mode="json"), META)
    assert list(artifact.arrays) == list(ARRAYS)
    for name, array in artifact.arrays.items():
        assert isinstance(array, np.ndarray)
        assert array.flags.c_contiguous
        assert (array.dtype, array.shape) == (ARRAYS[name].dtype, ARRAYS[name].shape)
        assert array.tobytes() == ARRAYS[name].tobytes()


def test_writing_gives_what_reading_gives(path):
    assert_unchanged(write_artifact(path, "codebook", "abc", CONFIG, ARRAYS, META))
    assert_unchanged(read_artifact(path, "codebook"))


def test_thousands_of_arrays(tmp_path):
    arrays = {f"words/image-{index}/size-0": np.array([index]) for index in range(3000)}
    write_artifact(tmp_path / "a.h5", "codebook", "", CONFIG, arrays)
    assert list(read_header(tmp_path / "a.h5").checksums) == list(arrays)


def test_no_changed_byte_changes_what_is_read(path):
    whole = path.read_bytes()
    random = np.random.default_rng(0)
    refused = 0
    for offset in random.choice(len(whole), 400, replace=False):
        changed = bytearray(whole)
        changed[offset] ^= 1 << random.integers(8)
        path.write_bytes(changed)
        try:
            assert_unchanged(read_artifact(path))  # The byte was padding.
        except InputError as error:
            assert "a.h5" in str(error) and "\n" not in str(error)
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999])
def test_a_file_cut_short(path, share):
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=r"a\.h5 is damaged"):
        read_header(path)


@pytest.mark.parametrize("edit", ["zero", "delete", "reshape", "retype", "config", "format"])
def test_edits_through_hdf5_are_found(path, edit):
    with h5py.File(path, "r+") as file:
        words = file["words/10"][...]
        if edit == "config":
            file.attrs["config"] = np.bytes_(file.attrs["config"].replace(b"fast", b"ilc"))
        elif edit == "format":
            file.attrs["format"] = "one"
        else:
            del file["words/10"]
        edited = {"zero": 0 * words, "reshape": words.reshape(30, 20), "retype": words.view("i2")}
        if edit in edited:
            file["words/10"] = edited[edit]
    with pytest.raises(InputError, match="damaged"):
        read_artifact(path)


def test_other_files_are_named(path, tmp_path):
    h5py.File(tmp_path / "keras.h5", "w").close()
    for other, message in [
        (path, "'codebook', not 'model'"),
        (tmp_path / "keras.h5", "not a file of ilcseg's"),
        (tmp_path / "lost.h5", "does not exist"),
        (tmp_path, "directory"),
    ]:
        with pytest.raises(InputError, match=message):
            read_artifact(other, "model")


def test_a_newer_format_is_refused_and_an_older_one_read(path, tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setattr(artifacts, "FORMAT_VERSION", artifacts.FORMAT_VERSION + 1)
        write_artifact(tmp_path / "newer.h5", "model", "", CONFIG, {})
        assert_unchanged(read_artifact(path))
    with pytest.raises(InputError, match="upgrade ilcseg"):
        read_header(tmp_path / "newer.h5")


@pytest.mark.parametrize("room", [0, 100, 3000, 10_000, 1_000_000])
def test_a_full_disk_keeps_the_earlier_file(path, room):
    larger = ARRAYS | {"large": np.ones(200_000)}
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    with pytest.raises(InputError, match=r"cannot write .*a\.h5: File too large"):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            write_artifact(path, "codebook", "new", CONFIG, larger)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert list(path.parent.iterdir()) == [path]
    assert_unchanged(read_artifact(path))
