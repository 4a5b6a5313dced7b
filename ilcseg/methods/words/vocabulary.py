"""The codebooks of all sizes, and the windows that their words are counted in."""

from collections.abc import Iterable

import numpy as np

from ilcseg.arrays import Array, Arrays, group
from ilcseg.methods.words.classifier.integral import Windows
from ilcseg.methods.words.classifier.windows import window_bins
from ilcseg.methods.words.codebooks.ferns import Ferns
from ilcseg.methods.words.codebooks.forest import Forest
from ilcseg.methods.words.codebooks.hkm import KMeansTree
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.features.describing import dimensions

_CODEBOOKS: dict[str, type[Forest | KMeansTree | Ferns]] = {
    "erf": Forest,
    "hkm": KMeansTree,
    "ferns": Ferns,
}


class Vocabulary:
    def __init__(self, config: WordsConfig, arrays: Arrays) -> None:
        features, classifier = config.features, config.classifier
        kinds = [_CODEBOOKS[kind] for kind in config.codebook_kinds]
        #: Of the pictures that it describes.
        (self.channels,) = arrays.get("codebook/channels", np.array([3])).tolist()
        count, length = len(kinds), dimensions(features, self.channels)
        codebooks = [kind(group(arrays, f"codebook/{n}"), length) for n, kind in enumerate(kinds)]
        self.trees = trees = len(codebooks[0].words)
        self.dtype = kinds[0].dtype
        if any(len(codebook.words) != trees for codebook in codebooks):
            raise ValueError("the codebooks differ in their number of trees")
        starts = np.cumsum(np.concatenate([[0], *(codebook.words for codebook in codebooks)]))
        self.words = int(starts[-1])
        self._codebooks = [codebooks[size % count] for size in range(len(features.sizes))]
        self.windows = [
            Windows(
                starts[index % count * trees :][: trees + 1],
                window_bins(int(classifier.window * size / step / 2), classifier.bins),
            )
            for index, (size, step) in enumerate(zip(features.sizes, features.steps, strict=True))
        ]

    def quantize(self, descriptors: Iterable[Iterable[Array]]) -> list[Array]:
        """Each size's word maps, from its strips of descriptors."""
        pairs = zip(self._codebooks, descriptors, strict=True)
        return [np.concatenate([*map(book.quantize, strips)], axis=1) for book, strips in pairs]
