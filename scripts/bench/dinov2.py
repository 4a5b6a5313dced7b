"""The DINOv2 peer: transformers' network in torch, frozen, under a linear head."""

from functools import cache

import numpy as np
import torch
import transformers

from bench.probe import Probe
from ilcseg.arrays import Array
from ilcseg.imaging.resizing import resize, working_shape
from ilcseg.methods.accurate.network import PATCH
from ilcseg.methods.accurate.weights import DEVIATION, MEAN, REPOSITORY, REVISION

_SIZE = 448


@cache
def _network() -> torch.nn.Module:
    torch.set_num_threads(1)
    return transformers.AutoModel.from_pretrained(REPOSITORY, revision=REVISION).eval()


def in_whole_patches(rgb: Array, size: int) -> Array:
    rows, columns = working_shape(rgb.shape, size // PATCH)
    return resize(rgb, (rows * PATCH, columns * PATCH))


def tokens(rgb: Array) -> Array:
    """The last layer's (rows, columns, 384), for a picture of whole patches."""
    pixels = torch.from_numpy((rgb - MEAN) / DEVIATION).permute(2, 0, 1)
    with torch.inference_mode():
        found = _network()(pixels[None]).last_hidden_state[0, 1:]
    return np.reshape(found.numpy(), (len(rgb) // PATCH, rgb.shape[1] // PATCH, -1))


class Dinov2Probe(Probe):
    name = "DINOv2 probe"
    prepare = staticmethod(_network)

    def features(self, rgb: Array) -> Array:
        return tokens(in_whole_patches(rgb, self.working_size or _SIZE)).transpose(2, 0, 1)
