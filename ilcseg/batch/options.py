"""What `ilcseg segment` is asked to write besides the masks, and how."""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from ilcseg.errors import InputError

_LENGTH = re.compile(r"\s*([0-9]*\.?[0-9]+(?:[eE][-+]?[0-9]+)?)\s*([^\W\d_]*)\s*")


@dataclass(frozen=True)
class BatchOptions:
    overlays: Annotated[
        bool, Option("--overlays", help="Also write each image or video tinted by its classes.")
    ] = False
    probabilities: Annotated[
        bool, Option("--probabilities", help="Also write each pixel's probabilities.")
    ] = False
    areas: Annotated[
        bool, Option("--areas", help="Also write a CSV of each class's area in each image.")
    ] = False
    objects: Annotated[
        bool, Option("--objects", help="Also write a CSV of each object's size and place.")
    ] = False
    shapes: Annotated[
        bool, Option("--shapes", help="Also write outlines, to correct in LabelMe or QGIS.")
    ] = False
    review: Annotated[
        bool, Option("--review", help="Also rank the images by doubt, and show what to label next.")
    ] = False
    figures: Annotated[
        bool, Option("--figures", help="Also draw how fast or ilc reached its result.")
    ] = False
    split: Annotated[
        bool, Option("--split", help="With --objects: separate round objects that touch.")
    ] = False
    min_size: Annotated[
        int | None,
        Option(min=1, metavar="PIXELS", help="Remove objects of fewer pixels from the masks."),
    ] = None
    pixel_size: Annotated[
        str | None,
        Option(metavar="LENGTH", help="A pixel's side, as in 0.65um, for areas and objects."),
    ] = None
    roi: Annotated[
        Path | None,
        Option(metavar="DIR", help="Masks of the field of view. The rest is not measured."),
    ] = None
    bands: Annotated[
        str | None, Option(metavar="4,3,2", help="The bands to give the model, counted from 1.")
    ] = None
    scale: Annotated[
        Literal["fit", "native"] | None,
        Option(
            metavar="fit|native",
            help="`fit` if an image shows as much as a training image did, `native` if its pixels "
            "are as large as in training."
            "  [default: detected]",
        ),
    ] = None
    force: Annotated[
        bool, Option("--force", help="Segment images whose colours or units don't fit the model.")
    ] = False
    format: Annotated[
        Literal["png", "tiff"] | None,
        Option(
            metavar="png|tiff",
            help="The masks' format.  [default: png, or tiff for maps and stacks]",
        ),
    ] = None
    every: Annotated[
        int | None, Option(min=1, metavar="N", help="Take every Nth frame of a video.")
    ] = None
    scene_map: Annotated[
        bool,
        Option("--scene-map", help="For a fixed camera: also write one mask for the whole video."),
    ] = False
    overwrite: Annotated[
        bool, Option("--overwrite", help="Also replace edited files and other images' results.")
    ] = False
    max_megapixels: Annotated[
        int | None, Option(min=1, metavar="N", help="Refuse larger images.  [default: 500]")
    ] = None

    def __post_init__(self) -> None:
        if self.split and not self.objects:
            raise InputError("--split parts the objects in objects.csv; add --objects")
        if self.pixel_size is not None and not (self.areas or self.objects):
            raise InputError("--pixel-size is for measuring; add --areas or --objects")
        _ = self.pixel_side, self.band_numbers

    @cached_property
    def band_numbers(self) -> tuple[int, ...]:
        if self.bands is not None and not re.fullmatch(r"( *[1-9]\d{0,3} *,)+", self.bands + ","):
            raise InputError(f"--bands {self.bands}: give numbers from 1 with commas, as in 4,3,2")
        return tuple(map(int, self.bands.split(","))) if self.bands else ()

    @cached_property
    def pixel_side(self) -> tuple[float, str] | None:
        """`--pixel-size`, as a length and its unit."""
        if self.pixel_size is None:
            return None
        match = _LENGTH.fullmatch(self.pixel_size)
        if not match or not 0 < float(match[1]) < math.inf:
            raise InputError(
                f"--pixel-size {self.pixel_size}: give a length with its unit, as in 0.65um or 10m"
            )
        return float(match[1]), match[2] or "unit"

    def describe(self, *names: str) -> str:
        """The values of those of these options that were given."""
        return " ".join(f"{name}={value}" for name in names if (value := getattr(self, name)))
