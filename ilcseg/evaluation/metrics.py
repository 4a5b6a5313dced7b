"""The figures of an evaluation. Shares run from 0 to 1; NaN means that there was nothing to count.

Pixels are pooled over the test images, and unlabelled ones left out. A class is judged only on the
images whose masks mark it, so under GRAZ-02's protocol the background has no figures.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ilcseg.arrays import Array
from ilcseg.evaluation.scores import equal_error_precision
from ilcseg.evaluation.table import Table, percent
from ilcseg.evaluation.tally import Tally

# A class's true area is known only in an image that is labelled nearly all over.
MIN_LABELLED_FOR_AREAS = 0.9

_HEADINGS = {
    "precision_at_eer": "precision at EER",
    "recall": "recall",
    "iou": "IoU",
    "area_bias": "area bias",
    "area_error": "area error",
    "region_recall": "region recall",
    "pixel_accuracy": "pixel accuracy",
    "class_mean": "class mean (recall)",
    "mean_iou": "mean IoU",
    "region_class_mean": "class mean over regions",
}


class Metrics:
    """Figures by class are (K,) arrays in the order of `classes`."""

    def __init__(self, tally: Tally, classes: Sequence[str], description: str = "") -> None:
        self.tally = tally
        self.classes = tuple(classes)
        self.description = description
        images = tally.images
        self.images = len(images.pixels)
        labelled = images.true.sum(axis=1)
        true, given, hits = (
            counts * images.scored for counts in (images.true, images.given, images.hits)
        )
        union = true + given - hits
        present = true.any(axis=0)

        self.precision_at_eer = np.array([equal_error_precision(h) for h in tally.histograms])
        self.recall = ratio(hits.sum(axis=0), true.sum(axis=0))
        self.iou = ratio(hits.sum(axis=0), union.sum(axis=0) * present)
        self.pixel_accuracy = float(ratio(images.agreeing.sum(), labelled.sum()))
        self.class_mean = _mean(self.recall)
        self.mean_iou = _mean(self.iou)
        #: For each image, the IoU pooled over its classes. It ranks the images in the report.
        self.image_iou = ratio(hits.sum(axis=1), union.sum(axis=1))

        # The mean signed and absolute error of an image's predicted share of each class.
        covered = labelled >= MIN_LABELLED_FOR_AREAS * images.pixels
        measured = images.scored & covered[:, None] & present
        excess = np.where(measured, images.areas - ratio(true, labelled[:, None]), 0)
        self.area_images = int(covered.sum())
        self.area_bias = ratio(excess.sum(axis=0), measured.sum(axis=0))
        self.area_error = ratio(np.abs(excess).sum(axis=0), measured.sum(axis=0))

        # Bouachir et al.'s measure: the share of each class's regions that are given that class.
        regions = tally.region_confusion
        self.region_recall = ratio(regions.diagonal(), regions.sum(axis=1) * present)
        self.region_class_mean = _mean(self.region_recall)
        self.regions_per_image = float(images.regions.mean())

        #: Whether some masks mark one class only.
        self.partial = not images.scored.all()

    def _figures(self, *names: str) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in names
            if self.regions_per_image or not name.startswith("region")
        }

    def by_class(self) -> dict[str, Array]:
        return self._figures(
            "precision_at_eer", "recall", "iou", "area_bias", "area_error", "region_recall"
        )

    def overall(self) -> dict[str, float]:
        return self._figures("pixel_accuracy", "class_mean", "mean_iou", "region_class_mean")

    def headlines(self) -> dict[str, str]:
        """The overall figures in words and percent."""
        return {_HEADINGS[name]: percent(value) for name, value in self.overall().items()}

    def notes(self) -> list[str]:
        """What a reader needs to know to read the figures."""
        notes = [self.description] if self.description else []
        notes.append(f"Figures are percentages, over {self.images} images.")
        if self.partial:
            notes.append(
                "Each mask marks one class, so a class is scored only on the images that mark it, "
                "and at an unmarked pixel any other class counts as right."
            )
        notes.append(
            "Area bias and error are the mean signed and absolute error of a class's share of an "
            f"image, over images that are at least {MIN_LABELLED_FOR_AREAS:.0%} labelled "
            f"({self.area_images} here)."
        )
        if self.regions_per_image:
            notes.append(f"An image has {self.regions_per_image:.1f} regions on average.")
        return notes

    def class_table(self) -> Table:
        figures = self.by_class()
        rows = [
            [name, *(percent(values[k], key == "area_bias") for key, values in figures.items())]
            for k, name in enumerate(self.classes)
        ]
        return Table(["class", *(_HEADINGS[key] for key in figures)], rows)

    def table(self) -> str:
        """Everything as plain text."""
        overall = ", ".join(f"{name} {value}" for name, value in self.headlines().items())
        return "\n\n".join([self.class_table().text(), overall, "\n".join(self.notes())])

    def as_json(self) -> dict[str, Any]:
        """The content of metrics.json, with None where a figure does not exist."""
        confusions = {"confusion": self.tally.confusion.tolist()}
        if self.regions_per_image:
            confusions["region_confusion"] = self.tally.region_confusion.tolist()
        return {
            "data": self.description,
            "images": self.images,
            "area_images": self.area_images,
            "classes": list(self.classes),
            **{name: _or_none(value) for name, value in self.overall().items()},
            **self._figures("regions_per_image"),
            **{
                name: dict(zip(self.classes, map(_or_none, values), strict=True))
                for name, values in self.by_class().items()
            },
            **confusions,
        }


def ratio(part: Array, whole: Array) -> Array:
    """NaN where the whole is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def _mean(values: Array) -> float:
    known = values[~np.isnan(values)]
    return float(known.mean()) if known.size else np.nan


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
