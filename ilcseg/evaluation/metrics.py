"""The figures of an evaluation. Shares run from 0 to 1; NaN means that there was nothing to count.

Pixels are pooled over the test images, and unlabelled ones left out. A class is judged only on the
images whose masks mark it, so under GRAZ-02's protocol the background has no figures.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.evaluation.scores import equal_error_precision, roc_auc
from ilcseg.evaluation.table import Table, percent
from ilcseg.evaluation.tally import MIN_LABELLED_FOR_AREAS, Tally
from ilcseg.io.legend import is_background

_DRAWS = 1000
_HEADINGS = {
    "precision_at_eer": "precision at EER",
    "roc_auc": "ROC AUC",
    "precision": "precision",
    "recall": "recall",
    "iou": "IoU",
    "dice": "Dice",
    "area_bias": "area bias",
    "area_error": "area error",
    "area_true": "true area",
    "area_estimated": "estimated area",
    "region_recall": "region recall",
    "pixel_accuracy": "pixel accuracy",
    "class_mean": "class mean (recall)",
    "mean_iou": "mean IoU",
    "mean_dice": "mean Dice",
    "region_class_mean": "class mean over regions",
}


class Pooled(NamedTuple):
    """Counts of pixels: (..., K) in the images that judge each class, then (..., 1) in all."""

    true: Array
    given: Array
    hits: Array
    agreeing: Array
    labelled: Array

    def figures(self) -> dict[str, Array]:
        true, given, hits = self[:3]
        recall, both = ratio(hits, true), np.where(true > 0, true + given, 0)
        iou, dice = ratio(hits, both - hits), ratio(2 * hits, both)
        return {
            "precision": ratio(hits, given * (true > 0)),
            "recall": recall,
            "iou": iou,
            "dice": dice,
            "pixel_accuracy": ratio(self.agreeing, self.labelled)[..., 0],
            "class_mean": mean(recall),
            "mean_iou": mean(iou),
            "mean_dice": mean(dice),
        }

    def weighed(self, weights: Array) -> "Pooled":
        """The sum over the first axis, with each image counted so many times."""
        return Pooled(*(weights @ counts for counts in self))


class Metrics:
    """Figures by class are (K,) arrays in the order of `classes`."""

    def __init__(
        self,
        tally: Tally,
        classes: Sequence[str],
        description: str = "",
        remarks: Sequence[str] = (),
        facts: Mapping[str, object] | None = None,
    ) -> None:
        """`remarks` go among the notes, and `facts` into the JSON."""
        self.tally = tally
        self.classes = tuple(classes)
        self.description, self._remarks, self._facts = description, remarks, facts or {}
        images = tally.images
        self.images = len(images.pixels)
        labelled = images.true.sum(axis=1, keepdims=True)
        judged = (counts * images.scored for counts in (images.true, images.given, images.hits))
        #: Each image's counts.
        self.counts = Pooled(
            *(c.astype(float) for c in (*judged, images.agreeing[:, None], labelled))
        )
        pooled = self.counts.weighed(np.ones(self.images))
        present = pooled.true > 0

        figures = pooled.figures()
        self.precision, self.recall = figures["precision"], figures["recall"]
        self.iou, self.dice = figures["iou"], figures["dice"]
        self.pixel_accuracy = float(figures["pixel_accuracy"])
        self.class_mean = float(figures["class_mean"])
        self.mean_iou, self.mean_dice = float(figures["mean_iou"]), float(figures["mean_dice"])
        self.precision_at_eer = np.array([equal_error_precision(h) for h in tally.histograms])
        self.roc_auc = np.array([roc_auc(h) for h in tally.histograms])

        #: For each image, the IoU pooled over the classes that matter. It ranks the images.
        self.mattering = _mattering(self.classes, images.true.sum(axis=0))
        true, given, hits = (counts @ self.mattering for counts in self.counts[:3])
        self.image_iou = ratio(hits, true + given - hits)

        # The mean signed and absolute error of an image's predicted share of each class.
        covered = (labelled >= MIN_LABELLED_FOR_AREAS * images.pixels[:, None]) & (labelled > 0)
        measured = images.scored & covered & present
        excess = np.where(measured, images.areas - ratio(self.counts.true, labelled), 0)
        self.area_images = int(covered.sum())
        self.area_bias = ratio(excess.sum(axis=0), measured.sum(axis=0))
        self.area_error = ratio(np.abs(excess).sum(axis=0), measured.sum(axis=0))
        judging = labelled * images.scored
        self.area_true = ratio(pooled.true, judging.sum(axis=0))
        self.area_estimated = ratio((judging * images.labelled_areas).sum(0), judging.sum(0))

        # Bouachir et al.'s measure: the share of each class's regions that are given that class.
        regions = tally.region_confusion
        self.region_recall = ratio(regions.diagonal(), regions.sum(axis=1) * present)
        self.region_class_mean = float(mean(self.region_recall))
        self.regions_per_image = float(images.regions.mean())

        #: Whether some masks mark one class only.
        self.partial = not images.scored.all()

    @cached_property
    def intervals(self) -> dict[str, Array]:
        """The ends of each mean's 95% interval. One image has none."""
        drawn = resampled(self.counts) if self.images > 1 and self.counts.true.any() else {}
        return {name: interval(drawn[name]) for name in self.overall() if name in drawn}

    def _figures(self, *names: str) -> dict[str, Any]:
        return {
            name: getattr(self, name)
            for name in names
            if self.regions_per_image or not name.startswith("region")
        }

    def by_class(self) -> dict[str, Array]:
        return self._figures(
            *("precision_at_eer", "roc_auc", "precision", "recall", "iou", "dice"),
            *("area_bias", "area_error", "region_recall"),
        )

    def overall(self) -> dict[str, float]:
        return self._figures(
            "pixel_accuracy", "class_mean", "mean_iou", "mean_dice", "region_class_mean"
        )

    def headlines(self) -> list[tuple[str, str, str]]:
        """Each overall figure's name, its value in percent, and its interval if it has one."""
        return [
            (
                _HEADINGS[name],
                percent(value),
                " to ".join(map(percent, self.intervals.get(name, ()))),
            )
            for name, value in self.overall().items()
        ]

    def notes(self) -> list[str]:
        """What a reader needs to know to read the figures."""
        notes = [*filter(None, [self.description]), *self._remarks]
        notes.append(f"Figures are percentages, over {counted(self.images, 'image')}.")
        if self.partial:
            notes.append(
                "Each mask marks one class, so a class is scored only on the images that mark it, "
                "and at an unmarked pixel any other class counts as right."
            )
        notes.append(
            "Area bias and error are the mean signed and absolute error of a class's share of an "
            f"image, over images that are at least {MIN_LABELLED_FOR_AREAS:.0%} labelled "
            f"({self.area_images} here)."
            if self.area_images
            else "Areas are shares of the labelled pixels."
        )
        if self.regions_per_image:
            notes.append(f"An image has {self.regions_per_image:.1f} regions on average.")
        return notes

    def class_table(self) -> Table:
        figures = self.by_class()
        if not self.area_images:
            del figures["area_bias"], figures["area_error"]
            figures |= self._figures("area_true", "area_estimated")
        rows = [
            [name, *(percent(values[k], key == "area_bias") for key, values in figures.items())]
            for k, name in enumerate(self.classes)
        ]
        return Table(["class", *(_HEADINGS[key] for key in figures)], rows)

    def table(self) -> str:
        """Everything as plain text."""
        lines = self.headlines()
        overall = ", ".join(f"{name} {value}" for name, value, _ in lines)
        if self.intervals:
            overall += "\n95% intervals over images: " + ", ".join(e for *_, e in lines if e)
        return "\n\n".join([self.class_table().text(), overall, "\n".join(self.notes())])

    def as_json(self) -> dict[str, Any]:
        """The content of metrics.json, with None where a figure does not exist."""
        by_class = self.by_class() | self._figures("area_true", "area_estimated")
        confusions = {"confusion": self.tally.confusion.tolist()}
        if self.regions_per_image:
            confusions["region_confusion"] = self.tally.region_confusion.tolist()
        return {
            "data": self.description,
            "images": self.images,
            "area_images": self.area_images,
            "classes": list(self.classes),
            **self._facts,
            **{name: _or_none(value) for name, value in self.overall().items()},
            "intervals": {name: ends.tolist() for name, ends in self.intervals.items()},
            **self._figures("regions_per_image"),
            **{
                name: dict(zip(self.classes, map(_or_none, values), strict=True))
                for name, values in by_class.items()
            },
            **confusions,
        }


def ratio(part: Array, whole: Array) -> Array:
    """NaN where the whole is 0."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def mean(values: Array, axis: int = -1) -> Array:
    """Of the values that are not NaN."""
    return ratio(np.nansum(values, axis=axis), np.isfinite(values).sum(axis=axis))


def resampled(counts: Pooled) -> dict[str, Array]:
    """The figures of many draws of the images, with replacement. The draws are always the same."""
    images, rng = len(counts.true), np.random.default_rng(0)
    times = (
        np.bincount(rng.integers(images, size=images), minlength=images) for _ in range(_DRAWS)
    )
    return Pooled(*map(np.array, zip(*map(counts.weighed, times), strict=True))).figures()


def interval(drawn: Array) -> Array:
    return np.asarray(np.nanquantile(drawn, (0.025, 0.975)))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _mattering(classes: Sequence[str], pixels: Array) -> Array:
    """All but the background. Where none has that name, it is any class with most of the pixels."""
    named = np.array([is_background(name) for name in classes])
    return np.asarray(~named if named.any() else pixels <= pixels.sum() / 2)


def _or_none(value: float) -> float | None:
    return None if np.isnan(value) else float(value)
