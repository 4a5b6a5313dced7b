"""A narrow network with random weights and DINOv2's structure, to stand in for the real one."""

import hashlib
import os
import tempfile
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import numpy as np
from safetensors.numpy import save

from ilcseg.methods.accurate import weights


def random_weights(width):
    rng, arrays = np.random.default_rng(0), {}

    def add(name, *shape, mean=0.0, spread=0.1):
        arrays[name] = rng.normal(mean, spread, shape).astype(np.float32)

    def linear(name, inputs, outputs):
        add(f"{name}.weight", outputs, inputs, spread=inputs**-0.5)
        add(f"{name}.bias", outputs)

    def norm(name):
        add(f"{name}.weight", width, mean=1, spread=0.5)
        add(f"{name}.bias", width)

    add("embeddings.cls_token", 1, 1, width, spread=1)
    add("embeddings.position_embeddings", 1, 1 + 5 * 5, width, spread=0.3)
    add("embeddings.patch_embeddings.projection.weight", width, 3, 14, 14, spread=0.04)
    add("embeddings.patch_embeddings.projection.bias", width)
    norm("layernorm")
    for block in (f"encoder.layer.{n}" for n in range(12)):
        for part in ("attention.query", "attention.key", "attention.value", "output.dense"):
            linear(f"{block}.attention.{part}", width, width)
        linear(f"{block}.mlp.fc1", width, 4 * width)
        linear(f"{block}.mlp.fc2", 4 * width, width)
        for n in (1, 2):
            norm(f"{block}.norm{n}")
            add(f"{block}.layer_scale{n}.lambda1", width, spread=0.3)
    return arrays


@contextmanager
def tiny_network(width=64):
    """Within it, this process trains `accurate` on that network. It gives the weights' file."""
    content = save(random_weights(width))
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, weights.FILE)).write_bytes(content)
        with (
            mock.patch.dict(os.environ, {weights.VARIABLE: str(path)}),
            mock.patch.object(weights, "SHA256", hashlib.sha256(content).hexdigest()),
        ):
            yield path
