"""SAM 2.1 tiny (Ravi et al. 2024) as two int8 ONNX graphs, built from its weights: an encoder and a decoder."""

from functools import partial
from itertools import accumulate

import numpy as np

from partgraph.data.scene import Array
from partgraph.networks.builder import CONTRIB, Builder
from partgraph.networks.mask_network import EMBEDDING, GRID, MASKS, SIDE

STAGES = ((1, 96, 8), (2, 192, 4), (7, 384, 14), (2, 768, 7))  # blocks, width and window of each, in Hiera
GLOBAL_BLOCKS = (5, 7, 9)  # These attend to the whole picture.
ENCODER_HEAD_WIDTH, DECODER_HEADS, WIDTH = 96, 8, 256


def build_encoder(weights: dict[str, Array]) -> bytes:
    """Return the serialised graph from `pixels` (1, 3, SIDE, SIDE), normalised, to the embedding."""
    net, trunk = Builder(weights), "vision_encoder.backbone"
    stem = (weights[f"{trunk}.patch_embed.projection.{name}"] for name in ("weight", "bias"))
    x = net.op("Conv", "pixels", *stem, strides=[4, 4], pads=[3] * 4)
    side = SIDE // 4
    positions = net.op("Resize", weights[f"{trunk}.pos_embed"], "", "", np.array([1, 96, side, side]), mode="cubic")
    positions = net.op("Add", positions, np.tile(weights[f"{trunk}.pos_embed_window"], (side // 8, side // 8)))
    x, stages, window = net.op("Transpose", net.op("Add", x, positions), perm=[0, 2, 3, 1]), [], 0
    for end, (blocks, width, own_window) in zip(accumulate(stage[0] for stage in STAGES), STAGES, strict=True):
        for block in range(end - blocks, end):
            halving = block == end - blocks > 0  # A stage begins in the windows of the one before.
            window = window if halving else own_window
            span = side if block in GLOBAL_BLOCKS else window
            x = _hiera_block(net, x, f"{trunk}.blocks.{block}", side, span, width, halving)
            side //= 1 + halving
        stages.append(x)
    top = _linear(net, stages[3], "vision_encoder.neck.convs.0")
    top = net.op("Add", _linear(net, stages[2], "vision_encoder.neck.convs.1"), _doubled(net, top))
    constant = weights["no_memory_embedding"] + weights["prompt_encoder.no_mask_embed.weight"]
    coarse = net.op("Add", net.reshape(top, 1, -1, WIDTH), constant)
    fine, middle = (_skip(net, stages[level], level) for level in (0, 1))
    # Laid out as the decoder's enlargements give them: by cell, then by quarter, then by quarter of that.
    fine = net.op("Transpose", net.reshape(fine, GRID, 2, 2, GRID, 2, 2, -1), perm=[0, 3, 1, 4, 2, 5, 6])
    middle = net.op("Transpose", net.reshape(middle, GRID, 2, GRID, 2, -1), perm=[0, 2, 1, 3, 4])
    outputs = [net.reshape(fine, 1, 16 * GRID**2, -1), net.reshape(middle, 1, 4 * GRID**2, -1), coarse]
    return net.serialised("hiera", ["pixels"], outputs)


def build_decoder(weights: dict[str, Array]) -> bytes:
    """Return the serialised graph from an embedding and prompts to masks.

    A prompt is `places` (prompts, n, 2), x and y from 0 to 1, and `roles` (prompts, n, 5), one-hot: a point outside, a
    point inside, a box's first corner, its second, or padding. The outputs are the logits of each prompt's masks,
    (prompts, MASKS, 4 GRID, 4 GRID), and the IoU that the network expects of each.
    """
    net, top = Builder(weights), "mask_decoder"
    frequencies = weights["prompt_encoder.shared_embedding.positional_embedding"]
    roles = np.concatenate([weights[f"prompt_encoder.{name}.weight"] for name in ("point_embed", "not_a_point_embed")])
    placed = net.op("MatMul", "roles", np.array([[1], [1], [1], [1], [0]], np.float32))
    prompts = net.op("Mul", _waves(net, "places", frequencies), placed)
    prompts = net.op("Add", prompts, net.op("MatMul", "roles", roles))
    batch = net.op("Concat", net.op("Shape", "places", end=1), np.array([1, 1]), axis=0)
    asking = np.concatenate(
        [weights[f"{top}.{name}.weight"] for name in ("obj_score_token", "iou_token", "mask_tokens")]
    )
    tokens = first = net.op("Concat", net.op("Expand", asking[None], batch), prompts, axis=1)
    cells = ((np.indices((GRID, GRID))[::-1].reshape(2, -1).T + 0.5) / GRID).astype(np.float32)
    grid, image = (
        _waves(net, net.constant(cells[None]), weights["shared_image_embedding.positional_embedding"]),
        "coarse",
    )

    def attention(name: str, *inputs: str) -> str:
        # The first layer's image is the same for every prompt: it is projected once, and only then repeated.
        sides = (
            net.op("Expand", _linear(net, x, f"{name}.{k}_proj"), batch) for k, x in zip("qkv", inputs, strict=True)
        )
        return _linear(
            net, net.op("MultiHeadAttention", *sides, num_heads=DECODER_HEADS, domain=CONTRIB), f"{name}.o_proj"
        )

    def added(x: str, change: str, norm: str) -> str:
        return net.norm(net.op("Add", x, change), norm, 1e-5)

    for depth in range(2):
        layer, asked = f"{top}.transformer.layers.{depth}", net.op("Add", tokens, first) if depth else tokens
        heard = attention(f"{layer}.self_attn", asked, asked, tokens)
        tokens = net.norm(net.op("Add", tokens, heard) if depth else heard, f"{layer}.layer_norm1", 1e-5)
        keys = net.op("Add", image, grid)
        heard = attention(f"{layer}.cross_attn_token_to_image", net.op("Add", tokens, first), keys, image)
        tokens = added(tokens, heard, f"{layer}.layer_norm2")
        tokens = added(tokens, _perceptron(net, tokens, f"{layer}.mlp"), f"{layer}.layer_norm3")
        heard = attention(f"{layer}.cross_attn_image_to_token", keys, net.op("Add", tokens, first), tokens)
        image = added(image, heard, f"{layer}.layer_norm4")
    last = f"{top}.transformer.final_attn_token_to_image"
    heard = attention(last, net.op("Add", tokens, first), net.op("Add", image, grid), image)
    tokens = added(tokens, heard, f"{top}.transformer.layer_norm_final_attn")

    image = net.norm(_enlarged(net, image, f"{top}.upscale_conv1", "middle"), f"{top}.upscale_layer_norm", 1e-6)
    image = net.gelu(_enlarged(net, net.gelu(image), f"{top}.upscale_conv2", "fine"))
    filters = [
        _perceptron(net, net.cut(tokens, 2 + mask, 3 + mask, 1), f"{top}.output_hypernetworks_mlps.{mask}")
        for mask in range(MASKS)
    ]
    masks = net.op("MatMul", net.op("Concat", *filters, axis=1), net.op("Transpose", image, perm=[0, 2, 1]))
    masks = net.op("Transpose", net.reshape(masks, -1, GRID, GRID, 2, 2, 2, 2), perm=[0, 1, 3, 5, 2, 4, 6])
    expected = net.op("Sigmoid", _perceptron(net, net.cut(tokens, 1, 2, 1), f"{top}.iou_prediction_head"))
    outputs = [net.reshape(masks, -1, MASKS, 4 * GRID, 4 * GRID), net.reshape(expected, -1, MASKS)]
    return net.serialised("masks", [*EMBEDDING, "places", "roles"], outputs)


def _hiera_block(net: Builder, x: str, name: str, side: int, window: int, width: int, halving: bool) -> str:
    """(1, side, side, any width) to (1, side, side, width), or to half that side."""
    y, count = net.norm(x, f"{name}.layer_norm1", 1e-6), side // window
    if halving:
        x = _halved(net, _linear(net, y, f"{name}.proj"), side, width)
    y = net.op("Transpose", net.reshape(y, count, window, count, window, -1), perm=[0, 2, 1, 3, 4])
    y = net.reshape(y, count**2, window**2, -1)
    matrix, bias = net.layer(f"{name}.attn.qkv")
    query, key, value = map(partial(net.int8, y), np.split(matrix, 3, axis=1), np.split(bias, 3), strict=True)
    if halving:
        query, window = net.reshape(_halved(net, query, window, width), count**2, -1, width), window // 2
    y = net.op("MultiHeadAttention", query, key, value, num_heads=width // ENCODER_HEAD_WIDTH, domain=CONTRIB)
    y = net.reshape(_linear(net, y, f"{name}.attn.proj"), count, count, window, window, width)
    x = net.op("Add", x, net.reshape(net.op("Transpose", y, perm=[0, 2, 1, 3, 4]), 1, count * window, -1, width))
    y = net.gelu(_linear(net, net.norm(x, f"{name}.layer_norm2", 1e-6), f"{name}.mlp.proj_in"))
    return net.op("Add", x, _linear(net, y, f"{name}.mlp.proj_out"))


def _linear(net: Builder, x: str, name: str) -> str:
    return net.int8(x, *net.layer(name))


def _perceptron(net: Builder, x: str, name: str) -> str:
    """In float32: the few tokens that pass through cost little."""
    for layer in ("proj_in", "layers.0"):
        if f"{name}.{layer}.weight" in net.weights:
            x = net.op("Relu", net.exact(x, *net.layer(f"{name}.{layer}")))
    return net.exact(x, *net.layer(f"{name}.proj_out"))


def _halved(net: Builder, x: str, side: int, width: int) -> str:
    """The maximum of each two by two cells, of any number of squares."""
    rows = net.reshape(x, -1, 2, side * width)
    columns = net.reshape(net.op("Max", net.cut(rows, 0, 1, 1), net.cut(rows, 1, 2, 1)), -1, 2, width)
    return net.reshape(
        net.op("Max", net.cut(columns, 0, 1, 1), net.cut(columns, 1, 2, 1)), -1, side // 2, side // 2, width
    )


def _doubled(net: Builder, x: str) -> str:
    return net.op("Resize", x, "", np.array([1, 2, 2, 1], np.float32), mode="nearest")


def _skip(net: Builder, x: str, level: int) -> str:
    """The neck's projection of a stage and the decoder's, as one."""
    (first, offset), (second, bias) = map(
        net.layer, (f"vision_encoder.neck.convs.{3 - level}", f"mask_decoder.conv_s{level}")
    )
    return net.exact(x, first @ second, offset @ second + bias)


def _enlarged(net: Builder, x: str, name: str, skip: str) -> str:
    """A transposed convolution of two by two, which makes four cells of each."""
    kernel = net.weights[f"{name}.weight"]
    y = net.int8(x, kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1), np.tile(net.weights[f"{name}.bias"], 4))
    return net.op("Add", net.reshape(y, 0, -1, kernel.shape[1]), skip)


def _waves(net: Builder, places: str, frequencies: Array) -> str:
    angles = net.exact(places, 4 * np.pi * frequencies, -2 * np.pi * frequencies.sum(axis=0))
    return net.op("Concat", net.op("Sin", angles), net.op("Cos", angles), axis=2)
