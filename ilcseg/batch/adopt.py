"""`adopt`: the predictions that a person has corrected join a config's training set."""

import hashlib
import os
import shutil
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.batch.ledger import Entry, read_ledger
from ilcseg.batch.names import MASKS, PRIVATE
from ilcseg.config.data import DataConfig
from ilcseg.datasets.adopted import read_corrected
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.readers import legend
from ilcseg.errors import InputError
from ilcseg.io.atomic import atomic
from ilcseg.io.editing import set_key
from ilcseg.io.locks import lock_folder
from ilcseg.io.rasters import open_raster
from ilcseg.io.rasters.writing import write_plane
from ilcseg.measuring.digest import digest
from ilcseg.methods import load_config

_SUFFIXES = (*MASKS, ".json", ".geojson")
# Enough of an image's hash to tell it from any other of the same name.
_HASH_DIGITS = 12


@dataclass
class Adoption:
    folder: Path
    #: The corrected files that were copied, each with its share of unlabelled pixels.
    new: dict[Path, float] = field(default_factory=dict)
    #: Counts of images.
    known: int = 0
    untouched: int = 0
    failures: list[str] = field(default_factory=list)

    def summary(self) -> str:
        lines = [
            f"{path}" + f" ({share:.1%} of it is in no class, and is not learned)" * (share > 0.001)
            for path, share in self.new.items()
        ]
        counts = f"{self.known} adopted before, {self.untouched} not corrected"
        return "\n".join([*lines, f"Adopted {len(self.new)} into {self.folder}; {counts}."])


def adopt(out: Path, config_path: Path) -> Adoption:
    data = load_config(config_path).data
    if data.layout != "folders" or data.root is None:
        raise InputError(
            f"{config_path} is for the public set {data.layout}; give the config that `ilcseg "
            "init` wrote for your own images"
        )
    by_image = _predictions(out)
    _check_classes(out, by_image, data, config_path)
    beside_config = config_path.resolve().with_suffix(".adopted")
    adoption = Adoption(data.root / data.adopted if data.adopted else beside_config)
    for entries in by_image:
        try:
            _adopt_one(out, entries, data, adoption)
        except InputError as error:
            adoption.failures.append(str(error))
    if not data.adopted and (adoption.new or adoption.known):
        set_key(config_path, "data", "adopted", os.path.relpath(adoption.folder, data.root))
    return adoption


def _predictions(out: Path) -> list[list[Entry]]:
    """For each image, the records of its mask and shapes that are still there."""
    ledger = read_ledger(out)
    if not ledger:
        raise InputError(
            f"{out} is not a folder that `ilcseg segment` wrote; give that first, then the config"
        )
    by_stem: dict[Path, list[Entry]] = defaultdict(list)
    for name, line in sorted(ledger.items()):
        path, entry = out / name, Entry.parse(line)
        if path.suffix in _SUFFIXES and entry.file and PRIVATE not in Path(name).parts[:1]:
            by_stem[path.with_suffix("")] += [entry] * path.is_file()
    return [entries for entries in by_stem.values() if entries]


def _check_classes(out: Path, by_image: list[list[Entry]], data: DataConfig, path: Path) -> None:
    """An untouched mask must read as it was written, or its classes are another model's."""
    masks = {
        entry.origin.model: entry
        for entries in by_image
        for entry in entries
        if entry.labels
        and entry.name.endswith(MASKS)
        and _is_intact(out, entry)
        and entry.origin.has_content_of(entry.origin.source)
    }
    for entry in masks.values():
        if digest(_read(out, entry, data)) != entry.labels:
            raise InputError(
                f"{out / entry.name} has other classes than {path}; give the config that trained "
                "its model, with any new class at the end of `data.labels`"
            )


def _adopt_one(out: Path, entries: list[Entry], data: DataConfig, adoption: Adoption) -> None:
    edited = [(each, _read(out, each, data)) for each in entries if not _is_intact(out, each)]
    corrected = [(each, labels) for each, labels in edited if digest(labels) != each.labels]
    if not corrected:
        adoption.untouched += any(entry.labels for entry in entries)
        return
    (entry, labels), *others = corrected
    path = out / entry.name
    if others:
        raise InputError(
            f"both {path} and {out / others[0][0].name} were corrected; move one of them away"
        )
    if (labels == VOID).all():
        raise InputError(
            f"{path}: no pixel has a class's value or colour; paint with the mask's own"
        )
    with _image_of(entry, data) as image:
        is_new = _copy(image, path, adoption.folder)
    if is_new:
        adoption.new[path] = float(np.mean(labels == VOID))
    else:
        adoption.known += 1


def _copy(image: Path, path: Path, folder: Path) -> bool:
    """False if the folder has that correction already, or a later one."""
    with image.open("rb") as file:
        mark = hashlib.file_digest(file, "sha256").hexdigest()[:_HASH_DIGITS]
    with lock_folder(folder):
        # An editor's own files, such as a.xcf, may lie beside the masks.
        alike = (folder / "masks").glob(f"*-{mark}.*")
        earlier = [each for each in alike if each.suffix in _SUFFIXES]
        # The later correction counts, wherever it was made.
        if any(each.stat().st_mtime_ns >= path.stat().st_mtime_ns for each in earlier):
            return False
        stem = earlier[0].stem if earlier else f"{image.stem}-{mark}"
        mask = folder / "masks" / f"{stem}{path.suffix}"
        copies = {image: folder / "images" / f"{stem}{image.suffix}", path: mask}
        for source, copy in copies.items():
            with atomic(copy) as temporary:
                shutil.copy2(source, temporary)
        for stale in set(earlier) - {mask}:
            stale.unlink()
    return True


def _is_intact(out: Path, entry: Entry) -> bool:
    path = out / entry.name
    return entry.file is not None and entry.file.is_intact(str(path), path.stat())


def _read(out: Path, entry: Entry, data: DataConfig) -> Array:
    path, image = out / entry.name, entry.origin.source
    if not entry.labels:
        raise InputError(
            f"{path} is of a video, a whole stack or an earlier release, so a correction cannot be "
            "told from the prediction; copy it and its image into the training folders yourself, "
            "or correct a stack's --shapes"
        )
    if not entry.origin.has_content_of(image):
        raise InputError(f"{path}: its image {image} has changed or is gone; put it back")
    with _image_of(entry, data) as own:
        return read_corrected(Pair(entry.name, own, (path,)), legend(data), data.pages)


@contextmanager
def _image_of(entry: Entry, data: DataConfig) -> Iterator[Path]:
    """A stack's plane becomes a file of its own."""
    source, stem = Path(entry.origin.source), Path(entry.name).stem
    if stem == source.stem:
        yield source
        return
    with TemporaryDirectory() as folder:
        path = Path(folder, f"{source.stem}-{stem}.tif")
        write_plane(path, open_raster(source, pages=data.pages), int(stem))
        yield path
