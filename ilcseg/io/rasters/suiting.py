"""Refuses an image that a model would give a confident, meaningless mask."""

import numpy as np

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.profile import Profile
from ilcseg.io.rasters.stretching import Range, usual_range

_FORCE = "or go ahead with --force (force=True)"
_PIXELS = 4000
# Other units put most pixels this many training ranges outside it, or within this share of it.
_FAR, _NARROW = 3, 1 / 30
# How far apart compression may have moved the colours of a grey pixel, in bytes.
_TINT = 3


def check_suits(profile: Profile, raster: Raster, force: bool) -> None:
    profile.picks(raster)
    as_trained = profile.chosen or raster.bands == profile.bands
    if not as_trained and profile.bands == 1 and not is_grey(_some_values(raster)):
        raise profile.other_bands(raster)
    if force:
        return
    if not as_trained and raster.bands == 1 and not profile.grey:
        raise InputError(
            f"{raster.name}: has one band, and the model learned colour; give the colour image, "
            f"train a model on grey ones, {_FORCE}"
        )
    check_units(profile, raster, "the training images", f"convert it to theirs, {_FORCE}")


def is_grey(values: Array) -> bool:
    """Whether the bands of (pixels, 3) are equal."""
    values = values.astype(np.float64)
    are_bytes = np.array_equal(values, values.round().clip(0, 255))
    return bool(np.ptp(values, axis=1).max(initial=0) <= (_TINT if are_bytes else 0))


def check_units(profile: Profile, raster: Raster, others: str, fix: str) -> None:
    is_bytes = raster.dtype == np.uint8
    if profile.ranges is None and (raster.dtype.itemsize == 1 or profile.is_deep_photo(raster)):
        return
    values = _some_values(raster)
    values = values[:, profile.picks(raster) or slice(None)].astype(np.float64)
    is_photo = is_bytes and profile.white and not profile.grey
    ranges = profile.ranges_for(raster) if is_photo or not profile.ranges else profile.ranges
    is_same_count = raster.dtype.kind in "iu" and raster.dtype.name == profile.dtype
    judged = [
        (own, trained, _is_foreign(values[:, band], own, trained, is_bytes, is_same_count))
        for band, trained in enumerate(ranges)
        # A flat band, as in a black frame, shows no units.
        if trained[0] < trained[1] and (own := usual_range(values[:, band]))[0] < own[1]
    ]
    # A microscope's 8-bit export is stretched at will, however well its values fit dim counts.
    is_export = is_bytes and not is_photo and (profile.white or 0) > 255
    foreign = [(own, trained) for own, trained, is_foreign in judged if is_foreign or is_export]
    if foreign and 2 * len(foreign) >= len(judged):
        its, theirs = ("{:.5g} to {:.5g}".format(*each) for each in foreign[0])
        raise InputError(
            f"{raster.name}: its values ({its}) are in other units than those of {others} "
            f"({theirs}); {fix}"
        )


def _is_foreign(
    values: Array, own: Range, trained: Range, is_bytes: bool, is_same_count: bool
) -> bool:
    low, high = trained
    values = values[(values >= own[0]) & (values <= own[1])]
    outside = np.median(np.maximum(low - values, values - high))
    if outside > _FAR * (high - low):
        return True
    if is_same_count:
        return False  # It may be as dark as it likes.
    # Smaller units do not leave the range far behind: they shrink to a point at its foot.
    spread = own[1] - own[0]
    are_fractions = own[0] >= -1.5 and own[1] <= 1.5 and not np.array_equal(values, values.round())
    is_apart = outside > 10 * spread or own[0] >= 0 > low + high  # Powers, and their decibels.
    return bool(
        (is_bytes and high > 2 * 255)
        or (are_fractions and high > 30)
        or (spread < _NARROW * (high - low) and is_apart and not is_bytes)
    )


def _some_values(raster: Raster) -> Array:
    each = _PIXELS // len(raster.glimpses)
    random = np.random.default_rng(0)
    return np.concatenate(
        [
            part[random.integers(len(part), size=each)] if len(part) else part
            for part in raster.glimpses
        ]
    )
