"""The sections of a config for the dense predictor. The defaults are Aldavert et al.'s."""

from typing import Literal

from pydantic import Field

from ilcseg.config.data import DataConfig
from ilcseg.config.section import Section

Descriptor = Literal["surf", "ihog", "isc", "colour", "position"]


class Features(Section):
    descriptors: tuple[Descriptor, ...] = Field(("ihog",), min_length=1)
    #: Images are scaled to about this many pixels along the longer side. None keeps their scale.
    working_size: int | None = Field(None, ge=32, le=4096)


class Codebook(Section):
    kind: Literal["erf", "hkm"] = "erf"


class Classifier(Section):
    solver: Literal["integral", "liblinear"] = "integral"
    bins: tuple[int, int] = (2, 2)


class Cascade(Section):
    enabled: bool = True


class Regions(Section):
    kind: Literal["mean_shift", "guided"] = "mean_shift"


class DenseConfig(Section):
    preset: str
    seed: int = Field(0, ge=0)
    data: DataConfig
    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    cascade: Cascade = Cascade()
    regions: Regions = Regions()

    @property
    def variants(self) -> tuple[str, str, str]:
        """Short names for the features, codebook and classifier, which name the caches."""
        rows, columns = self.classifier.bins
        return "+".join(self.features.descriptors), self.codebook.kind, f"{rows}x{columns}"
