"""Fetches and unpacks the public data sets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from ilcseg.errors import InputError
from ilcseg.io.archives import is_archive, unpack
from ilcseg.io.atomic import atomic
from ilcseg.io.locks import lock_folder

log = logging.getLogger("ilcseg")
_TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Archive:
    name: str
    #: The addresses of the folders that hold it, to be tried in turn.
    hosts: tuple[str, ...]
    md5: str | None


_INRIA = ("https://lear.inrialpes.fr/people/marszalek/data/ig02/",)
_OXFORD = (
    "https://thor.robots.ox.ac.uk/pascal/VOC/voc2007/",
    "http://host.robots.ox.ac.uk/pascal/VOC/voc2007/",
)
_STANFORD = ("http://dags.stanford.edu/data/",)
SOURCES = {
    "ig02": (
        Archive("ig02-v1.0-bikes.zip", _INRIA, "13266fdf968176fa3aebdd439184254f"),
        Archive("ig02-v1.0-cars.zip", _INRIA, "34de933832755ee009c6f0e9d9c6426e"),
        Archive("ig02-v1.0-people.zip", _INRIA, "f80d8d21f018197979c72b977986fd2f"),
    ),
    "voc2007": (
        Archive("VOCtrainval_06-Nov-2007.tar", _OXFORD, "c52e279531787c972589f7e41ab4ae64"),
        Archive("VOCtest_06-Nov-2007.tar", _OXFORD, "b6e924de25625d8de591ea690078ad9f"),
    ),
    "stanford": (Archive("iccv09Data.tar.gz", _STANFORD, "f469cf0ab459d94990edcf756694f4d5"),),
    "make3d": (Archive("cvpr10Data.tar.gz", _STANFORD, None),),
}


def download(name: str, parent: Path, mirror: str | None = None) -> Path:
    """Returns `parent/name`, which appears only once all of it is unpacked.

    The archives stay in `parent`. Those already there, fetched by hand perhaps, are used.
    """
    if name not in SOURCES:
        graz = " (ig02 is an edition of GRAZ-02)" if "graz" in name.lower() else ""
        raise InputError(f"{name!r} is not a data set; choose from {', '.join(SOURCES)}{graz}")
    if mirror and not mirror.lower().startswith(("http://", "https://")):
        raise InputError(
            f"--mirror {mirror}: give an http:// or https:// address, "
            f"or put archives that you already have into {parent}"
        )
    archives, target = SOURCES[name], parent / name
    with lock_folder(parent):
        if target.is_dir() and any(target.iterdir()):
            log.info("%s is there already", target)
            return target
        missing = [archive for archive in archives if not (parent / archive.name).exists()]
        found = [_find(archive, missing, parent, mirror) for archive in missing]
        if missing:
            sizes = [size for _, size in found]
            total = f"{sum(sizes) / 1e6:,.1f} MB" if all(sizes) else "size not stated by the host"
            log.info("Downloading %s (%s) into %s", name, total, parent)
        for place, (archive, (url, _)) in enumerate(zip(missing, found, strict=True)):
            try:
                _fetch(url, archive, parent)
            except ValueError as error:
                raise _by_hand(url, error, missing[place:], parent) from None
        for archive in archives:
            if archive not in missing and (fault := _fault(parent / archive.name, archive)):
                raise InputError(f"{parent / archive.name}: {fault}; delete it and run this again")
        unpack([parent / archive.name for archive in archives], target)
    return target


def _find(
    archive: Archive, missing: Sequence[Archive], parent: Path, mirror: str | None
) -> tuple[str, int]:
    """The first address that answers, and the size that it states, or 0."""
    for host in (mirror,) if mirror else archive.hosts:
        url = f"{host.rstrip('/')}/{archive.name}"
        try:
            # Not HEAD, which some hosts refuse. The body is never read.
            with requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response:
                response.raise_for_status()
                return url, int(response.headers.get("Content-Length", 0))
        except requests.RequestException as error:
            failure = _by_hand(url, error, missing, parent)
    raise failure


def _fetch(url: str, archive: Archive, parent: Path) -> None:
    fetch = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=_TIMEOUT_SECONDS)
    with atomic(parent / archive.name) as temporary:
        try:
            fetch(url, str(temporary), None)
        except requests.RequestException as error:
            # It is an OSError too, which would be reported as a failure to write.
            raise ValueError("the connection broke") from error
        if fault := _fault(temporary, archive):
            raise ValueError(fault)


def _fault(path: Path, archive: Archive) -> str | None:
    if not is_archive(path):
        return "not an archive, but perhaps an error page"
    if archive.md5 and pooch.file_hash(str(path), "md5") != archive.md5:
        return f"its MD5 checksum is not {archive.md5}"
    return None


def _by_hand(url: str, error: Exception, wanted: Sequence[Archive], parent: Path) -> InputError:
    if isinstance(error, requests.HTTPError) and error.response is not None:
        cause = f"HTTP {error.response.status_code}"
    else:
        cause = "unreachable" if isinstance(error, requests.RequestException) else str(error)
    return InputError(
        f"{url}: {cause}; fetch {', '.join(archive.name for archive in wanted)} by hand from "
        f"{wanted[0].hosts[0]} into {parent.resolve()}, and run this again"
    )
