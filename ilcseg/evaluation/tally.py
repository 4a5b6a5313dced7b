"""The counts that every metric comes from, gathered one image at a time."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np

from ilcseg.arrays import VOID, Array, Arrays
from ilcseg.evaluation.scores import BINS, count_scores
from ilcseg.imaging.counting import cross_count
from ilcseg.methods.areas import bands
from ilcseg.methods.protocol import Segmentation

# A class's true area is known only in an image that is labelled nearly all over.
MIN_LABELLED_FOR_AREAS = 0.9


class ImageCounts(NamedTuple):
    """One image's counts, or those of many along a first axis."""

    #: (K,) bool: the classes that this image's masks can judge.
    scored: Array
    #: (K,) labelled pixels: of each class, given each class, and both.
    true: Array
    given: Array
    hits: Array
    #: (K,) the estimated share of the labelled pixels, and of the whole image if it is covered.
    labelled_areas: Array
    areas: Array
    #: Those that are not nodata.
    pixels: Array
    #: Labelled pixels whose prediction the masks do not contradict.
    agreeing: Array
    #: How many regions the predictor classified; 0 if it has none.
    regions: Array


class Tally:
    """`add` each test image, then give the tally to `Metrics`."""

    def __init__(self, n_classes: int) -> None:
        #: Pixels, and regions, by true class (rows) and predicted class (columns).
        self.confusion = np.zeros((n_classes, n_classes), np.int64)
        self.region_confusion = np.zeros_like(self.confusion)
        #: For each class, its probability at other pixels (0) and at its own (1).
        self.histograms = np.zeros((n_classes, 2, BINS), np.int64)
        self._images: list[ImageCounts] = []

    def add(
        self,
        segmentation: Segmentation,
        truth: Array,
        marks: int | None = None,
        valid: Array | None = None,
    ) -> None:
        """Count one image. `truth` is (H, W) with VOID where unlabelled; `marks` is its sample's.

        Masks that mark one class judge that class alone. Their other pixels may hold anything else,
        so any other prediction agrees with them. `valid` is (H, W) bool, false at nodata.
        """
        n_classes = len(self.confusion)
        if truth.shape != segmentation.labels.shape or truth.max() >= n_classes:
            raise ValueError("the truth does not fit the segmentation's size or classes")
        classes = np.arange(n_classes) if marks is None else np.array([marks])

        for top, bottom in bands(truth.shape, n_classes):
            band = segmentation.probability_rows(top, bottom)
            count_scores(band, truth[top:bottom], classes, self.histograms)

        confusion = cross_count(segmentation.labels, n_classes, truth, n_classes)[:, 1:].T
        self.confusion += confusion
        true, given, hits = confusion.sum(axis=1), confusion.sum(axis=0), confusion.diagonal()
        wrong = (true - hits).sum() if marks is None else (true + given - 2 * hits)[marks]
        pixels = truth.size if valid is None else np.count_nonzero(valid)
        areas = labelled_areas = segmentation.areas_within(truth != VOID)
        if MIN_LABELLED_FOR_AREAS * pixels <= true.sum() < pixels:
            areas = segmentation.areas_within(valid)
        self._images.append(
            ImageCounts(
                scored=np.isin(np.arange(n_classes), classes),
                true=true,
                given=given,
                hits=hits.copy(),
                labelled_areas=labelled_areas,
                areas=areas,
                pixels=np.array(pixels),
                agreeing=true.sum() - wrong,
                regions=np.array(self._add_regions(segmentation, truth)),
            )
        )

    def _add_regions(self, segmentation: Segmentation, truth: Array) -> int:
        """A region's truth is its majority label. One that is mostly unlabelled is left out."""
        regions = segmentation.regions
        if regions is None:
            return 0
        votes = cross_count(regions, int(regions.max()) + 1, truth, len(self.confusion))
        predicted = np.zeros(len(votes), np.intp)
        predicted[regions] = segmentation.labels
        majority = votes.argmax(axis=1) - 1
        known = majority >= 0
        np.add.at(self.region_confusion, (majority[known], predicted[known]), 1)
        return int(votes.any(axis=1).sum())

    def merge(self, other: "Tally") -> None:
        """Take in the images of another tally, such as another thread's."""
        self.confusion += other.confusion
        self.region_confusion += other.region_confusion
        self.histograms += other.histograms
        self._images += other._images

    @property
    def images(self) -> ImageCounts:
        """All images' counts, in the order of adding."""
        return ImageCounts(*map(np.stack, zip(*self._images, strict=True)))

    def arrays(self) -> Arrays:
        return {
            "confusion": self.confusion,
            "region_confusion": self.region_confusion,
            "histograms": self.histograms,
            **{f"images/{name}": counts for name, counts in self.images._asdict().items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        tally = cls(len(arrays["confusion"]))
        tally.confusion = arrays["confusion"]
        tally.region_confusion = arrays["region_confusion"]
        tally.histograms = arrays["histograms"]
        columns: Iterable[Array] = (arrays[f"images/{name}"] for name in ImageCounts._fields)
        tally._images = [ImageCounts(*row) for row in zip(*columns, strict=True)]
        return tally
