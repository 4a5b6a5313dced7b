"""From a set's traits to its scale, and to whether it needs the pixel step."""

from typing import NamedTuple

import numpy as np

from ilcseg.config.data import WORKING_SIZES
from ilcseg.methods.advice.traits import Traits, measure_traits
from ilcseg.methods.protocol import Advice, Config, Job

# Widths in pixels. A grid needs the first. Under the second, its cells cost a class much IoU.
_LEAST_WIDTH, _SHARP_WIDTH = 4, 10
# What the pixel step is given where it can be, and what makes native scale needless.
_ROOMY_WIDTH, _LARGE_WIDTH = 8, 48
_LARGEST_SIZE = 3600
# The weight of a coarse model that has learned from strokes, unless a trial asks for more.
_SCRIBBLE_CONTEXT = 0.2
_SCRIBBLE_STEPS, _MASK_STEPS = 600, 3000
# Strokes are too few to show how light and colour vary.
_SCRIBBLED_PICTURES = {"flatten": 1.0, "variety": 2.5}
# A few patches show each class's spectrum, which needs planes at the full scale, but no shapes.
_SCRIBBLED_BANDS = {"widths": (16, 8, 8), "steps": 300, "variety": 0.0}
# A coarse model learns fewer labelled pixels than this by heart, as it does strokes.
_FEW_PIXELS = 200_000


class Plan(NamedTuple):
    working_size: int | None
    upright: bool
    #: Whether to use the pixel step.
    step: bool
    reason: str

    def advice(self, traits: Traits) -> list[Advice]:
        """The keys that `fast` and `accurate` share."""
        scale = f"{self.working_size} pixels" if self.working_size else "their native scale"
        top = "upright" if self.upright else "with no top"
        features: dict[str, object] = {"working_size": self.working_size, "upright": self.upright}
        advice = [
            Advice(f"Images are worked on at {scale}, {top}: {self.reason}.", "features", features)
        ]
        if not self.step:
            return advice
        detail: dict[str, object] = {"enabled": True}
        if traits.measured:  # A value means the same in every image.
            detail |= {"flatten": 0.0, "variety": 0.2}
        if traits.scribbled or traits.labelled < _FEW_PIXELS:
            detail["context"] = _SCRIBBLE_CONTEXT
        else:
            detail["steps"] = _MASK_STEPS
        if traits.scribbled:
            detail["steps"] = _SCRIBBLE_STEPS
            detail |= _SCRIBBLED_BANDS if traits.measured else _SCRIBBLED_PICTURES
            why = "strokes do not show how fine the structures are"
        else:
            thin = traits.width(1 / 8)
            width = thin.at(self.working_size)
            why = "it sharpens the edges"
            if thin.name and width < _LARGE_WIDTH:
                why = f"{thin.name!r} is about {width:.0f} pixels wide at that scale"
        return [*advice, Advice(f"The pixel step is on, as {why}.", "detail", detail)]


def plans(job: Job[Config], traits: Traits, size_asked: bool) -> list[Plan]:
    """The plan that suits the set, and after it any that only a trial can rule out."""
    tops = [True, False] if traits.top is None else [traits.top]
    found = [(_for_photos if top else _from_above)(traits) for top in tops]
    if not size_asked:
        return found
    size = job.config.working_size
    sharp = traits.width(1 / 8).at(size) < _SHARP_WIDTH
    return [
        Plan(size, plan.upright, plan.step if traits.scribbled else sharp, "that scale is given")
        for plan in found
    ]


def advise_working_size(job: Job[Config], size_asked: bool) -> Advice:
    """For a method without the pixel step."""
    size, reason = job.config.working_size, "as asked"
    if not size_asked:
        size, reason = _grid_size(measure_traits(job))
    text = (
        f"Images are worked on at {size} pixels along the longer side, {reason}. Masks come out "
        "at full size. For aerial or microscope images, --working-size native keeps the scale."
    )
    native = "Images keep their native pixel scale."
    return Advice(text if size else native, "features", {"working_size": size})


def _grid_size(traits: Traits) -> tuple[int, str]:
    share, _, name = traits.width(1 / 4)
    size = next((s for s in WORKING_SIZES if share * s >= _LEAST_WIDTH), WORKING_SIZES[-1])
    if traits.longer_side <= size:
        return max(traits.longer_side, 32), "about their own size"
    if size > WORKING_SIZES[0]:
        return size, f"because {name!r} is thin or small ({share * size:.1f} pixels across there)"
    return size, "the usual size" if traits.scribbled else "which keeps the labelled structures"


def _for_photos(traits: Traits, upright: bool = True) -> Plan:
    share, own = traits.width(1 / 8).share, max(traits.longer_side, 32)
    usual = min(WORKING_SIZES[0], own)
    looks = "they look like photos" if upright else "nothing in them points up"
    if share * WORKING_SIZES[0] >= _SHARP_WIDTH:
        large = "" if traits.scribbled else ", and the labelled structures are large"
        return Plan(usual, upright, False, looks + large)
    size = int(np.clip(32 * np.ceil(_ROOMY_WIDTH / share / 32), usual, own))
    return Plan(
        size if size <= _LARGEST_SIZE else None, upright, True, f"{looks}, with fine detail"
    )


def _from_above(traits: Traits) -> Plan:
    if traits.widths and traits.width(1 / 8).pixels > _LARGE_WIDTH and not traits.measured:
        return _for_photos(traits, upright=False)
    return Plan(None, False, True, "nothing in them points up, as from above or a microscope")
