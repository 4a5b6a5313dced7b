"""The first three stages of microsoft/resnet-18 on ONNX Runtime, built from its safetensors."""

import numpy as np
import onnxruntime
from huggingface_hub import hf_hub_download
from onnx import NodeProto, TensorProto, helper, numpy_helper
from safetensors.numpy import load_file

from ilcseg.arrays import Array, Arrays

CHANNELS = 64 + 128 + 256
_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32).reshape(1, 3, 1, 1)
_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32).reshape(1, 3, 1, 1)


class _Graph:
    def __init__(self, weights: Arrays) -> None:
        self.weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def add(self, operator: str, *inputs: str | Array, **attributes: object) -> str:
        """Append a node, and give its output's name."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, f"c{len(self.constants)}"))
            names.append(value if isinstance(value, str) else self.constants[-1].name)
        output = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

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


def open_backbone() -> onnxruntime.InferenceSession:
    """One thread, from "rgb" (1, H, W, 3) uint8 to (1, CHANNELS, H / 8, W / 8), rounded up."""
    graph = _Graph(load_file(hf_hub_download("microsoft/resnet-18", "model.safetensors")))
    x = graph.add("Cast", graph.add("Transpose", "rgb", perm=[0, 3, 1, 2]), to=TensorProto.FLOAT)
    x = graph.add("Mul", graph.add("Sub", x, _MEAN), 1 / _DEVIATION)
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
    joined = graph.add("Concat", fine, middle, coarse, axis=1)

    definition = helper.make_graph(
        graph.nodes,
        "backbone",
        [helper.make_tensor_value_info("rgb", TensorProto.UINT8, [1, "H", "W", 3])],
        [helper.make_tensor_value_info(joined, TensorProto.FLOAT, [1, CHANNELS, "h", "w"])],
        graph.constants,
    )
    model = helper.make_model(definition, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    return onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
