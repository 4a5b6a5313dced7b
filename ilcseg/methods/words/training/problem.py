"""What the words' weights are fitted to, and the form in which a model stores them."""

from functools import partial
from typing import Generic, TypeVar

import numpy as np

from ilcseg.arrays import Array, Arrays, group, under
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.classifier.descent import Descent
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.training.ragged import unpack
from ilcseg.methods.words.vocabulary import Vocabulary

SomeWords = TypeVar("SomeWords", bound=WordsConfig)


class Problem(Generic[SomeWords]):
    """The training views' word maps and labels."""

    def __init__(self, job: Job[SomeWords], made: Made) -> None:
        extracted, coded = made["extract"], made["codebook"]
        sizes = len(job.config.features.sizes)
        self._job, self.classes = job, len(job.classes)
        self.windows = Vocabulary(job.config, coded).windows
        self.words = unpack(group(coded, "words"), sizes)
        self.labels = unpack(group(extracted, "labels"), sizes)
        #: Each view's image, and the class that its mask marks.
        self.images = extracted["views"][:, 0]
        self.marks = [job.samples[image].marks for image in self.images]
        #: The arrays that go into the model as they are.
        self.kept = under("codebook", group(coded, "codebook"))
        self.kept["frequencies"] = extracted["frequencies"]

    def descent(self, label: str) -> Descent:
        executor = self._job.executor
        progress = partial(executor.progress, label=label)
        return Descent(self._job.config.classifier, executor.threads, executor.jobs, progress)


def narrow(weights: Array) -> Arrays:
    """16-bit weights, which halve the memory that segmenting reads, and each output's scale."""
    scale = np.float32(max(weights.max(), -weights.min(), 1e-9) / np.iinfo(np.int16).max)
    scaled = weights / scale
    return {
        "weights": np.rint(scaled, out=scaled).astype(np.int16),
        "scales": np.full(weights.shape[2], scale),
    }
