import numpy as np
from PIL import Image
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from skimage import data

from partgraph.data.scene import unit
from partgraph.networks import weights
from partgraph.networks.backbone import load_backbone

SMALL = weights.PRETRAINED["dinov2-small"]


def reference_tokens(w, pixels):
    """The transformer in plain NumPy and float32."""

    def linear(x, name):
        return x @ w[f"{name}.weight"].reshape(len(w[f"{name}.bias"]), -1).T + w[f"{name}.bias"]

    def norm(x, name):
        x = (x - x.mean(1, keepdims=True)) / np.sqrt(x.var(1, keepdims=True) + 1e-6)
        return x * w[f"{name}.weight"] + w[f"{name}.bias"]

    rows, columns = len(pixels) // 14, pixels.shape[1] // 14
    image = ((pixels / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).astype("f").transpose(2, 0, 1)
    cut = [image[:, 14 * y : 14 * y + 14, 14 * x : 14 * x + 14].ravel() for y in range(rows) for x in range(columns)]
    positions = w["embeddings.position_embeddings"][0]
    planes = [
        Image.fromarray(plane.reshape(37, 37)).resize((columns, rows), Image.BICUBIC)
        for plane in positions[1:].T.copy()
    ]
    x = linear(np.array(cut), "embeddings.patch_embeddings.projection") + np.array(planes).reshape(384, -1).T
    x = np.vstack([w["embeddings.cls_token"][0] + positions[0], w["embeddings.register_tokens"][0], x])
    for block in (f"encoder.layer.{depth}" for depth in range(12)):
        q, k, v = (
            linear(norm(x, f"{block}.norm1"), f"{block}.attention.attention.{name}").reshape(-1, 6, 64).swapaxes(0, 1)
            for name in ("query", "key", "value")
        )
        y = (softmax(q @ k.swapaxes(1, 2) / 8, axis=2) @ v).swapaxes(0, 1).reshape(-1, 384)
        x = x + linear(y, f"{block}.attention.output.dense") * w[f"{block}.layer_scale1.lambda1"]
        y = linear(norm(x, f"{block}.norm2"), f"{block}.mlp.fc1")
        x = x + linear(y * (1 + erf(y / 2**0.5)) / 2, f"{block}.mlp.fc2") * w[f"{block}.layer_scale2.lambda1"]
    return norm(x, "layernorm")[5:]


def test_int8_tokens_agree_with_float32():
    pixels = np.asarray(Image.fromarray(data.chelsea()).resize((448, 336)))
    expected = reference_tokens(load_file(weights._download(SMALL)), pixels)
    assert (load_backbone("dinov2-small", None)(pixels).flat * unit(expected)).sum(axis=1).mean() > 0.985
