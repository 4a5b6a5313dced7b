"""The keys of the preset `accurate`."""

from collections.abc import Sequence
from typing import Annotated, ClassVar, Self

from pydantic import Field, model_validator

from ilcseg.arrays import Arrays
from ilcseg.config.section import NATIVE, Section
from ilcseg.methods.detail.config import Detail
from ilcseg.methods.protocol import Advice, Config, Job, Made, Predictor, Step

#: 28 patches.
USUAL_SIZE = 392


class Features(Section):
    #: Images are scaled to this many pixels along the longer side. None keeps their scale.
    working_size: Annotated[int | None, NATIVE] = Field(default=USUAL_SIZE, ge=1, le=3600)
    #: The network's blocks whose outputs the head reads. It runs up to the last of them.
    layers: tuple[Annotated[int, Field(ge=1, le=12)], ...] = Field(default=(4, 8, 12), min_length=1)
    #: The most megapixels, at the working size, that training describes. A larger set is sampled.
    budget: float = Field(default=120, gt=0, le=10_000)
    #: A smaller set is filled up to this many with mirrored, rescaled and recoloured copies.
    augment: float = Field(default=15, ge=0, le=10_000)
    #: False where the images have no up, as from above or a microscope: copies are turned too.
    #: None means false at native scale, which is for such images, and true otherwise.
    upright: bool | None = None

    @model_validator(mode="after")
    def _layers_in_order(self) -> Self:
        if list(self.layers) != sorted(set(self.layers)):
            raise ValueError("list the layers from first to last, each once")
        return self


class Classifier(Section):
    #: The width of the head's hidden layer.
    hidden: int = Field(default=128, ge=8, le=1024)
    epochs: float = Field(default=6, ge=1e-3, le=10_000)
    #: Small sets take more epochs, so as to make this many steps.
    min_steps: int = Field(default=400, ge=1, le=1_000_000)


class Regions(Section):
    #: Probabilities are divided by the classes' frequencies to this power.
    balance: float = Field(default=0.25, ge=0, le=2)


class AccurateConfig(Config):
    takes_any_bands: ClassVar[bool] = True

    features: Features = Features()
    classifier: Classifier = Classifier()
    detail: Detail = Detail()
    regions: Regions = Regions()

    @property
    def working_size(self) -> int | None:
        return self.features.working_size

    @property
    def upright(self) -> bool:
        given = self.features.upright
        return self.working_size is not None if given is None else given

    def advise(self, job: Job[Self], size_asked: bool) -> Sequence[Advice]:
        from ilcseg.methods.accurate.advice import advise

        return advise(job, size_asked)

    def lighter(self) -> Self:
        budget, steps = min(self.features.budget, 4), -(-self.classifier.min_steps // 2)
        less = {"epochs": self.classifier.epochs / 2, "min_steps": steps}
        sections = {
            "features": self.features.model_copy(update={"budget": budget}),
            "classifier": self.classifier.model_copy(update=less),
            "detail": self.detail.lighter(),
        }
        return self.model_copy(update=sections)

    def trial(self, job: Job[Self], made: Made, kept: Sequence[int]) -> Predictor:
        from ilcseg.methods.accurate.training import trial

        return trial(job, made, kept)

    def steps(self) -> Sequence[Step[Self]]:
        from ilcseg.methods.accurate.extracting import extract
        from ilcseg.methods.accurate.training import train

        return [
            Step("extract", extract, ("features",), "dinov2"),
            Step("train", train, ("classifier", "detail")),
        ]

    def predictor(self, classes: Sequence[str], arrays: Arrays) -> Predictor:
        from ilcseg.methods.accurate.predictor import AccuratePredictor

        return AccuratePredictor(self, classes, arrays)
