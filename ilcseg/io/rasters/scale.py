"""The scale at which a model should see an image of another size than it was trained on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.geo import length_text
from ilcseg.io.rasters.octaves import distance, measure, trained
from ilcseg.io.rasters.profile import Profile, Span

#: "fit": the image shows as much as a training image did. "native": its pixels are as large.
Choice = Literal["fit", "native"]

# Training varies the scale by about this factor, so that less needs no resampling.
_SLACK = 1.25
_MOST_RESAMPLING = 8
# The greatest `distance` at which an image passes for a training image, and the lead that decides.
_LIKE, _LEAD = 15, 3
# Training images that are at least this far from their own halves have a scale to be known by.
_TELLING, _TELLING_IN_PHOTOS = 0.6, 3
# An image this many times larger than the training images is hardly their original.
_MOST_COPIED = 16
_MEANINGS = {
    "fit": "it shows as much as a training image does",
    "native": "its pixels are as large as a training image's",
}


class Scale(NamedTuple):
    #: Working pixels for each pixel of the image. None is what the config says.
    factor: float | None = None
    #: Which was taken and why. Empty if there was nothing to choose.
    reason: str = ""


def choose_scale(
    profile: Profile,
    working_size: int | None,
    upright: bool,
    rasters: Sequence[Raster],
    asked: Choice | None,
    windowed: bool = False,
) -> Scale:
    """For rasters of one shape and pixel size. A `windowed` model learned from parts of scenes."""
    if asked not in (None, "fit", "native"):
        raise InputError(f"the scale {asked!r} is not known; give fit or native")
    raster = rasters[0]
    side = max(raster.shape)
    if profile.sides is None:
        return Scale(1.0 if asked == "native" else None)
    usual = profile.sides[1]
    factors: dict[Choice, float | None] = {
        "fit": None if working_size else usual / side,
        "native": working_size / usual if working_size else None,
    }
    if asked:
        return Scale(factors[asked])
    if raster.pixel_size and profile.pixel_sizes and profile.extents:
        return _by_pixel_size(raster, profile.pixel_sizes, profile.extents, working_size)
    if _is_within(side, profile.sides) or (side < usual and not working_size):
        return Scale()

    is_photo = upright and not profile.pixel_sizes and bool(profile.white or not profile.ranges)
    found = _by_detail(profile, rasters) if _has_a_scale(profile, is_photo) else None
    if not (found or is_photo or windowed) and side > usual:
        raise InputError(
            f"{raster.name}: is larger than the training images ({side} pixels against "
            f"{profile.sides[2]:g}), and its detail does not tell its scale; give --scale native "
            f"if {_MEANINGS['native']}, or --scale fit if {_MEANINGS['fit']} (scale= in Python)"
        )
    taken = found or ("fit" if working_size and not windowed else "native")
    other: Choice = "fit" if taken == "native" else "native"
    cause = "by its detail" if found else "as usual for this model"
    return Scale(
        factors[taken],
        f"Taken at --scale {taken}, {cause}. Give --scale {other} if {_MEANINGS[other]}.",
    )


@lru_cache(8)
def _has_a_scale(profile: Profile, is_photo: bool) -> bool:
    if not profile.octaves:
        return False
    change = distance(profile, trained(profile, 1), trained(profile, 2))
    return change >= (_TELLING_IN_PHOTOS if is_photo else _TELLING)


def _by_detail(profile: Profile, rasters: Sequence[Raster]) -> Choice | None:
    """The scale at which the images are like the training images, if it is clearly one."""
    assert profile.sides
    ratio = max(rasters[0].shape) / profile.sides[1]

    def unlikeness(reduction: float, expected: Array) -> float:
        measured = (measure(profile, each, reduction, None, each.planes // 2) for each in rasters)
        found = [distance(profile, each, expected) for each in measured if each is not None]
        return float(np.median(found)) if found else np.nan

    native = unlikeness(1, trained(profile, 1))
    if ratio > _MOST_COPIED:
        return "native" if native < _LIKE else None
    fit = unlikeness(max(ratio, 1), trained(profile, max(1 / ratio, 1)))
    if native < _LIKE and fit > 2 * native + _LEAD:
        return "native"
    return "fit" if fit < _LIKE and native > 2 * fit + _LEAD else None


def _by_pixel_size(raster: Raster, sizes: Span, extents: Span, working_size: int | None) -> Scale:
    assert raster.pixel_size
    size = raster.pixel_size.metres
    if _is_within(size * max(raster.shape), extents) if working_size else _is_within(size, sizes):
        return Scale()
    both = (
        f"pixels are {length_text(size)} across, and the training images' {length_text(sizes[1])}"
    )
    if not _is_within(size, sizes, _MOST_RESAMPLING) and not (
        size < sizes[0] and max(raster.shape) * size / sizes[1] >= 32
    ):
        raise InputError(
            f"{raster.name}: its {both}; train a model at its scale or, if the file misstates it, "
            "give --scale native or --scale fit"
        )
    factor = size * working_size / extents[1] if working_size else size / sizes[1]
    return Scale(factor, f"Scaled by pixel size: its {both}.")


def _is_within(value: float, span: Span, slack: float = _SLACK) -> bool:
    return span[0] / slack <= value <= span[2] * slack
