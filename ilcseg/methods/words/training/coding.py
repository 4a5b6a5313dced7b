"""The codebooks, and the word maps of every training view."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from ilcseg.arrays import Array, Arrays, under
from ilcseg.methods.protocol import Job, Made
from ilcseg.methods.words.codebooks.ferns import Ferns, grow_fern
from ilcseg.methods.words.codebooks.forest import Forest
from ilcseg.methods.words.codebooks.growing import grow_tree
from ilcseg.methods.words.codebooks.hkm import grow_kmeans_tree
from ilcseg.methods.words.config import WordsConfig
from ilcseg.methods.words.features.describing import describe
from ilcseg.methods.words.training.ragged import allocate, unpack
from ilcseg.methods.words.training.views import View, working_image
from ilcseg.methods.words.vocabulary import Vocabulary
from ilcseg.samples import Sample

# With little labelled data the codebook stays small: a word has this many samples, on average.
_SAMPLES_PER_WORD = 4
# Ferns have so few tests that this many samples settle them.
_FERN_JURY = 25_000


def codebook(job: Job[WordsConfig], made: Made) -> Arrays:
    extracted = made["extract"]
    config, of_size = job.config, extracted["sample/sizes"]
    sizes = len(config.features.sizes)
    count = len(config.codebook_kinds)
    arrays: Arrays = {"codebook/channels": extracted["channels"]}
    for number in range(count):
        members = np.flatnonzero(of_size % count == number)
        grown = _grow(job, extracted, members, config.codebook.word_limit // count, number)
        arrays |= under(f"codebook/{number}", grown)

    vocabulary, grids = Vocabulary(config, arrays), extracted["labels/shapes"].tolist()
    words = allocate([(vocabulary.trees, *grid) for grid in grids], vocabulary.dtype)
    cells = allocate([(*grid, config.colours_kept) for grid in grids[::sizes]], np.uint8)
    shared = (config, job.samples, vocabulary)
    found = job.executor.map(_quantize, View.by_image(extracted), shared, "quantizing", job.memory)
    views = (view for image in found for view in image)
    for view, maps, colours in zip(views, unpack(words, sizes), unpack(cells, 1), strict=True):
        for room, values in zip([*maps, *colours], view, strict=True):
            room[...] = values
    return arrays | under("words", words) | under("cells", cells)


def _grow(
    job: Job[WordsConfig], extracted: Arrays, members: Array, words: int, number: int
) -> Arrays:
    settings, descriptors = job.config.codebook, extracted["sample/descriptors"]
    seeds = np.random.default_rng([job.config.seed, number]).integers(2**30, size=settings.trees)
    most = len(members) // _SAMPLES_PER_WORD
    if not len(members):  # No point of this size's grid fell on a scribble.
        members = np.array([0])
    kind = job.config.codebook_kinds[number]
    if kind == "hkm":
        return grow_kmeans_tree(
            descriptors[:, members],
            words=min(words, most),
            branching=settings.branching,
            seed=int(seeds[0]),
            parallel=job.executor.threads,
        )
    leaves = max(2, min(words // settings.trees, most))
    if kind == "ferns":
        jury = members[:: -(-len(members) // _FERN_JURY)]
        sample = descriptors.take(jury, axis=1), extracted["sample/labels"][jury]
        grow = partial(grow_fern, *sample, int(math.log2(leaves)), max(1, settings.tries // 2))
        return Ferns.pack(job.executor.threads(grow, seeds.tolist()))

    def tree(seed: int) -> tuple[Array, Array]:
        return grow_tree(
            descriptors,
            extracted["sample/labels"],
            members,
            leaves=leaves,
            depth=math.ceil(math.log2(leaves)) + settings.spare_depth,
            min_score=settings.min_score,
            tries=settings.tries,
            seed=seed,
        )

    return Forest.pack(job.executor.threads(tree, seeds.tolist()))


def _quantize(
    shared: tuple[WordsConfig, Sequence[Sample], Vocabulary], views: list[View]
) -> list[list[Array]]:
    """For each view of one image: its word maps, then its colours on the finest grid."""
    config, samples, vocabulary = shared
    features = config.features
    rgb = working_image(samples[views[0].image], features)
    return [
        [
            *vocabulary.quantize(describe(seen, features)),
            seen.cells(features.steps[0])[..., : config.colours_kept],
        ]
        for seen in (view.of_image(rgb, features.light) for view in views)
    ]
