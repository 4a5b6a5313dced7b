import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from scipy.special import erf, softmax

from ilcseg import InputError
from ilcseg.datasets.synthetic import scene
from ilcseg.methods.accurate import weights
from ilcseg.methods.accurate.network import Network


def plain_tokens(w, rgb, layers):
    """The published network in float64, for a picture of whole patches."""
    rows, columns = rgb.shape[0] // 14, rgb.shape[1] // 14

    def linear(x, name):
        return x @ w[f"{name}.weight"].T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    pixels = (rgb / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    patch = "embeddings.patch_embeddings.projection"
    x = np.tensordot(
        pixels.reshape(rows, 14, columns, 14, 3), w[f"{patch}.weight"], ([4, 1, 3], [1, 2, 3])
    )
    first, *places = w["embeddings.position_embeddings"][0]
    side = int(len(places) ** 0.5)
    for value, plane in enumerate(np.transpose(places).reshape(-1, side, side)):
        x[..., value] += cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC)
    x = x.reshape(rows * columns, -1) + w[f"{patch}.bias"]
    x, outputs = np.vstack([w["embeddings.cls_token"][0] + first, x]), []
    for block in (f"encoder.layer.{n}" for n in range(12)):
        y = norm(x, f"{block}.norm1")
        parts = [linear(y, f"{block}.attention.attention.{p}") for p in ("query", "key", "value")]
        heads = zip(*(np.hsplit(part, x.shape[1] // 64) for part in parts), strict=True)
        y = np.hstack([softmax(q @ k.T / 8, axis=1) @ v for q, k, v in heads])
        x = x + linear(y, f"{block}.attention.output.dense") * w[f"{block}.layer_scale1.lambda1"]
        y = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        y = linear(y * (1 + erf(y / 2**0.5)) / 2, f"{block}.mlp.fc2")
        x = x + y * w[f"{block}.layer_scale2.lambda1"]
        outputs.append(norm(x, "layernorm")[1:].reshape(rows, columns, -1))
    return np.concatenate([outputs[layer - 1] for layer in layers], axis=2)


def relative_error(shape, layers):
    rgb, floats = scene(shape, np.random.default_rng(0))[0], weights.pretrained()
    expected = plain_tokens(floats, rgb, layers)
    found = Network(weights.quantize(floats, max(layers)), layers).tokens(rgb)
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


@pytest.mark.skipif("ILCSEG_SLOW" not in os.environ, reason="set ILCSEG_SLOW=1")
def test_the_real_weights_give_the_published_networks_tokens():
    assert relative_error((168, 224), (4, 8, 12)) < 0.15


@pytest.mark.parametrize(("shape", "layers"), [((70, 70), (1,)), ((42, 112), (4, 8, 12))])
def test_tokens_are_those_of_the_plain_network(tiny_weights, shape, layers):
    assert relative_error(shape, layers) < 0.025


def test_no_pair_of_products_can_saturate_16_bits(tiny_weights):
    arrays = weights.quantize(weights.pretrained(), 12)
    matrices = [array for array in arrays.values() if array.dtype == np.int8]
    assert len(matrices) == 4
    assert 2 * 255 * max(np.abs(matrix.astype(int)).max() for matrix in matrices) < 2**15


def test_the_weights_may_be_given_by_their_folder(tiny_weights, monkeypatch):
    monkeypatch.setenv(weights.VARIABLE, str(tiny_weights.parent))
    assert "layernorm.bias" in weights.pretrained()


@pytest.mark.parametrize(("content", "problem"), [(None, "cannot read"), (b"<html>", "checksum")])
def test_a_wrong_local_file_is_refused(tmp_path, monkeypatch, content, problem):
    path = tmp_path / "mine.safetensors"
    if content:
        path.write_bytes(content)
    monkeypatch.setenv(weights.VARIABLE, str(path))
    with pytest.raises(InputError, match=f"{problem}.*ILCSEG_WEIGHTS.*{weights.REVISION}"):
        weights.pretrained()


@pytest.mark.parametrize(
    ("first", "advice"),
    [
        ("pass", "set ILCSEG_WEIGHTS to that file"),
        ("sys.modules['onnxruntime'] = None", "pip install 'ilcseg[accurate]'"),
    ],
    ids=["offline", "without the extra"],
)
def test_what_is_missing_takes_one_line(tiny_project, tmp_path, first, advice):
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path), weights.VARIABLE: ""}
    config = tiny_project / "scenes.yaml"
    config.write_text(config.read_text().replace("scenes", "accurate").split("codebook")[0])
    program = f"import sys; {first}; from ilcseg.cli import main; main(['run', 'scenes.yaml'])"
    ended = subprocess.run(
        [sys.executable, "-c", program], env=os.environ | offline, capture_output=True, text=True
    )
    assert ended.returncode == 2
    (line,) = ended.stderr.splitlines()
    assert advice in line
