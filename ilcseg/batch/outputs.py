"""The table of what `segment` makes of one input. A new output is a writer and a line here."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from enum import Flag, auto
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ilcseg.batch import summaries, writers
from ilcseg.batch.areas import Areas
from ilcseg.batch.ledger import Origin
from ilcseg.batch.names import PNG_MASK, PRIVATE, TIFF_MASK
from ilcseg.batch.options import BatchOptions
from ilcseg.batch.planes import Job, Plane
from ilcseg.io.masks import overlay
from ilcseg.io.rasters import Raster


class Form(Flag):
    """What an input is, and whether its mask is a PNG or a TIFF."""

    PHOTO_PNG, PHOTO_TIFF, MAP_PNG, MAP_TIFF = auto(), auto(), auto(), auto()
    STACK_PNG, STACK_TIFF, VIDEO = auto(), auto(), auto()


_PHOTO, _MAP = Form.PHOTO_PNG | Form.PHOTO_TIFF, Form.MAP_PNG | Form.MAP_TIFF
STACK = Form.STACK_PNG | Form.STACK_TIFF
_TIFF = Form.PHOTO_TIFF | Form.MAP_TIFF
_ANY = ~Form(0)


def form_of(raster: Raster | None, options: BatchOptions) -> Form:
    """Without a raster, that of a plain image."""
    if raster and raster.planes > 1:
        return Form.STACK_PNG if options.format == "png" else Form.STACK_TIFF
    if raster and raster.geo:
        return Form.MAP_PNG if options.format == "png" else Form.MAP_TIFF
    return Form.PHOTO_TIFF if options.format == "tiff" else Form.PHOTO_PNG


class File(NamedTuple):
    """Is written for each plane."""

    write: Callable[[Path, Plane], str | None]


class Record(NamedTuple):
    """Is kept in the ledger for each plane, for the folder's tables. The figures must suit JSON."""

    measure: Callable[[Plane], Any]


class Summary(NamedTuple):
    """Is written for a whole stack or video, from a part of each plane or from its record."""

    take: Callable[[Plane], Any] | str
    writing: Callable[[Path, Job, Any], AbstractContextManager[summaries.Add]]


class Output(NamedTuple):
    ending: str
    #: The option that asks for it.
    option: str | None
    forms: Form
    maker: File | Record | Summary
    #: The other options that alter it.
    reads: tuple[str, ...] = ()
    folder: str = ""

    def name(self, stem: str) -> str:
        return self.folder + stem + self.ending

    def origin(self, origin: Origin, options: BatchOptions) -> Origin:
        return origin._replace(variant=options.describe(*self.reads)) if self.reads else origin


def _review(plane: Plane) -> tuple[float, list[float], float | None]:
    from ilcseg.measuring.doubt import look

    seen = look(plane.picture, plane.labels, len(plane.legend.names))
    return plane.doubt(), seen, plane.subject.scale


_OBJECTS = ("split", "pixel_size")
_TINTED = Summary(lambda p: overlay(p.picture, p.labels, p.legend), summaries.overlay_video)
_AREAS_OVER_TIME = Summary("//areas", summaries.areas_over_time)
_OBJECTS_OVER_TIME = Summary(lambda p: list(writers.object_rows(p)), summaries.objects_over_time)
# Probabilities would be too large to wait in a queue, so the result waits.
_SCENE_MAP = Summary(lambda plane: plane.result, summaries.scene_map)

_TABLE = (
    Output(PNG_MASK, None, ~(_TIFF | Form.STACK_TIFF), File(writers.png_mask)),
    Output(TIFF_MASK, None, _TIFF, File(writers.tiff_mask)),
    Output(TIFF_MASK, None, Form.STACK_TIFF, Summary(lambda p: p.labels, summaries.stack_mask)),
    Output(".probabilities.h5", "probabilities", ~_TIFF, File(writers.hdf5_probabilities)),
    Output(".probabilities.tif", "probabilities", _TIFF, File(writers.tiff_probabilities)),
    Output(".weights.png", "figures", _ANY, File(writers.weights_figure)),
    Output(".sizes.png", "figures", _ANY, File(writers.sizes_figure)),
    Output(".overlay.jpg", "overlays", ~Form.VIDEO, File(writers.overlay)),
    Output(".json", "shapes", _PHOTO | STACK, File(writers.labelme)),
    Output(".geojson", "shapes", _MAP, File(writers.geojson)),
    AREAS := Output("//areas", "areas", _ANY, Record(Areas.of), ("pixel_size",)),
    REVIEW := Output("//review", "review", ~Form.VIDEO, Record(_review)),
    OBJECTS := Output(
        ".jsonl", "objects", ~Form.VIDEO, File(writers.objects), _OBJECTS, f"{PRIVATE}/objects/"
    ),
    Output(".overlay.mp4", "overlays", Form.VIDEO, _TINTED, ("every",)),
    Output(".areas.csv", "areas", Form.VIDEO, _AREAS_OVER_TIME, ("every", "pixel_size")),
    Output(".objects.csv", "objects", Form.VIDEO, _OBJECTS_OVER_TIME, ("every", *_OBJECTS)),
    Output(".scene.png", "scene_map", Form.VIDEO, _SCENE_MAP, ("every",)),
)


class Plan(NamedTuple):
    """The outputs that an input gets, by their endings."""

    of_planes: dict[str, Output]
    summaries: dict[str, Output]


@cache
def plan(form: Form, options: BatchOptions) -> Plan:
    found = Plan({}, {})
    for output in _TABLE:
        if form in output.forms and (output.option is None or getattr(options, output.option)):
            found[isinstance(output.maker, Summary)][output.ending] = output
    return found
