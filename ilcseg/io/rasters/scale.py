"""The scale at which a model should see an image of another size than it was trained on."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from ilcseg.errors import InputError
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.geo import length_text
from ilcseg.io.rasters.profile import Profile, Span

#: "fit": the image shows as much as a training image did. "native": its pixels are as large.
Choice = Literal["fit", "native"]

# Training varies the scale by about this factor, so that less needs no resampling.
_SLACK = 1.25
_MOST_RESAMPLING = 8
_FIX = "give --scale native if {} pixels are as large as theirs, or --scale fit if {} as much"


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
) -> Scale:
    """For rasters of one shape and pixel size."""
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
    return Scale()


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
