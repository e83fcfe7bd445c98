"""Writing a network's weights as an int8 ONNX graph."""

from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from partgraph.data.scene import Array

WEIGHT_STEPS = 63  # Seven bits: with eight, the 16-bit sums of a processor without VNNI saturate.
CONTRIB = "com.microsoft"


class Builder:
    """Each method adds operations to the graph, and returns the name of their result."""

    def __init__(self, weights: dict[str, Array]) -> None:
        self.weights = weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [self.constant(value) if isinstance(value, np.ndarray) else value for value in inputs]
        self.nodes.append(helper.make_node(kind, names, [f"n{len(self.nodes)}"], **attributes))
        return self.nodes[-1].output[0]

    def constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(np.ascontiguousarray(value), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def cut(self, x: str, start: int, stop: int, axis: int) -> str:
        return self.op("Slice", x, np.array([start]), np.array([stop]), np.array([axis]))

    def reshape(self, x: str, *shape: int) -> str:
        return self.op("Reshape", x, np.array(shape))

    def gelu(self, x: str) -> str:
        return self.op("Gelu", x, domain=CONTRIB)

    def norm(self, x: str, name: str, epsilon: float = 1e-6) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=epsilon)

    def layer(self, name: str, scale: Array | int = 1) -> tuple[Array, Array]:
        """Return the matrix and the bias of a linear layer, or of a convolution of one pixel."""
        matrix = self.weights[f"{name}.weight"]
        return (matrix[..., 0, 0] if matrix.ndim == 4 else matrix).T * scale, self.weights[f"{name}.bias"] * scale

    def exact(self, x: str, matrix: Array, bias: Array) -> str:
        return self.op("Add", self.op("MatMul", x, matrix), bias)

    def int8(self, x: str, matrix: Array, bias: Array) -> str:
        step = np.abs(matrix).max(axis=0) / WEIGHT_STEPS + 1e-12
        rounded = np.round(matrix / step).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, rounded, step, "", bias, domain=CONTRIB)

    def serialised(self, name: str, inputs: list[str], outputs: list[str]) -> bytes:
        """Return the graph as an ONNX file's content."""
        ends = [[helper.make_tensor_value_info(x, TensorProto.FLOAT, None) for x in own] for own in (inputs, outputs)]
        graph = helper.make_graph(self.nodes, name, ends[0], ends[1], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
        return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
