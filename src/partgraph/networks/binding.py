"""The binding: vectors that lie close together within one object, and apart between two, whatever their kind.

The backbone's middle layers know which patches belong together. A small probe reads that out, for each quarter of a
patch. `fitting/binding.py` fits it on heaps of cut-out objects.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from partgraph.data.scene import Array

LAYERS = (7, 8, 9, 10)  # The probe reads what goes into these blocks.
QUARTERS = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]], np.float32) / 4  # from a patch's centre, in patches
PROBES = Path(__file__).parent / "probes"


@cache
def load_probe(backbone: str) -> dict[str, Array]:
    return {name: array.astype(np.float32) for name, array in load_file(PROBES / f"{backbone}.safetensors").items()}


def probed(probe: Mapping[str, Array], middle: Array, places: Array) -> Array:
    """(..., patches, 4, width), from the patches' middle layers and their rows and columns."""
    linear = (middle @ probe["linear"])[..., None, :] + (places[..., None, :] + QUARTERS) @ probe["place"]
    hidden = middle @ probe["hidden"] + probe["bias"]
    return linear + ((hidden * (hidden > 0)) @ probe["out"]).reshape(linear.shape)


def binding(backbone: str, middle: Array) -> Array:
    """(2 rows, 2 columns, width) from (rows, columns, any width). Only distances matter, so its mean is 0."""
    rows, columns, _ = middle.shape
    places = np.indices((rows, columns), np.float32).reshape(2, -1).T
    bound = probed(load_probe(backbone), middle.reshape(len(places), -1), places).reshape(rows, columns, 2, 2, -1)
    return (bound - bound.mean(axis=(0, 1, 2, 3))).swapaxes(1, 2).reshape(2 * rows, 2 * columns, -1)
