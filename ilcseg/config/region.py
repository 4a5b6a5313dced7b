"""The sections of a config for the region predictor.

The defaults are the most accurate variant; configs/scenes.yaml holds Bouachir et al.'s set-up.
"""

from typing import Literal

from pydantic import Field

from ilcseg.config.data import DataConfig
from ilcseg.config.section import Section

#: One confirmed or corrected region counts as this many training regions.
FEEDBACK_WEIGHT = 50.0


class Features(Section):
    #: Larger images are reduced to this many pixels along the longer side.
    working_size: int = Field(320, ge=32, le=2048)
    #: The mean and variance of red, green and blue.
    colour: bool = True


class Codebook(Section):
    words: int = Field(60, ge=2, le=1000)
    #: The m of equation 1. Near 1, each keypoint counts for its nearest word alone.
    fuzziness: float = Field(1.1, gt=1)


class Classifier(Section):
    kind: Literal["naive_bayes", "logistic"] = "logistic"


class Regions(Section):
    #: Felzenszwalb's k, for intensities from 0 to 255. Larger values give larger regions.
    scale: float = Field(100, gt=0)
    #: The blur before segmenting, in working pixels.
    sigma: float = Field(0.8, ge=0, le=10)
    #: The smallest region, in working pixels.
    min_size: int = Field(200, ge=1)
    #: Learn from the regions of the masks, or from Felzenszwalb's with their majority labels.
    train_on: Literal["labelled", "automatic"] = "automatic"


class RegionConfig(Section):
    preset: str
    seed: int = Field(0, ge=0)
    data: DataConfig
    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    regions: Regions = Regions()

    @property
    def variants(self) -> tuple[str, str, str]:
        """Short names for the features, codebook and classifier, which name the caches."""
        features = "sift+colour" if self.features.colour else "sift"
        return f"{features}+{self.regions.train_on}", "kmeans", self.classifier.kind
