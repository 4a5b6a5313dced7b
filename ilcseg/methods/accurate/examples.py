"""The views of the training pictures, as the stage `extract` stores them."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array, Arrays, group
from ilcseg.methods.accurate.head import Describe, describe
from ilcseg.methods.accurate.network import Network
from ilcseg.methods.words.training.ragged import unpack

DIGEST_BYTES = 16


class Example(NamedTuple):
    image: int
    #: The head's inputs, as bytes.
    inputs: Array
    #: Of the view's pixels.
    digest: Array
    #: For each input: the value of a byte of 0, and of each step above it.
    ranges: Array
    cells: Array
    #: Each cell's pixels of each class.
    labels: Array

    def decoded(self) -> Array:
        return np.asarray(self.inputs * self.ranges[1] + self.ranges[0])


def examples(extracted: Arrays) -> list[Example]:
    images = extracted["views"][:, 0].tolist()
    parts = (unpack(group(extracted, name), len(images))[0] for name in Example._fields[1:])
    return [Example(*fields) for fields in zip(images, *parts, strict=True)]


def digest(pixels: Array) -> Array:
    found = hashlib.blake2b(str(pixels.shape).encode(), digest_size=DIGEST_BYTES)
    found.update(pixels.data)
    return np.frombuffer(found.digest(), np.uint8)


def recalling(network: Network, known: Sequence[Example]) -> Describe:
    """`describe`, which runs the network only on pixels that no example shows."""
    by_digest = {example.digest.tobytes(): example for example in known}

    def recall(pixels: Array) -> tuple[Array, Array]:
        found = by_digest.get(digest(pixels).tobytes())
        return (found.decoded(), found.cells) if found else describe(network, pixels)

    return recall
