"""The keys of the preset `ilc`. The defaults are Aldavert et al.'s."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import Field

from ilcseg.arrays import Arrays
from ilcseg.config.section import Section
from ilcseg.methods.protocol import Predictor, Step
from ilcseg.methods.words import config as words

_TRIAL_TREES = 3


class Classifier(words.Classifier):
    solver: Literal["integral", "liblinear"] = "integral"
    #: How many negative windows a positive one counts as.
    positive_weight: float = Field(default=2.0, ge=1e-6, le=1e6)
    #: What `liblinear` may spend on histograms, in gigabytes.
    memory: float = Field(default=2.0, gt=0)


class Cascade(Section):
    enabled: bool = True
    max_levels: int = Field(default=6, ge=1, le=16)
    #: The share of its positives that a level may reject.
    max_loss: float = Field(default=0.05, ge=0, lt=1)
    #: A class's cascade ends before the level that rejects less than this share of its negatives.
    min_rejected: float = Field(default=0.2, ge=0, le=1)


class Regions(words.Regions):
    #: Mean shift's radius in colour, with LUV scaled to 0–255.
    bandwidth: float = Field(default=12.0, gt=0, le=500)


class IlcConfig(words.WordsConfig):
    classifier: Classifier = Classifier()
    cascade: Cascade = Cascade()
    regions: Regions = Regions()

    def lighter(self) -> Self:
        """Fewer trees of the same size."""
        forest = self.codebook
        if forest.kind == "hkm" or forest.trees <= _TRIAL_TREES:
            return self
        limit = max(forest.word_limit * _TRIAL_TREES // forest.trees, 2)
        fewer = forest.model_copy(update={"trees": _TRIAL_TREES, "words": limit})
        return self.model_copy(update={"codebook": fewer})

    def steps(self) -> Sequence[Step[Self]]:
        from ilcseg.methods.ilc.cascading import cascade
        from ilcseg.methods.ilc.training import train

        steps: list[Step[Self]] = [*super().steps()]
        steps.append(Step("train", train, ("classifier",), self.classifier.variant))
        if self.cascade.enabled:
            steps.append(Step("cascade", cascade, ("cascade",), version=2))
        return steps

    def predictor(self, classes: Sequence[str], arrays: Arrays) -> Predictor:
        from ilcseg.methods.ilc.predictor import IlcPredictor

        return IlcPredictor(self, classes, arrays)
