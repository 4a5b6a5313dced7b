"""From an image to its regions' signatures, the same way in training, prediction and feedback."""

from typing import NamedTuple

import numpy as np

from ilcseg.arrays import Array
from ilcseg.methods.scenes.appearance import describe_regions
from ilcseg.methods.scenes.config import Codebook, Features, Regions
from ilcseg.methods.scenes.felzenszwalb import find_regions
from ilcseg.methods.scenes.fuzzy import fuzzy_weights, word_shares
from ilcseg.methods.scenes.keypoints import region_keypoints


class Description(NamedTuple):
    """All that can be said of some regions before there is a vocabulary."""

    #: (keypoints, 128) uint8.
    descriptors: Array
    #: (keypoints,) the region of each.
    owners: Array
    #: (regions, features) float16.
    appearance: Array


def automatic_regions(rgb: Array, config: Regions) -> Array:
    return find_regions(rgb, config.scale, config.sigma, config.min_area)


def describe(rgb: Array, regions: Array, config: Features) -> Description:
    appearance = describe_regions(
        rgb,
        regions,
        colour=config.colour,
        histograms=config.histograms,
        position=config.position,
        context=config.context,
    )
    descriptors, owners = region_keypoints(rgb, regions, config.contrast)
    return Description(descriptors, owners, appearance.astype(np.float16))


def signatures_of(description: Description, centres: Array, config: Codebook) -> Array:
    """(regions, words + features) float16, which halves the size of a model that stores them."""
    descriptors, owners, appearance = description
    weights = fuzzy_weights(descriptors, centres, config.fuzziness)
    shares = word_shares(weights, owners, len(appearance), config.smoothing)
    return np.hstack([shares.astype(np.float16), appearance])
