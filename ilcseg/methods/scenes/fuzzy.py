"""A k-means vocabulary and its fuzzy bag of words (Bouachir et al., sections II-B and II-C)."""

from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
from scipy.sparse import coo_array

from ilcseg.arrays import Array

# More descriptors or iterations than these leave the accuracy where it is.
_SAMPLES = 50_000
_STOP = (cv2.TERM_CRITERIA_MAX_ITER | cv2.TERM_CRITERIA_EPS, 30, 0.5)


def learn_vocabulary(descriptors: Array, words: int, seed: int) -> Array:
    """(words, dimensions) uint8 centres of uint8 descriptors.

    With too few descriptors, each is a word. With none, the one word is zero.
    """
    if not len(descriptors):
        return np.zeros((1, descriptors.shape[1]), np.uint8)
    if len(descriptors) <= words:
        return descriptors
    random = np.random.default_rng(seed)
    sample = descriptors[random.permutation(len(descriptors))[:_SAMPLES]].astype(np.float32)
    nearest = np.empty((len(sample), 1), np.int32)
    # OpenCV has a generator for each thread, and the caller's is not ours to seed.
    with ThreadPoolExecutor(1) as thread:
        thread.submit(cv2.setRNGSeed, int(random.integers(2**31)))
        _, _, centres = thread.submit(
            lambda: cv2.kmeans(sample, words, nearest, _STOP, 1, cv2.KMEANS_PP_CENTERS)
        ).result()
    return np.asarray(np.rint(centres), np.uint8)


def fuzzy_weights(descriptors: Array, centres: Array, fuzziness: float) -> Array:
    """Equation 1, as (descriptors, words). Each row sums to 1.

    U_ij is proportional to (d_nearest / d_i)^(2 / (m − 1)). No such ratio is above 1, so nothing
    overflows as m nears 1, and a descriptor on a centre gives that word all its weight.
    """
    # For 128 bytes every sum here is a whole number below 2²⁴, which float32 holds exactly.
    points, words = descriptors.astype(np.float32), centres.astype(np.float32)
    squared = points @ (-2 * words.T)
    squared += np.einsum("ij,ij->i", points, points)[:, None]
    squared += np.einsum("ij,ij->i", words, words)
    nearest = squared.min(axis=1, keepdims=True)
    weights = np.divide(nearest, squared, out=np.ones_like(squared), where=squared > 0)
    weights **= 1 / (fuzziness - 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def word_shares(weights: Array, owners: Array, regions: int, smoothing: float) -> Array:
    """(regions, words): the keypoints' weights, summed in the region that owns each, then scaled
    to sum to 1. Every region also has `smoothing` keypoints that favour no word, so one without
    keypoints gets equal shares, and one with few stays close to that."""
    keypoints, words = weights.shape
    members = coo_array((np.ones(keypoints), (owners, np.arange(keypoints))), (regions, keypoints))
    sums = members.tocsr() @ weights + smoothing / words
    return np.asarray(sums / sums.sum(axis=1, keepdims=True))
