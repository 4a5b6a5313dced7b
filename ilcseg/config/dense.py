"""The sections of a config for the dense predictor. The defaults are Aldavert et al.'s."""

from functools import cache
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from ilcseg.config.data import DataConfig
from ilcseg.config.section import NATIVE, Section

Descriptor = Literal["surf", "ihog", "isc", "orientation", "colour", "texture", "position"]
Size = Annotated[int, Field(ge=4, le=256)]
Bins = Annotated[int, Field(ge=1, le=4)]

_PAPER_WORDS = {"erf": 500_000, "hkm": 200_000}
_TREE_LEAVES = 2**16
# Grid steps divide 480, so that all the grids line up again and a large image can be tiled.
_STEPS = [step for step in range(1, 257) if 480 % step == 0]


@cache
def _steps(sizes: tuple[int, ...], density: int, pyramid: bool) -> tuple[int, ...]:
    steps = [max(step for step in _STEPS if step <= max(1, size // density)) for size in sizes]
    return tuple(steps[0] << n if pyramid else step for n, step in enumerate(steps))


class Features(Section):
    descriptors: tuple[Descriptor, ...] = Field(default=("ihog",), min_length=1)
    #: The descriptors' sides, in pixels.
    sizes: tuple[Size, ...] = Field(default=(20, 28, 40, 56, 78, 108), min_length=1, max_length=16)
    #: The grid has at least this many points along a descriptor's side.
    density: int = Field(default=5, ge=1, le=16)
    #: The Haar wavelets' side, as a share of the descriptor's.
    wavelet: float = Field(default=0.2, gt=0, le=1)
    #: Describe each size, twice the last, on an image of half the last one's scale.
    pyramid: bool = False
    #: Images are scaled to this many pixels along the longer side. None keeps their scale.
    #: The limit keeps a scaled image within one tile.
    working_size: Annotated[int | None, NATIVE] = Field(default=None, ge=1, le=3600)
    #: How many descriptors the codebook learns from.
    samples: int = Field(default=750_000, ge=100)
    #: Train on mirrored, rescaled and recoloured copies that add up to about this many megapixels.
    #: 0 trains on the images as they are.
    augment: float = Field(default=0, ge=0, le=10_000)
    #: False where the images have no up, as from above or a microscope: copies are turned too.
    #: None means false at native scale, which is for such images, and true otherwise.
    upright: bool | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(set(self.descriptors)) < len(self.descriptors):
            raise ValueError("list each of the descriptors once")
        if "texture" in self.descriptors and not self.pyramid:
            raise ValueError("the descriptor texture needs `pyramid: true`")
        if self.pyramid and any(size != self.sizes[0] << n for n, size in enumerate(self.sizes)):
            raise ValueError("with `pyramid`, make each of the sizes twice the last")
        if list(self.sizes) != sorted(set(self.sizes)):
            raise ValueError("list the sizes from small to large, each once")
        return self

    @property
    def steps(self) -> tuple[int, ...]:
        """Each size's grid step."""
        return _steps(self.sizes, self.density, self.pyramid)


class Codebook(Section):
    kind: Literal["erf", "hkm"] = "erf"
    #: The most words, over all trees and sizes. None is the paper's count for the kind.
    words: int | None = Field(default=None, ge=2, le=10_000_000)
    #: Whether the sizes share their words, and with them their weights.
    shared: bool = True
    trees: int = Field(default=10, ge=1, le=64)
    #: S_min and T_max.
    min_score: float = Field(default=0.5, ge=0, le=1)
    tries: int = Field(default=10, ge=1, le=1000)
    #: How much deeper than a balanced tree a tree may grow.
    spare_depth: int = Field(default=2, ge=0, le=16)
    branching: int = Field(default=10, ge=2, le=255)

    @property
    def word_limit(self) -> int:
        return self.words or _PAPER_WORDS[self.kind]

    @model_validator(mode="after")
    def _leaves_fit(self) -> Self:
        if self.kind == "erf" and self.word_limit > self.trees * _TREE_LEAVES:
            raise ValueError(f"a tree holds {_TREE_LEAVES} words at most; lower words or add trees")
        return self


class Classifier(Section):
    solver: Literal["integral", "liblinear"] = "integral"
    #: Each class against the rest at each size, or all sizes and classes under one softmax.
    loss: Literal["one_vs_rest", "joint"] = "one_vs_rest"
    #: The window's side, as a multiple of the descriptor's.
    window: float = Field(default=2.0, gt=0, le=16)
    #: The window's spatial bins, down and across.
    bins: tuple[Bins, Bins] = (2, 2)
    #: C, the weight of the loss against ½‖w‖².
    cost: float = Field(default=100.0, gt=1e-6, le=1e12)
    #: For `one_vs_rest`: how many negative windows a positive one counts as.
    positive_weight: float = Field(default=2.0, ge=1e-6, le=1e6)
    epochs: float = Field(default=2, ge=1e-3, le=10_000)
    #: The most images in a step. Small sets take fewer, so as to make `min_steps` steps.
    batch: int = Field(default=8, ge=1)
    min_steps: int = Field(default=20, ge=1)
    #: The most that a step changes a score.
    rate: float = Field(default=20.0, gt=0, le=1000)
    #: A word's weights move slowly until it has had the gradient of this many wrong windows.
    damping: float = Field(default=1.0, ge=1e-3, le=1e6)
    #: For `joint`: the width of the hidden layer.
    hidden: int = Field(default=32, ge=8, le=1024, multiple_of=8)
    #: What `liblinear` may spend on histograms, in gigabytes.
    memory: float = Field(default=2.0, gt=0)


class Cascade(Section):
    enabled: bool = True
    max_levels: int = Field(default=6, ge=1, le=16)
    #: The share of its positives that a level may reject.
    max_loss: float = Field(default=0.05, ge=0, lt=1)
    #: A class's cascade ends before the level that rejects less than this share of its negatives.
    min_rejected: float = Field(default=0.2, ge=0, le=1)


class Regions(Section):
    #: For `one_vs_rest`: mean shift's radius in colour, with LUV scaled to 0–255.
    bandwidth: float = Field(default=12.0, gt=0, le=500)
    #: For `joint`: further passes of the edge-aware filter, which suit large objects.
    smoothing: int = Field(default=0, ge=0, le=10)
    #: Probabilities are divided by the classes' frequencies to this power.
    balance: float = Field(default=0.25, ge=0, le=2)


class DenseConfig(Section):
    preset: str
    seed: int = Field(default=0, ge=0)
    data: DataConfig
    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    cascade: Cascade = Cascade()
    regions: Regions = Regions()

    @model_validator(mode="after")
    def _joint_stands_alone(self) -> Self:
        if self.classifier.loss == "joint" and self.cascade.enabled:
            raise ValueError("the joint loss has no cascade; set cascade.enabled to false")
        if self.classifier.loss == "joint" and self.classifier.solver == "liblinear":
            raise ValueError(
                "liblinear can't fit the joint loss; set classifier.solver to integral"
            )
        return self

    @property
    def variants(self) -> tuple[str, str, str]:
        """Short names for the features, codebook and classifier, which name the caches."""
        rows, columns = self.classifier.bins
        return "+".join(self.features.descriptors), self.codebook.kind, f"{rows}x{columns}"
