"""What each output is called: the input's stem, then one of these endings."""

from ilcseg.batch.options import BatchOptions

MASK = ".png"
OVERLAY = ".overlay.jpg"
PROBABILITIES = ".probabilities.h5"
WEIGHTS_FIGURE = ".weights.png"
SIZES_FIGURE = ".sizes.png"

OVERLAY_VIDEO = ".overlay.mp4"
AREAS_OVER_TIME = ".areas.csv"
SCENE_MAP = ".scene.png"

#: The one table of all the images.
AREAS = "areas.csv"


def frame_stem(video_stem: str, number: int) -> str:
    return f"{video_stem}/{number:06d}"


def frame_endings(options: BatchOptions) -> tuple[str, ...]:
    figures = (WEIGHTS_FIGURE, SIZES_FIGURE)
    return (MASK, *(PROBABILITIES,) * options.probabilities, *figures * options.figures)


def image_endings(options: BatchOptions) -> tuple[str, ...]:
    return frame_endings(options) + (OVERLAY,) * options.overlays


def video_endings(options: BatchOptions) -> tuple[str, ...]:
    """Of the outputs that stand for a whole video."""
    wanted = {
        OVERLAY_VIDEO: options.overlays,
        AREAS_OVER_TIME: options.areas,
        SCENE_MAP: options.scene_map,
    }
    return tuple(ending for ending in wanted if wanted[ending])
