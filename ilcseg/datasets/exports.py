"""Pairs images with label files that name, carry or lie over them, whatever their stems."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ilcseg.config.data import DataConfig
from ilcseg.datasets.dataset import Pair
from ilcseg.datasets.labels import kind_of, options_of, read_pages
from ilcseg.datasets.labels.labelme import embedded_image
from ilcseg.datasets.labels.protocol import Canvas
from ilcseg.datasets.pairing import Files, Pairing, composed, pairing_of
from ilcseg.errors import InputError
from ilcseg.io.rasters import open_raster

# So many of a path's last parts are compared.
_DEEPEST = 32


def pair_listed(files: Files, config: DataConfig) -> Pairing:
    """A listed name is only looked up among the images that were found, and is never opened."""
    endings: dict[str, list[Path]] = {}
    for path in files.images:
        for ending in _endings(path.as_posix()):
            endings.setdefault(ending, []).append(path)
    # Where two names fit one image, as x/a.jpg and y/a.jpg may, the closer one has it.
    claims: dict[Path, list[tuple[int, Pair]]] = {}
    missing = []
    for file in files.masks:
        if len(files.masks) > 1 and kind_of(file) != config.mask_kind:
            continue
        pages = read_pages(file, config.mask_kind, options_of(config))
        fits = [_fit(page.image, file, endings) for page in pages]
        # If the file knows the folder x, then its y/a.jpg is not x/a.jpg.
        known = {fit.image.parent for fit in fits if fit and fit.by_folder}
        for page, fit in zip(pages, fits, strict=True):
            if fit and not (fit.is_elsewhere and fit.image.parent in known):
                pair = Pair(files.images[fit.image], fit.image, (file,), page=page)
                claims.setdefault(fit.image, []).append((fit.distance, pair))
            else:
                missing.append(file / PurePosixPath(page.image.replace("\\", "/")).name)
    pairing = pairing_of([_closest(rivals) for rivals in claims.values()], files)
    return Pairing(pairing.pairs, pairing.lone_images, tuple(missing))


class _Fit(NamedTuple):
    image: Path
    distance: int
    #: Whether the listed name has the image's folder, and whether it has another.
    by_folder: bool
    is_elsewhere: bool


def _fit(name: str, file: Path, endings: dict[str, list[Path]]) -> _Fit | None:
    own = list(_endings(name))
    for distance, ending in enumerate(own):
        if named := endings.get(ending):
            image = _nearest(named, file, name)
            return _Fit(image, distance, "/" in ending, "/" in own[0] and "/" not in ending)
    return None


def _closest(rivals: list[tuple[int, Pair]]) -> Pair:
    least = min(distance for distance, _ in rivals)
    first, *others = (pair for distance, pair in rivals if distance == least)
    if others:
        (file,), (other,) = first.masks, others[0].masks
        fault = "twice; list it once" if other == file else f"in {other} too; give one of the files"
        raise InputError(f"{file}: {first.image.name} is listed {fault}")
    return first


def _endings(path: str) -> Iterator[str]:
    """Longest first, and then the same without the file's type, which may have been changed."""
    name = PurePosixPath(composed(path).replace("\\", "/"))
    for parts in (name.parts, (*name.parent.parts, f"{name.stem}.*")):
        yield from ("/".join(parts[start:]) for start in range(len(parts))[-_DEEPEST:])


def _nearest(named: list[Path], file: Path, name: str) -> Path:
    """Of namesakes, the one that lies nearest the file, or in a subfolder that the file names."""

    def nearness(image: Path) -> tuple[int, bool, int]:
        shared = len(Path(os.path.commonpath([image, file])).parts)
        is_named = image.parent.name.casefold() in file.stem.casefold()
        return shared, is_named, -len(image.parts)

    if len(named) > 1:
        named = sorted(named, key=nearness, reverse=True)
        if nearness(named[0]) == nearness(named[1]):
            raise InputError(
                f"{file}: {name!r} may be {named[0]} or {named[1]}; give the folder that it is in"
            )
    return named[0]


def pair_map(files: Files, config: DataConfig) -> Pairing:
    """A GIS's layer labels each georeferenced image that it lies over."""
    (file,) = files.masks
    (page,) = read_pages(file, config.mask_kind, options_of(config))
    pairs = []
    for path, name in files.images.items():
        image = open_raster(path)
        canvas = Canvas(image.shape, image.geo, image.name)
        if page.is_map and image.geo and page.within(canvas, canvas.whole):
            pairs.append(Pair(name, path, (file,)))
    return pairing_of(pairs, files)


def refuse_namesake(named: Pair, under: Sequence[Pair]) -> None:
    """A layer often has the stem of the raster that was made from it, rather than the image's."""
    image = open_raster(named.image)
    for pair in under:
        other = open_raster(pair.image)
        if other.shape == image.shape and other.bands > image.bands:
            raise InputError(
                f"{named.masks[0]}: lies over both {named.image.name} and {pair.image.name}; "
                "give the image's file in place of its folder"
            )


def pair_embedded(files: Files) -> list[Pair]:
    """LabelMe's files that carry their image inside."""
    return [
        Pair(name, image, (path,))
        for path, name in files.masks.items()
        if kind_of(path) == "labelme" and (image := embedded_image(path))
    ]
