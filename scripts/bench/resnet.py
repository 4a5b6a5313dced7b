"""The first three stages of microsoft/resnet-18 on ONNX Runtime, built from its safetensors."""

from collections.abc import Callable, Sequence

import numpy as np

from ilcseg.arrays import Array, Arrays
from ilcseg.methods.accurate.extra import huggingface_hub, onnx, safetensors
from ilcseg.methods.accurate.graph import Graph
from ilcseg.methods.accurate.weights import DEVIATION, MEAN


class _Graph(Graph):
    def __init__(self, weights: Arrays) -> None:
        super().__init__({"rgb": np.uint8})
        self.weights = weights

    def convolve(self, x: str, layer: str, stride: int) -> str:
        """ONNX Runtime folds the normalisation into the convolution."""
        weight = self.weights[f"resnet.{layer}.convolution.weight"]
        x = self.add("Conv", x, weight, strides=[stride] * 2, pads=[weight.shape[2] // 2] * 4)
        parts = ("weight", "bias", "running_mean", "running_var")
        statistics = (self.weights[f"resnet.{layer}.normalization.{part}"] for part in parts)
        return self.add("BatchNormalization", x, *statistics)

    def block(self, x: str, block: str, stride: int) -> str:
        y = self.add("Relu", self.convolve(x, f"{block}.layer.0", stride))
        y = self.convolve(y, f"{block}.layer.1", 1)
        shortcut = self.convolve(x, f"{block}.shortcut", stride) if stride > 1 else x
        return self.add("Relu", self.add("Add", y, shortcut))


def open_backbone() -> Callable[[Sequence[Array]], Array]:
    """One thread, from (1, H, W, 3) uint8 to (1, 448, H / 8, W / 8), rounded up."""
    path = huggingface_hub.hf_hub_download("microsoft/resnet-18", "model.safetensors")
    graph = _Graph(safetensors.numpy.load_file(path))
    x = graph.add(
        "Cast", graph.add("Transpose", "rgb", perm=[0, 3, 1, 2]), to=onnx.TensorProto.FLOAT
    )
    x = graph.add("Mul", graph.add("Sub", x, MEAN[:, None, None]), 1 / DEVIATION[:, None, None])
    x = graph.add("Relu", graph.convolve(x, "embedder.embedder", 2))
    x = graph.add("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    stages = []
    for stage in range(3):
        x = graph.block(x, f"encoder.stages.{stage}.layers.0", 2 if stage else 1)
        x = graph.block(x, f"encoder.stages.{stage}.layers.1", 1)
        stages.append(x)
    fine, middle, coarse = stages
    fine = graph.add("AveragePool", fine, kernel_shape=[2, 2], strides=[2, 2], ceil_mode=1)
    size = graph.add("Shape", middle, start=2)
    coarse = graph.add("Resize", coarse, "", "", size, mode="linear", axes=[2, 3])
    return graph.compile(graph.add("Concat", fine, middle, coarse, axis=1))
