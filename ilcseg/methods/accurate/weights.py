"""The pretrained weights: fetching them, and turning them into the arrays that a model holds."""

import hashlib
import logging
import os
from pathlib import Path

import numpy as np

from ilcseg.arrays import Array, Arrays, under
from ilcseg.errors import InputError
from ilcseg.methods.accurate.extra import huggingface_hub, safetensors
from ilcseg.paths import expanded

REPOSITORY, FILE = "facebook/dinov2-small", "model.safetensors"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
#: The environment variable that names a local copy of the file.
VARIABLE = "ILCSEG_WEIGHTS"
#: Without VNNI, x86 adds two products of a byte and a weight in 16 bits: 2 × 255 × 64 just fits.
LARGEST_WEIGHT = 64

# The colours that the network was trained on.
MEAN, DEVIATION = 255 * np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


def pretrained() -> Arrays:
    """The file's arrays, under the names that transformers gives them."""
    address = huggingface_hub.hf_hub_url(REPOSITORY, FILE, revision=REVISION)
    local = os.environ.get(VARIABLE)
    path = expanded(local) if local else _download(address)
    advice = f"set {VARIABLE} to the path of a copy of {address}"
    try:
        content = (path / FILE if path.is_dir() else path).read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {error.filename}: {error.strerror}; {advice}") from error
    if hashlib.sha256(content).hexdigest() != SHA256:
        fix = advice if local else f"delete {path.resolve()}, and run again"
        raise InputError(f"{path} fails the checksum of {REPOSITORY}'s weights; {fix}")
    return safetensors.numpy.load(content)


def _download(address: str) -> Path:
    """Into Hugging Face's cache, with its progress bar. Once there, it needs no network."""
    # Its retries would put a dozen lines before ours.
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return Path(huggingface_hub.hf_hub_download(REPOSITORY, FILE, revision=REVISION))
    except Exception as error:  # Its HTTP library, and so its errors, differ between releases.
        raise InputError(
            f"cannot download the network's weights ({type(error).__name__}); fetch {address} "
            f"(88 MB) on another machine, and set {VARIABLE} to that file's path"
        ) from error


def quantize(weights: Arrays, depth: int) -> Arrays:
    """The first `depth` blocks, with int8 matrices that take in every scaling beside them."""
    embeddings = _part(weights, "embeddings.")
    patch = embeddings["patch_embeddings.projection.weight"].transpose(2, 3, 1, 0)
    patch = patch / DEVIATION[:, None]
    bias = embeddings["patch_embeddings.projection.bias"] - MEAN @ patch.sum(axis=(0, 1))
    positions = embeddings["position_embeddings"][0]
    side, width = int(np.sqrt(len(positions))), len(bias)
    blocks = [_block(_part(weights, f"encoder.layer.{n}.")) for n in range(depth)]
    return {
        "patch": np.vstack([patch.reshape(-1, width), bias]),
        "first": embeddings["cls_token"][0, 0] + positions[0],
        "positions": positions[1:].reshape(side, side, width),
        "last": np.stack([weights["layernorm.weight"], weights["layernorm.bias"]]),
    } | {name: np.stack([block[name] for block in blocks]) for name in blocks[0]}


def _part(weights: Arrays, prefix: str) -> Arrays:
    return {name.removeprefix(prefix): weights[name] for name in weights if name.startswith(prefix)}


def _block(weights: Arrays) -> Arrays:
    def linear(*names: str) -> tuple[Array, Array]:
        matrix = np.vstack([weights[f"{name}.weight"] for name in names]).T
        return matrix, np.concatenate([weights[f"{name}.bias"] for name in names])

    def after(norm: str, matrix: Array, bias: Array) -> Arrays:
        # The norm's gains are uneven. Inputs and weights round best if each takes their root.
        gains = weights[f"{norm}.weight"]
        kept = np.sqrt(np.maximum(np.abs(gains), 1e-3))
        bias = bias + weights[f"{norm}.bias"] @ matrix
        return _rounded(matrix * (gains / kept)[:, None], bias) | {"gains": kept}

    def before(scale: str, matrix: Array, bias: Array) -> Arrays:
        return _rounded(matrix * weights[f"{scale}.lambda1"], bias * weights[f"{scale}.lambda1"])

    attention = linear(*(f"attention.attention.{part}" for part in ("query", "key", "value")))
    return (
        under("attend", after("norm1", *attention))
        | under("mix", before("layer_scale1", *linear("attention.output.dense")))
        | under("widen", after("norm2", *linear("mlp.fc1")))
        | under("narrow", before("layer_scale2", *linear("mlp.fc2")))
    )


def _rounded(matrix: Array, bias: Array) -> Arrays:
    scales = np.maximum(np.abs(matrix).max(axis=0), 1e-20) / LARGEST_WEIGHT
    return {"matrix": np.rint(matrix / scales).astype(np.int8), "scales": scales, "biases": bias}
