"""report.html: one file that needs no network and runs no script."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import cv2
import jinja2
import numpy as np

from ilcseg.arrays import VOID, Array
from ilcseg.evaluation.metrics import Metrics, ratio
from ilcseg.evaluation.scores import precision_recall
from ilcseg.evaluation.table import Table, percent
from ilcseg.imaging.resizing import resize, resize_labels, shrunk_shape
from ilcseg.io.legend import Legend

_EXAMPLES = 4
_THUMBNAIL_SIDE = 320
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Example:
    name: str
    picture: Array
    truth: Array
    labels: Array
    #: False at nodata. None if there is none.
    valid: Array | None


def render_report(
    metrics: Metrics,
    legend: Legend,
    by_image: Table,
    read_example: Callable[[int], Example],
    config_text: str,
    facts: Mapping[str, object],
    seconds: Mapping[str, float],
) -> str:
    """`read_example` is given the numbers of the few images that the report shows."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("ilcseg.evaluation", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["percent"] = percent
    confusions = {"Pixels": metrics.tally.confusion, "Regions": metrics.tally.region_confusion}
    return environment.get_template("report.html.jinja").render(
        metrics=metrics,
        colours=["#{:02x}{:02x}{:02x}".format(*colour) for colour in legend.colours],
        curves={
            k: _curve(histogram)
            for k, histogram in enumerate(metrics.tally.histograms)
            if histogram[1].any()
        },
        confusions={
            unit: ratio(counts, counts.sum(axis=1, keepdims=True)).tolist()
            for unit, counts in confusions.items()
            if counts.any()
        },
        galleries={
            title: [
                (metrics.image_iou[index], *_pictures(read_example(index), legend))
                for index in indices
            ]
            for title, indices in _best_and_worst(metrics.image_iou).items()
        },
        by_image=by_image,
        config_text=config_text,
        facts=facts,
        seconds=seconds,
    )


def _curve(histogram: Array) -> str:
    """SVG points in a square of side 100, with precision upwards."""
    precision, recall = precision_recall(histogram)
    kept = np.unique(np.searchsorted(recall, np.linspace(0, 1, _CURVE_POINTS)[1:]))
    points = [(0, precision[kept[0]]), *zip(recall[kept], precision[kept], strict=True)]
    return " ".join(f"{100 * x:.1f},{100 * (1 - y):.1f}" for x, y in points)


def _best_and_worst(image_iou: Array) -> dict[str, list[int]]:
    ranked = [int(i) for i in np.argsort(-image_iou, kind="stable") if not np.isnan(image_iou[i])]
    best = ranked[: min(_EXAMPLES, (len(ranked) + 1) // 2)]
    return {"Best images": best, "Worst images": ranked[len(best) :][::-1][:_EXAMPLES]}


def _pictures(example: Example, legend: Legend) -> tuple[str, list[str]]:
    """The name, and the image, its truth and its prediction as data URLs."""
    shape = shrunk_shape(example.truth.shape, _THUMBNAIL_SIDE)
    truth, labels = (resize_labels(each, shape) for each in (example.truth, example.labels))
    photo = resize(np.ascontiguousarray(example.picture[..., :3]), shape)
    if example.valid is not None:
        valid = resize_labels(example.valid.view(np.uint8), shape) > 0
        labels, photo = np.where(valid, labels.astype(np.int16), VOID), photo * valid[..., None]
    masks = (_paint(each, legend) for each in (truth, labels))
    return example.name, [_data_url(photo, "jpeg"), *(_data_url(mask, "png") for mask in masks)]


def _paint(labels: Array, legend: Legend) -> Array:
    """Unlabelled pixels are hatched, since any plain colour could be a class's."""
    hatching = np.where(np.indices(labels.shape).sum(axis=0) % 8 < 2, 160, 235)
    colours = np.array(legend.colours)[labels]
    return np.where((labels == VOID)[..., None], hatching[..., None], colours).astype(np.uint8)


def _data_url(rgb: Array, kind: str) -> str:
    encoded = cv2.imencode(f".{kind}", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))[1]
    return f"data:image/{kind};base64,{base64.b64encode(encoded.tobytes()).decode()}"
