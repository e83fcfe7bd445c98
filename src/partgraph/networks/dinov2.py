"""DINOv2 with registers (Oquab et al. 2023; Darcet et al. 2023) as an int8 ONNX graph, built from its weights."""

from collections.abc import Callable

import numpy as np

from partgraph.data.scene import Array
from partgraph.networks.backbone import HEAD_WIDTH, TRAINED_GRID
from partgraph.networks.builder import CONTRIB, Builder

type Linear = Callable[[str, Array, Array], str]


def build_network(weights: dict[str, Array]) -> bytes:
    """Return the serialised transformer.

    Inputs: `patches` (1, n, 588), flattened channel first, and `down` (rows, 37) and `across` (columns, 37), which
    resample the position embeddings. Outputs: the patches' tokens and, in the last layer, the class token's query and
    the patches' keys.
    """
    net = Builder(weights)
    positions = weights["embeddings.position_embeddings"]
    prefix = np.concatenate(
        [weights["embeddings.cls_token"] + positions[:, :1], weights["embeddings.register_tokens"]], axis=1
    )
    _, first, width = prefix.shape
    end = np.iinfo(np.int64).max
    projection = "embeddings.patch_embeddings.projection"
    x = net.exact("patches", weights[f"{projection}.weight"].reshape(width, -1).T, weights[f"{projection}.bias"])
    rows = net.reshape(net.op("MatMul", "down", positions[0, 1:].reshape(TRAINED_GRID, -1)), -1, TRAINED_GRID, width)
    x = net.op("Concat", prefix, net.op("Add", x, net.reshape(net.op("MatMul", "across", rows), -1, width)), axis=1)
    for depth in range(sum(name.endswith("norm1.weight") for name in weights)):
        block = f"encoder.layer.{depth}"
        y, query, key = _attention(net, x, block, width // HEAD_WIDTH)
        x = net.op("Add", x, y)
        # The registers' activations are huge, and would use up the range of int8: they stay in float32.
        registers = _perceptron(net, net.cut(x, 0, first, 1), block, net.exact)
        patches = _perceptron(net, net.cut(x, first, end, 1), block, net.int8)
        x = net.op("Add", x, net.op("Concat", registers, patches, axis=1))
    outputs = [net.cut(net.norm(x, "layernorm"), first, end, 1), net.cut(query, 0, 1, 1), net.cut(key, first, end, 1)]
    return net.serialised("dinov2", ["patches", "down", "across"], outputs)


def _attention(net: Builder, x: str, block: str, heads: int) -> tuple[str, str, str]:
    y = net.norm(x, f"{block}.norm1")
    query, key, value = (
        net.int8(y, *net.layer(f"{block}.attention.attention.{name}")) for name in ("query", "key", "value")
    )
    y = net.op("MultiHeadAttention", query, key, value, num_heads=heads, domain=CONTRIB)
    scale = net.weights[f"{block}.layer_scale1.lambda1"]
    return net.int8(y, *net.layer(f"{block}.attention.output.dense", scale)), query, key


def _perceptron(net: Builder, x: str, block: str, linear: Linear) -> str:
    y = net.gelu(linear(net.norm(x, f"{block}.norm2"), *net.layer(f"{block}.mlp.fc1")))
    return linear(y, *net.layer(f"{block}.mlp.fc2", net.weights[f"{block}.layer_scale2.lambda1"]))
