"""The HDF5 files that stages exchange: plain arrays, under a header that says what made them.

Every byte that we use is under a checksum. HDF5's 1.10 format checks its own structure, and CRC-32s
cover the header and each array. HDF5's fletcher32 filter would not do: it skips attributes, passes
a chunk that is zeroed together with its checksum, and copies every array through a chunk buffer.
"""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from isal.isal_zlib import crc32

from ilcseg.arrays import Array, Arrays
from ilcseg.config.data import BaseConfig
from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic

#: Raise it when an earlier release would misread a file, and keep reading the earlier formats.
FORMAT_VERSION = 2

#: The root's attributes. Each is JSON in a fixed-length string, as HDF5 keeps variable-length ones
#: on a heap that it does not check.
_FIELDS = ("format", "kind", "fingerprint", "config", "meta", "checksums")


class UnreadableArtifact(InputError):
    """A file that can't serve, and that making it again would mend."""

    def __init__(self, problem: str, fix: str) -> None:
        super().__init__(problem, fix)
        self.problem, self.fix = problem, fix

    def __str__(self) -> str:
        return f"{self.problem}; {self.fix}"


@dataclass(frozen=True)
class Header:
    format: int
    kind: str
    #: Stands for the config sections, input files and algorithm version that made the file.
    fingerprint: str
    #: The config, as its format lays it out.
    settings: dict[str, Any]
    meta: dict[str, Any]
    #: Each array's name and `checksum`.
    checksums: dict[str, int]


@dataclass(frozen=True)
class Artifact(Header):
    arrays: Arrays


def checksum(array: Array) -> int:
    """The CRC-32 of an array's type, shape and bytes."""
    layout = crc32(f"{array.dtype.str}{array.shape}".encode())
    return crc32(array.ravel().view(np.uint8).data, layout)


def write_artifact(
    path: Path,
    kind: str,
    fingerprint: str,
    config: BaseConfig,
    arrays: Arrays,
    meta: dict[str, Any] | None = None,
) -> Artifact:
    """Write the file, and give what reading it back would give. `meta` must suit JSON."""
    arrays = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    checksums = {name: checksum(array) for name, array in arrays.items()}
    meta = json.loads(json.dumps(meta or {}))
    values = (FORMAT_VERSION, kind, fingerprint, config.model_dump(mode="json"), meta, checksums)
    texts = [json.dumps(value).encode() for value in values]
    # Through a Python file, so that a full disk is an ordinary OSError.
    with (
        atomic(path) as temporary,
        temporary.open("w+b") as stream,
        h5py.File(stream, "w", libver=("v110", "v110")) as file,
    ):
        for field, text in zip(_FIELDS, texts, strict=True):
            file.attrs[field] = np.bytes_(text)
        file.attrs["header_checksum"] = crc32(b"".join(texts))
        for name, array in arrays.items():
            file[name] = array
    return Artifact(*values, arrays)


def read_header(path: Path, kind: str | None = None) -> Header:
    """What a file says of itself. Its arrays are neither read nor checked."""
    with _open(path) as file:
        return _header(file, path, kind)


def read_artifact(path: Path, kind: str | None = None) -> Artifact:
    """Read and check a whole file. With a `kind`, files of any other kind are refused."""
    with _open(path) as file:
        header = _header(file, path, kind)
        arrays = {name: file[name][...] for name in header.checksums}
        for name, array in arrays.items():
            if checksum(array) != header.checksums[name]:
                raise _damaged(path, f"array {name} fails its checksum")
    return Artifact(**vars(header), arrays=arrays)


@contextmanager
def _open(path: Path) -> Iterator[h5py.File]:
    try:
        stream = path.open("rb")
    except FileNotFoundError:
        raise UnreadableArtifact(f"{path} does not exist", "check the path") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}; give an .h5 file") from None
    try:
        # Given a Python file, HDF5 takes no lock. None is needed, as files are never changed.
        with stream, h5py.File(stream, "r") as file:
            yield file
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        raise _damaged(path, "it is cut short, altered or not an HDF5 file") from error


def _header(file: h5py.File, path: Path, wanted: str | None) -> Header:
    if "format" not in file.attrs:
        raise UnreadableArtifact(f"{path} is not a file of ilcseg's", "check the path")
    version = json.loads(file.attrs["format"])
    if version > FORMAT_VERSION:
        raise UnreadableArtifact(
            f"{path} has format {version}, and this release reads up to {FORMAT_VERSION}",
            "upgrade ilcseg",
        )
    texts = [file.attrs[field] for field in _FIELDS]
    if crc32(b"".join(texts)) != file.attrs["header_checksum"]:
        raise _damaged(path, "its header fails its checksum")
    _, kind, fingerprint, settings, meta, checksums = map(json.loads, texts)
    if wanted not in (None, kind):
        raise UnreadableArtifact(
            f"{path} is of the kind '{kind}', not '{wanted}'", f"give the {wanted} file"
        )
    return Header(version, kind, fingerprint, settings, meta, checksums)


def _damaged(path: Path, reason: str) -> UnreadableArtifact:
    return UnreadableArtifact(f"{path} is damaged: {reason}", "copy or make it again")
