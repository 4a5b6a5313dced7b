"""The keys of the preset `fast`."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Self

import numpy as np
from pydantic import Field

from ilcseg.arrays import Arrays
from ilcseg.methods.detail.config import Detail
from ilcseg.methods.protocol import Advice, Job, Made, Predictor, Step
from ilcseg.methods.words import config as words

# The megapixels under which a trial would make too few steps to learn.
_LEAST_AUGMENT = 3
_ENOUGH_TO_SPARE, _CODEBOOK_IMAGES = 12, 240


class Features(words.Features):
    defaults: ClassVar[Mapping[str, object]] = {
        "descriptors": ("orientation", "colour", "texture", "position"),
        "sizes": (24, 48, 96, 192),
        "density": 6,
        "wavelet": 0.08,
        "pyramid": True,
        "working_size": 320,
        "samples": 240_000,
        "augment": 300,
    }


class Codebook(words.Codebook):
    defaults: ClassVar[Mapping[str, object]] = {
        "kind": "mixed",
        "words": 40 * 2**12,
        "shared": False,
        "tries": 4,
    }


class Classifier(words.Classifier):
    defaults: ClassVar[Mapping[str, object]] = {
        "window": 0.5,
        "bins": (1, 1),
        "cost": 1e6,
        "epochs": 1,
        "batch": 4,
        "min_steps": 500,
        "rate": 0.6,
        "damping": 3,
    }
    #: The width of the head's hidden layer.
    hidden: int = Field(default=32, ge=8, le=1024, multiple_of=8)


class Regions(words.Regions):
    #: Further passes of the edge-aware filter, which suit large objects.
    smoothing: int = Field(default=0, ge=0, le=10)


class FastConfig(words.WordsConfig):
    takes_any_bands: ClassVar[bool] = True
    colours_kept: ClassVar[int] = 3

    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    detail: Detail = Detail()
    regions: Regions = Regions()

    def advise(self, job: Job[Self], size_asked: bool) -> Sequence[Advice]:
        from ilcseg.methods.fast.advice import advise

        return advise(job, size_asked)

    def lighter(self) -> Self:
        less = {
            "augment": max(self.features.augment / 10, min(self.features.augment, _LEAST_AUGMENT)),
            "samples": max(self.features.samples // 4, 100),
        }
        features = self.features.model_copy(update=less)
        return self.model_copy(update={"features": features, "detail": self.detail.lighter()})

    def codebook_images(self, count: int) -> Sequence[int]:
        """Not those that calibrate the areas, if they can be spared: the trial then reuses it."""
        from ilcseg.methods.areas import held_out, thinned

        spared = held_out(count if count >= _ENOUGH_TO_SPARE else 0)
        return [*map(int, thinned(np.setdiff1d(np.arange(count), spared), _CODEBOOK_IMAGES))]

    def trial(self, job: Job[Self], made: Made, kept: Sequence[int]) -> Predictor:
        from ilcseg.methods.fast.training import trial

        if set(made["extract"]["sample/images"].tolist()) <= set(kept):
            return trial(job, made, kept)
        return super().trial(job, made, kept)

    def steps(self) -> Sequence[Step[Self]]:
        from ilcseg.methods.fast.training import train

        sections = "classifier", "detail"
        return [*super().steps(), Step("train", train, sections, self.classifier.variant, 2)]

    def predictor(self, classes: Sequence[str], arrays: Arrays) -> Predictor:
        from ilcseg.methods.fast.predictor import DetailPredictor, FastPredictor

        return (DetailPredictor if self.detail.enabled else FastPredictor)(self, classes, arrays)
