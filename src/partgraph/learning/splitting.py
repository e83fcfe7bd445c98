"""The split of a data set. Each photo has a lot from 0 to 1 for good, which its near-duplicates share."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import sparse
from scipy.fft import dctn
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array, unit

SIDE = 32  # pixels of the thumbnail that is transformed
WAVES = 10  # of the cosine transform that are kept each way; finer ones do not survive a crop
ZOOMS = (1, 0.9, 0.8)  # shares of the sides in the centre crops that are compared
NEAR = 0.8  # the cosine from which two photos are near-duplicates; a shift of 3% gives 0.9, and another scene under 0.7
BLOCK = 256  # photos that are compared with all others at a time


class Lot(NamedTuple):
    value: float
    fingerprint: Array  # (len(ZOOMS), WAVES ** 2) int8


def fingerprint(pixels: Array) -> Array:
    """A photo's coarse pattern of light and dark, which outlasts compression, scaling, exposure and a slight crop."""
    grey = Image.fromarray(pixels).convert("F")
    boxes = (np.outer([1 - zoom, 1 + zoom], grey.size).ravel() / 2 for zoom in ZOOMS)
    small = np.array([grey.resize((SIDE, SIDE), box=tuple(box)) for box in boxes])
    # Weighed by its frequency, each wave counts alike; otherwise all photos with a bright sky would be near.
    waves = dctn(small, axes=(1, 2), norm="ortho")[:, :WAVES, :WAVES] * np.hypot(*np.ogrid[:WAVES, :WAVES])
    return np.round(127 * unit(np.round(waves).reshape(len(ZOOMS), -1))).astype(np.int8)


def draw_lots(new: Mapping[str, Array], known: Mapping[str, Lot]) -> dict[str, Lot]:
    """By key, the lots of photos with these fingerprints.

    A group of near-duplicates takes the lot of the nearest known photo, if that is near too, and else one from a key.
    """
    keys, values = sorted(new), [lot.value for lot in known.values()]
    every = np.array([*(new[key] for key in keys), *(lot.fingerprint for lot in known.values())], np.float32) / 127
    pairs, nearest = [], []
    for start in range(0, len(keys), BLOCK):
        alike = _likeness(every[start : min(start + BLOCK, len(keys))], every)
        pairs.append(sparse.csr_array(alike[:, : len(keys)] >= NEAR))
        nearest += [(row.max(), values[row.argmax()]) if values else (0, 0) for row in alike[:, len(keys) :]]
    group = connected_components(sparse.vstack(pairs), directed=False)[1] if keys else []
    drawn: dict[int, tuple[float, float]] = {}
    for key, own, candidate in zip(keys, group, nearest, strict=True):
        drawn[own] = max(drawn.get(own, (NEAR, _from_key(key))), candidate, key=lambda pair: pair[0])
    return {key: Lot(drawn[own][1], new[key]) for key, own in zip(keys, group, strict=True)}


def _likeness(these: Array, those: Array) -> Array:
    """(these, those): the highest cosine of one whole photo with a crop of the other, or with its mirror image."""
    best = np.zeros((len(these), len(those)), np.float32)
    for own in these, these * np.tile((-1) ** np.arange(WAVES), WAVES).astype(np.float32):
        for mine, theirs in {pair for zoom in range(len(ZOOMS)) for pair in ((0, zoom), (zoom, 0))}:
            np.maximum(best, own[:, mine] @ those[:, theirs].T, out=best)
    return best


def _from_key(key: str) -> float:
    """From the key's end, since photos are sampled by its start."""
    return int(key[-8:], 16) / 16**8
