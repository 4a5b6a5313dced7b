"""The table with a row for each image."""

from collections.abc import Sequence

import numpy as np

from ilcseg.evaluation.metrics import Metrics, ratio
from ilcseg.evaluation.table import Table, percent


def image_table(metrics: Metrics, files: Sequence[str]) -> Table:
    """In percent. A class has an IoU and Dice where it is in the truth or in the prediction."""
    true, given, hits, agreeing, labelled = metrics.counts
    images = metrics.tally.images
    judged = labelled * images.scored
    by_class = {
        "IoU": ratio(hits, true + given - hits),
        "Dice": ratio(2 * hits, true + given),
        "true area": ratio(true, judged),
        "estimated area": ratio(images.labelled_areas * judged, judged),
    }
    header = [f"{figure} {name}" for figure in by_class for name in metrics.classes]
    figures = np.c_[ratio(agreeing, labelled), metrics.image_iou, np.hstack([*by_class.values()])]
    rows = [[file, *map(percent, row)] for file, row in zip(files, figures.tolist(), strict=True)]
    return Table(["file", "pixel accuracy", "IoU", *header], rows)
