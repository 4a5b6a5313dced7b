"""Fetches and unpacks the public data sets."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pooch
import requests

from ilcseg.errors import InputError
from ilcseg.io.archives import is_archive, unpack
from ilcseg.io.atomic import writing
from ilcseg.io.locks import lock_folder

log = logging.getLogger("ilcseg")
_CAUSES: dict[type, str] = {requests.exceptions.ChunkedEncodingError: "the connection broke"}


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
        for archive in archives:
            _check_kept(parent / archive.name, archive)
        missing = [archive for archive in archives if not (parent / archive.name).exists()]
        for place, archive in enumerate(missing):
            if fault := _fetch(archive, (mirror,) if mirror else archive.hosts, parent):
                raise InputError(
                    f"{fault}; fetch {', '.join(each.name for each in missing[place:])} by hand "
                    f"from {archive.hosts[0]} into {parent.resolve()}, and run this again"
                )
        unpack([parent / archive.name for archive in archives], target)
    return target


def _check_kept(path: Path, archive: Archive) -> None:
    """pooch would replace a file that differs, which may be the user's own."""
    if path.exists() and archive.md5 and pooch.file_hash(str(path), "md5") != archive.md5:
        raise InputError(
            f"{path}: its MD5 checksum is not {archive.md5}; delete it and run this again"
        )


def _fetch(archive: Archive, hosts: Sequence[str], parent: Path) -> str | None:
    """Tries each host in turn. If all fail, it gives the last one's fault."""
    pooch.get_logger().setLevel(logging.WARNING)
    checksum = archive.md5 and f"md5:{archive.md5}"
    for host in hosts:
        url = f"{host.rstrip('/')}/{archive.name}"
        with writing(parent / archive.name):
            try:
                pooch.retrieve(url, checksum, archive.name, parent, downloader=_download)
                return None
            except requests.RequestException as error:
                cause = _CAUSES.get(type(error), "unreachable")
                if error.response is not None:
                    cause = f"HTTP {error.response.status_code}"
            except ValueError as error:
                cause = str(error).partition(". ")[0]
    return f"{url}: {cause}"


def _download(url: str, path: str, _pooch: object) -> None:
    def state_size(response: requests.Response, **_options: object) -> None:
        if response.status_code == requests.codes.ok:
            size = int(response.headers.get("Content-Length", 0))
            log.info(
                "Downloading %s (%s)", url, f"{size / 1e6:,.1f} MB" if size else "no size given"
            )

    pooch.HTTPDownloader(True, 1 << 16, hooks={"response": state_size})(url, path, None)
    if not is_archive(Path(path)):
        raise ValueError("not an archive, but perhaps an error page")
