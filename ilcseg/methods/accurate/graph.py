"""An ONNX graph, written node by node and run on the calling thread."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from numpy.typing import DTypeLike

from ilcseg.arrays import Array
from ilcseg.methods.accurate.extra import onnx, onnxruntime

_VERSIONS = {"": 20, "com.microsoft": 1}
_ERRORS_ONLY = 3


class Graph:
    """A value is the name of an input or of a node's output, or a constant array."""

    def __init__(self, inputs: Mapping[str, DTypeLike]) -> None:
        self._inputs = inputs
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *values: str | Array, **attributes: object) -> str:
        """Append a node, such as "Add" or "com.microsoft.Gelu", and give its output's name."""
        return self.add_many(operator, 1, *values, **attributes)[0]

    def add_many(
        self, operator: str, outputs: int, *values: str | Array, **attributes: object
    ) -> list[str]:
        domain, _, kind = operator.rpartition(".")
        names = [f"n{len(self._nodes)}_{output}" for output in range(outputs)]
        node = onnx.helper.make_node(kind, list(map(self._named, values)), names, domain=domain)
        node.attribute.extend(onnx.helper.make_attribute(*pair) for pair in attributes.items())
        self._nodes.append(node)
        return names

    def _named(self, value: str | Array) -> str:
        if isinstance(value, str):
            return value
        self._constants.append(onnx.numpy_helper.from_array(value, f"c{len(self._constants)}"))
        return self._constants[-1].name

    def compile(self, output: str) -> Callable[[Sequence[Array]], Array]:
        """A function from the inputs, in their order, to that float32 value.

        It starts no thread, so threads can share it and a process that holds it can fork.
        """
        inputs = [_declared(*pair) for pair in self._inputs.items()]
        model = onnx.helper.make_model(
            onnx.helper.make_graph(
                self._nodes, "graph", inputs, [_declared(output, np.float32)], self._constants
            ),
            opset_imports=[onnx.helper.make_opsetid(*pair) for pair in _VERSIONS.items()],
            ir_version=9,
        )
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.log_severity_level = _ERRORS_ONLY
        session = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
        names = list(self._inputs)
        return lambda arrays: session.run(None, dict(zip(names, arrays, strict=True)))[0]


def _declared(name: str, dtype: DTypeLike) -> onnx.ValueInfoProto:
    kind = onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return onnx.helper.make_tensor_value_info(name, kind, None)
