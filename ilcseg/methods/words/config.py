"""The keys that `ilc` and `fast` share. The defaults are Aldavert et al.'s."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, model_validator

from ilcseg.config.section import NATIVE, Section
from ilcseg.methods.protocol import Config, Step

Descriptor = Literal["surf", "ihog", "isc", "orientation", "colour", "texture", "position"]
Size = Annotated[int, Field(ge=4, le=256)]
Bins = Annotated[int, Field(ge=1, le=4)]

#: How much the light of photos varies.
LIGHT = 0.15
_PAPER_WORDS = {"erf": 500_000, "hkm": 200_000, "mixed": 500_000}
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
    #: The words see the image this many times smaller still, which is quicker and sees further.
    reduction: int = Field(default=1, ge=1, le=8)
    #: How many descriptors the codebook learns from.
    samples: int = Field(default=750_000, ge=100)
    #: Train on mirrored, rescaled and recoloured copies that add up to about this many megapixels.
    #: 0 trains on the images as they are.
    augment: float = Field(default=0, ge=0, le=10_000)
    #: The spread of the copies' brightness, contrast and tint, in logarithms.
    light: float = Field(default=LIGHT, ge=0, le=1)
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

    def scale_for(self, shape: tuple[int, ...]) -> float:
        """The pixels that the words see, for each of an image's own."""
        return (self.working_size / max(shape[:2]) if self.working_size else 1) / self.reduction

    @property
    def is_upright(self) -> bool:
        return self.working_size is not None if self.upright is None else self.upright


class Codebook(Section):
    #: `mixed` is `erf` with ferns at the finest size, which has most of the points.
    kind: Literal["erf", "hkm", "mixed"] = "erf"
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
        if self.kind != "hkm" and self.word_limit > self.trees * _TREE_LEAVES:
            raise ValueError(f"a tree holds {_TREE_LEAVES} words at most; lower words or add trees")
        return self


class Classifier(Section):
    #: The window's side, as a multiple of the descriptor's.
    window: float = Field(default=2.0, gt=0, le=16)
    #: The window's spatial bins, down and across.
    bins: tuple[Bins, Bins] = (2, 2)
    #: C, the weight of the loss against ½‖w‖².
    cost: float = Field(default=100.0, gt=1e-6, le=1e12)
    epochs: float = Field(default=2, ge=1e-3, le=10_000)
    #: The most images in a step. Small sets take fewer, so as to make `min_steps` steps.
    batch: int = Field(default=8, ge=1)
    min_steps: int = Field(default=20, ge=1)
    #: The most that a step changes a score.
    rate: float = Field(default=20.0, gt=0, le=1000)
    #: A word's weights move slowly until it has had the gradient of this many wrong windows.
    damping: float = Field(default=1.0, ge=1e-3, le=1e6)

    @property
    def variant(self) -> str:
        return "{}x{}".format(*self.bins)


class Regions(Section):
    #: Probabilities are divided by the classes' frequencies to this power.
    balance: float = Field(default=0.25, ge=0, le=2)


class WordsConfig(Config):
    #: How many of the cells' colours training reads, and so the codebook stage keeps.
    colours_kept: ClassVar[int] = 0

    features: Features = Features()
    codebook: Codebook = Codebook()
    classifier: Classifier = Classifier()
    regions: Regions = Regions()

    @property
    def working_size(self) -> int | None:
        return self.features.working_size

    @property
    def upright(self) -> bool:
        return self.features.is_upright

    @property
    def codebook_kinds(self) -> list[str]:
        """One for each size, or one that they share."""
        kind, count = self.codebook.kind, 1 if self.codebook.shared else len(self.features.sizes)
        if kind != "mixed":
            return [kind] * count
        return ["ferns" if count > 1 else "erf", *["erf"] * (count - 1)]

    def codebook_images(self, count: int) -> Sequence[int]:
        """Which of so many training images the codebook learns from."""
        return range(count)

    def steps(self) -> Sequence[Step[Self]]:
        """The steps before the classifier."""
        from ilcseg.methods.words.training.coding import codebook
        from ilcseg.methods.words.training.extracting import extract

        return [
            Step("extract", extract, ("features",), "+".join(self.features.descriptors), 4),
            Step("codebook", codebook, ("codebook",), self.codebook.kind),
        ]
