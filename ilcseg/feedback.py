"""Updates a `scenes` model from an operator's confirmations and corrections on one image."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.errors import InputError
from ilcseg.io.masks import mask_shape, read_labels_like
from ilcseg.io.rasters import Raster
from ilcseg.io.rasters.scale import Choice
from ilcseg.methods.scenes.felzenszwalb import reduced_index
from ilcseg.methods.scenes.marks import reduce_labels, region_labels
from ilcseg.methods.scenes.predictor import ScenesPredictor
from ilcseg.methods.scenes.training import MAX_FEEDBACK, add_examples
from ilcseg.model import Model, load

#: What the value 0 means in a mask, if a class has that value.
Zero = Literal["class", "unmarked"]

# By default, more regions than this share the weight of this many, so one image cannot take over.
_FULL_WEIGHT_REGIONS = 10
_POINT = re.compile(r"\s*([0-9]{1,9})\s*,\s*([0-9]{1,9})\s*=(.+)")


class Point(NamedTuple):
    """A pixel of the upright image, counted from 0 at the top left, and the name of its class."""

    x: int
    y: int
    name: str

    def __str__(self) -> str:
        return f"{self.x},{self.y}={self.name}"


@dataclass(frozen=True)
class Update:
    model: Model
    weight: int
    #: For each marked region: the class given, the old model's, and the new model's.
    given: Array
    before: Array
    after: Array

    def table(self) -> str:
        width = max(map(len, (*self.model.classes, "class")))
        lines = [f"{'class':{width}}  confirmed  corrected  now right"]
        for label in np.unique(self.given):
            marked = self.given == label
            confirmed, right = ((old[marked] == label).sum() for old in (self.before, self.after))
            counts = f"{confirmed:9}  {marked.sum() - confirmed:9}  {right:9}"
            lines.append(f"{self.model.classes[label]:{width}}  {counts}")
        lines.append(f"Each region counts as {self.weight} in training.")
        if (self.after != self.given).any():
            lines.append("For those that are still wrong, try a larger --weight.")
        return "\n".join(lines)


def feedback(
    model_path: Path,
    image: Path,
    output: Path,
    points: Sequence[str] = (),
    mask: Path | None = None,
    *,
    zero: Zero | None = None,
    weight: int | None = None,
    scale: Choice | None = None,
    force: bool = False,
    overwrite: bool = False,
) -> Update:
    """Write the updated model to `output`. Points are text, such as "120,40=sky"."""
    _check_output(output, [model_path, image, *([mask] if mask else [])], overwrite)
    model = load(model_path)
    _updatable(model, str(model_path))
    parsed = [_parse_point(point) for point in points]
    raster = model.profile.open(image, model.predictor.max_pixels)
    if raster.planes > 1:
        raise InputError(f"{image}: is a stack; save the plane to learn from as a file of its own")
    model.check(raster, force)
    factor = model.scale_for([raster], scale).factor
    rgb, valid = model.profile.picture(raster)
    marks = None if mask is None else _read_marks(mask, model, raster, rgb, factor, zero)
    if marks is not None and valid is not None:
        marks[~valid] = VOID
    result = update(model, rgb, parsed, marks, weight, factor)
    result.model.save(output)
    return result


def update(
    model: Model,
    rgb: Array,
    points: Sequence[Point] = (),
    marks: Array | None = None,
    weight: int | None = None,
    scale: float | None = None,
) -> Update:
    """Learn from a picture. `marks` is (H, W) classes or VOID; points overrule it."""
    predictor = _updatable(model, "the model")
    config = predictor.config
    regions, signatures = predictor.signatures(rgb, scale)
    labels = np.full(len(signatures), VOID, np.int16)
    if marks is not None:
        labels = region_labels(regions, reduce_labels(marks, regions.shape))
    for region, point in _points_by_region(points, model.classes, regions, rgb.shape[:2]).items():
        labels[region] = model.classes.index(point.name)
    marked = labels != VOID
    if not marked.any():
        raise InputError("no region is marked; give points such as 120,40=sky, or --mask FILE")
    signatures, labels = signatures[marked], labels[marked]

    weight = _weight(weight, len(labels), config.classifier.feedback_share, model)
    arrays = add_examples(config.classifier, model.arrays, signatures, labels, weight)
    updated = model.changed(arrays=arrays)
    before, after = (
        _updatable(each, "the model").classify(signatures)[0].argmax(axis=1)
        for each in (model, updated)
    )
    return Update(updated, weight, labels, before, after)


def _weight(given: int | None, regions: int, share: float, model: Model) -> int:
    most = MAX_FEEDBACK // regions
    if given is None:
        each = share * model.arrays["examples/trained"][0] * min(_FULL_WEIGHT_REGIONS / regions, 1)
        return int(np.clip(round(each), 1, most))
    if not 1 <= given <= most:
        raise InputError(f"--weight {given} is out of range; for these regions give 1 to {most}")
    return given


def _updatable(model: Model, name: str) -> ScenesPredictor:
    if isinstance(model.predictor, ScenesPredictor):
        return model.predictor
    raise InputError(
        f"{name} (preset {model.config.preset}) stores no regions, so feedback cannot update it; "
        "add the image and its corrected mask to the training folders, and repeat `ilcseg run`"
    )


def _check_output(output: Path, inputs: Sequence[Path], overwrite: bool) -> None:
    if output.is_dir():
        raise InputError(f"{output} is a folder; give -o the name of the new model file")
    if not output.exists():
        return
    if any(path.exists() and path.samefile(output) for path in inputs):
        raise InputError(f"{output} is an input, which stays as it is; give -o another name")
    if not overwrite:
        raise InputError(f"{output} exists; give -o another name, or pass --overwrite")


def _parse_point(text: str) -> Point:
    if not (match := _POINT.fullmatch(text)):
        raise InputError(
            f"{text!r} is not a point; write X,Y=CLASS in whole pixels, as in 120,40=sky, "
            "and give a mask with --mask"
        )
    return Point(int(match[1]), int(match[2]), match[3].strip())


def _points_by_region(
    points: Sequence[Point], classes: Sequence[str], regions: Array, shape: tuple[int, ...]
) -> dict[int, Point]:
    rows, columns = map(reduced_index, shape, regions.shape)
    found: dict[int, Point] = {}
    for point in points:
        if point.name not in classes:
            raise InputError(f"{point}: the model has no such class; it has {', '.join(classes)}")
        if not (0 <= point.x < len(columns) and 0 <= point.y < len(rows)):
            raise InputError(
                f"{point} is outside the image; x runs from 0 to {len(columns) - 1}, "
                f"and y from 0 to {len(rows) - 1}"
            )
        first = found.setdefault(int(regions[rows[point.y], columns[point.x]]), point)
        if first.name != point.name:
            raise InputError(
                f"{first} and {point} lie in one region, which has one class; drop one"
            )
    return found


def _read_marks(
    path: Path, model: Model, image: Raster, rgb: Array, scale: float | None, zero: Zero | None
) -> Array:
    if (shape := mask_shape(path, image)) != image.shape:
        raise InputError(
            f"{path}: its size is {shape[1]}×{shape[0]}, but the image is "
            f"{rgb.shape[1]}×{rgb.shape[0]}; draw the mask on the image as a viewer shows it"
        )
    marks = read_labels_like(path, model.legend, image)
    if 0 in model.legend.values and zero != "class":
        label = model.legend.values.index(0)
        canvas = marks == label
        if zero == "unmarked":
            marks[canvas] = VOID
        elif (
            canvas.mean() > 0.5
            and (model.predict(rgb, scale=scale).labels[canvas] != label).mean() > 0.25
        ):
            # Strokes on a blank canvas would otherwise teach that all the rest is this class.
            raise InputError(
                f"{path}: most of it is 0, which is the class {model.classes[label]!r} but may be "
                "blank canvas; say which with --zero class or --zero unmarked"
            )
    if (marks == VOID).all():
        legend = model.legend
        known = ", ".join(
            f"{name} {value} or #{bytes(colour).hex()}"
            for name, value, colour in zip(legend.names, legend.values, legend.colours, strict=True)
        )
        raise InputError(f"{path}: no pixel has a class's value or colour; paint with {known}")
    return marks
