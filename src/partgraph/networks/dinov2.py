"""DINOv2 with registers (Oquab et al. 2023; Darcet et al. 2023) as an int8 ONNX graph, built from its weights."""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from partgraph.data.scene import Array
from partgraph.networks.backbone import HEAD_WIDTH
from partgraph.networks.binding import LAYERS

WEIGHT_STEPS = 63  # Seven bits: with eight, the 16-bit sums of a processor without VNNI saturate.
CONTRIB = "com.microsoft"

Linear = Callable[[str, Array, Array], str]


class _Builder:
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

    def norm(self, x: str, name: str) -> str:
        return self.op("LayerNormalization", x, *self.layer(name), epsilon=1e-6)

    def layer(self, name: str, scale: Array | int = 1) -> tuple[Array, Array]:
        return self.weights[f"{name}.weight"].T * scale, self.weights[f"{name}.bias"] * scale

    def exact(self, x: str, matrix: Array, bias: Array) -> str:
        return self.op("Add", self.op("MatMul", x, matrix), bias)

    def int8(self, x: str, matrix: Array, bias: Array) -> str:
        step = np.abs(matrix).max(axis=0) / WEIGHT_STEPS + 1e-12
        rounded = np.round(matrix / step).astype(np.int8)
        return self.op("DynamicQuantizeMatMul", x, rounded, step, "", bias, domain=CONTRIB)

    def attention(self, x: str, block: str, heads: int) -> tuple[str, str, str]:
        y = self.norm(x, f"{block}.norm1")
        query, key, value = (
            self.int8(y, *self.layer(f"{block}.attention.attention.{name}")) for name in ("query", "key", "value")
        )
        y = self.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=CONTRIB)
        scale = self.weights[f"{block}.layer_scale1.lambda1"]
        return self.int8(y, *self.layer(f"{block}.attention.output.dense", scale)), query, key

    def perceptron(self, x: str, block: str, linear: Linear) -> str:
        y = self.op("Gelu", linear(self.norm(x, f"{block}.norm2"), *self.layer(f"{block}.mlp.fc1")), domain=CONTRIB)
        return linear(y, *self.layer(f"{block}.mlp.fc2", self.weights[f"{block}.layer_scale2.lambda1"]))


def build_network(weights: dict[str, Array]) -> bytes:
    """Serialise the transformer.

    Inputs: `patches` (1, n, 588), flattened channel first, and `blend` (n, 1369), which resamples the position
    embeddings. Outputs: the patches' tokens, their middle layers side by side, and, in the last layer, the class
    token's query and the patches' keys.
    """
    net = _Builder(weights)
    positions = weights["embeddings.position_embeddings"]
    prefix = np.concatenate(
        [weights["embeddings.cls_token"] + positions[:, :1], weights["embeddings.register_tokens"]], axis=1
    )
    _, first, width = prefix.shape
    end = np.iinfo(np.int64).max
    projection = "embeddings.patch_embeddings.projection"
    x = net.exact("patches", weights[f"{projection}.weight"].reshape(width, -1).T, weights[f"{projection}.bias"])
    x = net.op("Concat", prefix, net.op("Add", x, net.op("MatMul", "blend", positions[0, 1:])), axis=1)
    middle = []
    for depth in range(sum(name.endswith("norm1.weight") for name in weights)):
        block = f"encoder.layer.{depth}"
        if depth in LAYERS:
            middle.append(net.op("LayerNormalization", net.cut(x, first, end, 1), np.ones(width, np.float32)))
        y, query, key = net.attention(x, block, width // HEAD_WIDTH)
        x = net.op("Add", x, y)
        # The registers' activations are huge, and would use up the range of int8: they stay in float32.
        registers = net.perceptron(net.cut(x, 0, first, 1), block, net.exact)
        patches = net.perceptron(net.cut(x, first, end, 1), block, net.int8)
        x = net.op("Add", x, net.op("Concat", registers, patches, axis=1))
    tokens = net.cut(net.norm(x, "layernorm"), first, end, 1)
    outputs = [tokens, net.op("Concat", *middle, axis=2), net.cut(query, 0, 1, 1), net.cut(key, first, end, 1)]
    ends = [
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
        for names in (["patches", "blend"], outputs)
    ]
    graph = helper.make_graph(net.nodes, "dinov2", ends[0], ends[1], net.constants)
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(CONTRIB, 1)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
