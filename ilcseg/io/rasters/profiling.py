"""Learns a `Profile` from the training images."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from os import PathLike
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array, Item, Parallel, Result
from ilcseg.errors import InputError
from ilcseg.io.rasters import Pages, Raster, Window, open_raster
from ilcseg.io.rasters.depth import peak_of, white_of
from ilcseg.io.rasters.octaves import REDUCTIONS, measure, summarise
from ilcseg.io.rasters.profile import Profile, Span, count_bands
from ilcseg.io.rasters.raster import valid_values
from ilcseg.io.rasters.stretching import usual_range, widened
from ilcseg.io.rasters.suiting import check_units, is_grey

_MOST_VIEWS = 32
_PIXELS = 400_000


class View(NamedTuple):
    """One training image: a file or an array, or a part of one."""

    source: str | PathLike[str] | Raster
    window: Window | None = None
    plane: int = 0

    def open(self, pages: Pages) -> Raster:
        """Anew for each use, since a raster keeps what it has decoded."""
        if isinstance(self.source, Raster):
            return self.source
        return open_raster(self.source, np.inf, pages)


class _Look(NamedTuple):
    #: (pixels, bands), drawn from the valid ones.
    values: Array
    #: Each band's greatest value that is not a lone pixel's or the sensor's limit.
    peaks: Array


def _in_turn(function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    return [function(item) for item in items]


def learn_profile(
    views: Sequence[View],
    bands: Sequence[int] | None = None,
    pages: Pages = None,
    white: int | None = None,
    parallel: Parallel = _in_turn,
) -> Profile:
    """`bands` count from 1. With a `white`, 16-bit images are photos, scaled by that alone."""
    files = {view.source: view for view in views}
    opened = dict(zip(files, parallel(lambda view: view.open(pages), files.values()), strict=True))
    headers = [opened[view.source] for view in views]
    count, chosen = _bands(headers, bands)
    used = len(chosen or range(count))
    types = {header.dtype.name: at for at, header in enumerate(headers)}
    spread = np.linspace(0, len(views) - 1, _MOST_VIEWS).round().astype(int)
    some = [views[at] for at in sorted({*spread, *types.values()})]
    looks = parallel(lambda view: _look(view, pages, chosen, used, _PIXELS // len(some)), some)
    values = np.concatenate([look.values for look in looks])
    if not values.size:
        raise InputError(
            f"{headers[0].name}: every pixel is nodata; if one band is empty, "
            "leave it out with --bands"
        )

    dtype = next(iter(types)) if len(types) == 1 and not white else None
    has_photo_bands = used in (1, 3)
    ranges = None
    composite: tuple[int, ...] = ()
    if has_photo_bands and set(types) == {"uint8", "uint16"}:
        deep = (view for view in views if opened[view.source].dtype == np.uint16)
        peaks = parallel(lambda view: max(map(peak_of, view.open(pages).glimpses)), deep)
        white = white or white_of(max(peaks))
    elif not (has_photo_bands and (white or dtype == "uint8")):
        peaks = np.max([look.peaks for look in looks], axis=0)
        ranges = tuple(widened(usual_range(values[:, at]), float(peaks[at])) for at in range(used))
        composite = () if chosen or used <= 3 else _composite(headers[0], ranges)
        # Such a model also takes the 8-bit copies of its photos.
        is_photo = has_photo_bands and dtype == "uint16" and not headers[0].geo
        white = white_of(peak_of(values)) if is_photo else None
    grey = any(header.bands == 1 for header in headers) or (used == 3 and is_grey(values))
    profile = Profile(count, chosen, pages, grey, dtype, ranges, white, composite)
    if ranges and dtype is None:
        for at in types.values():
            check_units(profile, views[at].open(pages), "the other training images", "convert it")
    measured = parallel(lambda view: _octaves(profile, view), some)
    return _with_scale(replace(profile, octaves=summarise(measured)), views, headers)


def _bands(
    headers: Sequence[Raster], asked: Sequence[int] | None
) -> tuple[int, tuple[int, ...] | None]:
    counts = Counter(header.bands for header in headers)
    count = counts.most_common(1)[0][0]
    if set(counts) == {1, 3} and not asked:
        return 3, None
    usual = next(header for header in headers if header.bands == count)
    if odd := next((header for header in headers if header.bands != count), None):
        raise InputError(
            f"{odd.name}: has {count_bands(odd.bands)}, but {usual.name} has {count}; "
            "train on images with the same bands"
        )
    if asked and (len(set(asked)) < len(asked) or not 1 <= min(asked) <= max(asked) <= count):
        raise InputError(
            f"{usual.name}: has {count_bands(count)}; give --bands (data.bands) numbers from 1 to "
            f"{count}, each once"
        )
    return count, tuple(band - 1 for band in asked) if asked else None


def _look(view: View, pages: Pages, chosen: Sequence[int] | None, used: int, most: int) -> _Look:
    raster = view.open(pages)
    windows = raster.squares(view.window)
    random = np.random.default_rng(0)
    drawn, peaks = [], np.full(used, -np.inf)
    for window in windows:
        pixels = raster.read(window, view.plane, chosen)
        if not len(values := valid_values(pixels)):
            continue
        values = values[random.integers(len(values), size=most // len(windows))]
        drawn.append(np.broadcast_to(values.astype(np.float64), (len(values), used)))
        if raster.dtype != np.uint8 or used not in (1, 3):
            peaks = np.maximum(peaks, _peaks(*pixels))
    return _Look(np.concatenate([np.empty((0, used)), *drawn]), peaks)


def _peaks(values: Array, valid: Array | None) -> Array:
    shared = np.minimum(values[1:], values[:-1])
    shared = np.minimum(shared[:, 1:], shared[:, :-1]).astype(np.float64)
    counts = shared != (np.iinfo(values.dtype).max if values.dtype.kind in "iu" else np.inf)
    if valid is not None:
        counts &= (valid[1:, 1:] & valid[1:, :-1] & valid[:-1, 1:] & valid[:-1, :-1])[..., None]
    return np.asarray(shared.max(axis=(0, 1), where=counts, initial=-np.inf))


def _composite(header: Raster, ranges: Sequence[tuple[float, float]]) -> tuple[int, ...]:
    if header.composite:
        return header.composite
    first = sorted(range(len(ranges)), key=lambda band: ranges[band][0] == ranges[band][1])[:3]
    # A satellite's bands run from short waves to long ones.
    return tuple(first[::-1] if header.geo else first)


def _octaves(profile: Profile, view: View) -> list[Array | None]:
    raster = view.open(profile.pages)
    return [measure(profile, raster, by, view.window, view.plane) for by in REDUCTIONS]


def _with_scale(profile: Profile, views: Sequence[View], headers: Sequence[Raster]) -> Profile:
    sides = [
        max(span.stop - span.start for span in header.bounded(view.window))
        for view, header in zip(views, headers, strict=True)
    ]
    stated = [
        (header.pixel_size.metres, header.pixel_size.metres * side)
        for header, side in zip(headers, sides, strict=True)
        if header.pixel_size
    ]
    return replace(
        profile,
        sides=_span(sides),
        pixel_sizes=_span([size for size, _ in stated]),
        extents=_span([extent for _, extent in stated]),
    )


def _span(values: Sequence[float]) -> Span | None:
    if not values:
        return None
    ordered = sorted(map(float, values))
    return ordered[0], ordered[(len(ordered) - 1) // 2], ordered[-1]
