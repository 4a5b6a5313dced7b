"""The keys of the preset `scenes`.

The defaults are the most accurate variant; configs/scenes.yaml holds Bouachir et al.'s set-up.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import Field

from ilcseg.arrays import Arrays
from ilcseg.config.section import NATIVE, Section
from ilcseg.methods.protocol import Config, Predictor, Step

MAX_SPLIT_PIXELS = 5_000_000


class Features(Section):
    #: Larger images are reduced to this many pixels along the longer side. None keeps their scale.
    working_size: Annotated[int | None, NATIVE] = Field(default=320, ge=32, le=2048)
    #: SIFT's contrast threshold. At 0, smooth surfaces such as roads have keypoints too.
    contrast: float = Field(default=0, ge=0, le=1)
    #: The mean and variance of red, green and blue. False leaves all colour out of the signature.
    colour: bool = True
    #: Histograms of gradients, local binary patterns and, with `colour`, Lab values.
    histograms: bool = True
    #: The region's height in the image, its area and its extent.
    position: bool = True
    #: The colour and histograms of the region's neighbours, and of the whole image.
    context: bool = True

    @property
    def max_pixels(self) -> int:
        """Regions cannot be found tile by tile, so an image is reduced, or split, in one piece."""
        return MAX_SPLIT_PIXELS if self.working_size is None else 200_000_000


class Codebook(Section):
    words: int = Field(default=60, ge=2, le=1000)
    #: The m of equation 1. Near 1, each keypoint counts for its nearest word alone.
    fuzziness: float = Field(default=1.1, gt=1)
    #: Every region starts with this many imaginary keypoints, spread evenly over the words.
    smoothing: float = Field(default=16, ge=1e-6, le=1e6)


class Classifier(Section):
    kind: Literal["naive_bayes", "logistic"] = "logistic"
    #: Take all classes as equally likely beforehand, however rare their training regions are.
    balanced: bool = True
    #: Logistic regression's C. Smaller values regularise more.
    cost: float = Field(default=1, ge=1e-6, le=1e6)
    #: Naive Bayes' least variance, as a share of the feature's variance over all classes.
    variance_floor: float = Field(default=0.1, ge=0, le=1)
    #: By default a region given as feedback counts as this share of the training regions.
    feedback_share: float = Field(default=0.01, gt=0, le=1)


class Regions(Section):
    #: Felzenszwalb's k, for intensities from 0 to 255. Larger values give larger regions.
    scale: float = Field(default=100, gt=0)
    #: The blur before segmenting, in working pixels.
    sigma: float = Field(default=0.8, ge=0, le=10)
    #: The smallest region, as a share of the image.
    min_area: float = Field(default=0.004, ge=1e-4, le=0.5)
    #: Learn from the regions of the masks, or from Felzenszwalb's with their majority labels.
    train_on: Literal["labelled", "automatic"] = "automatic"


class ScenesConfig(Config):
    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    regions: Regions = Regions()

    @property
    def working_size(self) -> int | None:
        return self.features.working_size

    def steps(self) -> Sequence[Step[Self]]:
        from ilcseg.methods.scenes.training import codebook, extract, train

        parts = [name for name, value in self.features if value is True]
        signature = "+".join(["sift", *parts, self.regions.train_on])
        return [
            Step("extract", extract, ("features", "regions"), signature, 2),
            Step("codebook", codebook, ("codebook",), "kmeans"),
            Step("train", train, ("classifier",), self.classifier.kind),
        ]

    def predictor(self, classes: Sequence[str], arrays: Arrays) -> Predictor:
        from ilcseg.methods.scenes.predictor import ScenesPredictor

        return ScenesPredictor(self, classes, arrays)
