"""Patch tokens and salience, from DINOv2 or without any network."""

from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import softmax

from partgraph.data.scene import Array, Patches, unit
from partgraph.networks.runtime import Network

PATCH = 14  # pixels a side, fixed by the network
TRAINED_GRID = 37  # patches a side of its position embeddings
HEAD_WIDTH = 64
PATCHES = 768  # a photo; outlines gain little from more, and time grows faster than the count
MEAN, DEVIATION = np.array([[123.675, 116.28, 103.53], [58.395, 57.12, 57.375]], np.float32)  # ImageNet's


class Backbone(Protocol):
    def __call__(self, pixels: Array, count: int = PATCHES) -> Patches: ...


def load_backbone(name: str, weights: Path | None, threads: int = 1, lazy: bool = False) -> Backbone:
    """A `lazy` one fetches and loads nothing until it is used, which suits a caller that only sends it to workers."""
    if name == "none":
        return plain_patches
    network = Network(name, weights, threads)
    if not lazy:
        network.load()
    return Dinov2(network)


def fitted(shape: tuple[int, ...], cells: int) -> tuple[int, int]:
    """The width and height of a grid with about `cells` cells and the proportions of an array's shape."""
    columns = int(np.clip(round((cells * shape[1] / shape[0]) ** 0.5), 1, cells))
    return columns, max(1, round(cells / columns))


class Dinov2:
    """The last layer's tokens; salience is the attention that the class token pays to each patch."""

    def __init__(self, network: Network) -> None:
        self._network = network

    def __call__(self, pixels: Array, count: int = PATCHES) -> Patches:
        columns, rows = fitted(pixels.shape, count)
        resized = Image.fromarray(pixels).resize((columns * PATCH, rows * PATCH), Image.Resampling.BICUBIC)
        cut = np.asarray(resized).reshape(rows, PATCH, columns, PATCH, 3).transpose(0, 2, 4, 1, 3)
        patches = (cut.reshape(1, rows * columns, -1) - MEAN.repeat(PATCH**2)) / DEVIATION.repeat(PATCH**2)
        outputs = self._network(patches=patches, down=_resampler(rows), across=_resampler(columns))
        tokens, query, keys = (output[0] for output in outputs)
        query, keys = (x.reshape(len(x), -1, HEAD_WIDTH).swapaxes(0, 1) / HEAD_WIDTH**0.25 for x in (query, keys))
        salience = softmax(query @ keys.mT, axis=2).mean(axis=0) * rows * columns
        return Patches(unit(tokens).reshape(rows, columns, -1), salience.reshape(rows, columns))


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
    return Patches(nothing, (distance / distance.mean()).astype(np.float32))
