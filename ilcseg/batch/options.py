"""What `ilcseg segment` is asked to write besides the masks, and how."""

from dataclasses import dataclass

from ilcseg.config.data import MAX_PIXELS

#: Images are segmented side by side only while they hold at most this many pixels together.
PIXELS_IN_FLIGHT = 100e6


@dataclass(frozen=True)
class BatchOptions:
    overlays: bool = False
    probabilities: bool = False
    areas: bool = False
    figures: bool = False
    #: For videos: the mask of the probabilities averaged over the frames.
    scene_map: bool = False
    #: For videos: the step from one segmented frame to the next.
    every: int = 1
    overwrite: bool = False
    max_pixels: float = MAX_PIXELS
