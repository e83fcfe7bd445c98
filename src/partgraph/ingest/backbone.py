"""Patch tokens and salience, from DINOv2 or without any network."""

from functools import cache, lru_cache
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import softmax

from partgraph.ingest.weights import PRETRAINED, network_path
from partgraph.scene import Array, Patches, unit

PATCH = 14  # pixels a side, fixed by the network
TRAINED_GRID = 37  # patches a side of its position embeddings
HEAD_WIDTH = 64
PATCHES = 768  # a photo; outlines gain little from more, and time grows faster than the count
BINDING_TEMPERATURE = 1.25  # Softer attention reaches from one end of an object to the other.
BINDING_WIDTH = 96  # random projections
MEAN, DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)  # ImageNet's


class Backbone(Protocol):
    def __call__(self, pixels: Array, count: int = PATCHES) -> Patches: ...


def load_backbone(name: str, weights: Path | None, threads: int = 1, lazy: bool = False) -> Backbone:
    """A `lazy` one fetches and loads nothing until it is used, which suits a caller that only sends it to workers."""
    if name == "none":
        return plain_patches
    backbone = Dinov2(name, weights, threads)
    if not lazy:
        backbone.session()
    return backbone


def fitted(shape: tuple[int, ...], cells: int) -> tuple[int, int]:
    """The width and height of a grid with about `cells` cells and the proportions of an array's shape."""
    columns = int(np.clip(round((cells * shape[1] / shape[0]) ** 0.5), 1, cells))
    return columns, max(1, round(cells / columns))


class Dinov2:
    """The last layer's tokens; salience is the attention that the class token pays to each patch."""

    def __init__(self, name: str, weights: Path | None, threads: int) -> None:
        self._name, self._weights, self._threads, self._lock = name, weights, threads, Lock()
        self._loaded: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _resident, (self._name, self._weights)

    def session(self) -> Any:
        with self._lock:
            if self._loaded is None:
                import onnxruntime

                options = onnxruntime.SessionOptions()
                options.intra_op_num_threads = self._threads
                options.enable_mem_pattern = False  # It would plan, and keep, a buffer for every shape of photo.
                network = network_path(self._name, self._weights)
                self._loaded = onnxruntime.InferenceSession(network, options, providers=["CPUExecutionProvider"])
            return self._loaded

    def __call__(self, pixels: Array, count: int = PATCHES) -> Patches:
        columns, rows = fitted(pixels.shape, count)
        resized = Image.fromarray(pixels).resize((columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC)
        cut = np.asarray(resized).reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = (cut.reshape(1, rows * columns, -1) - MEAN.repeat(PATCH**2)) / DEVIATION.repeat(PATCH**2)
        inputs = {"patches": patches, "blend": np.kron(_resampler(rows), _resampler(columns))}
        tokens, queries, keys = (output[0] for output in self.session().run(None, inputs))
        queries, keys = (x.reshape(len(x), -1, HEAD_WIDTH).swapaxes(0, 1) / HEAD_WIDTH**0.25 for x in (queries, keys))
        salience = softmax(queries[:, :1] @ keys.mT, axis=2).mean(axis=0) * rows * columns
        grid, heads = (rows, columns, -1), PRETRAINED[self._name].binding_heads
        bound = binding(queries[heads, 1:], keys[heads])
        return Patches(unit(tokens).reshape(grid), salience.reshape(grid[:2]), bound.reshape(grid))


@cache
def _resident(name: str, weights: Path | None) -> Dinov2:
    """The network travels by name, and a worker loads it once."""
    return Dinov2(name, weights, threads=1)


def binding(queries: Array, keys: Array) -> Array:
    """Vectors whose distances are the Hellinger distances between what two patches attend to, nearly."""
    logits = queries / (2 * BINDING_TEMPERATURE) @ keys.mT  # halved, for the roots
    logits -= logits.max(axis=2, keepdims=True)
    roots = np.exp(np.maximum(logits, -20, out=logits), out=logits)
    return (roots @ _directions(*keys.shape[:2]) / np.sqrt(np.vecdot(roots, roots))[..., None]).sum(axis=0)


@lru_cache(32)
def _directions(heads: int, patches: int) -> Array:
    shape = heads, patches, BINDING_WIDTH
    return np.random.default_rng(0).standard_normal(shape, np.float32) / (shape[0] * BINDING_WIDTH) ** 0.5


@cache
def _resampler(size: int) -> Array:
    """The matrix of bicubic, antialiased resampling from the trained grid to `size`."""
    identity = Image.fromarray(np.eye(TRAINED_GRID, dtype=np.float32))
    return np.asarray(identity.resize((TRAINED_GRID, size), Image.Resampling.BICUBIC))


def plain_patches(pixels: Array, count: int = PATCHES) -> Patches:
    """No tokens; a patch stands out as far as its colour differs from the colours along the photo's edge."""
    colour = np.asarray(Image.fromarray(pixels).resize(fitted(pixels.shape, count), Image.Resampling.BOX), np.float32)
    frame = colour[~ndimage.binary_erosion(np.ones(colour.shape[:2], bool))]
    distance = np.quantile(np.linalg.norm(colour[:, :, None] - frame, axis=3), 0.1, axis=2) + 1
    nothing = np.zeros((*distance.shape, 0), np.float32)
    return Patches(nothing, (distance / distance.mean()).astype(np.float32), nothing)
