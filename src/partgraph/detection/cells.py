"""An object's leaves, joined into cells, so that objects of any size are matched at one level of detail."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from partgraph.data.category import Cells
from partgraph.data.scene import Array, Scene

CELLS = 64  # squares that an object's area is divided into; five for each part
TOKEN_STEP = 1 / 256  # Kept cells have their tokens as multiples of it, which fit in a byte.


def cells_of(scene: Scene, inside: Array) -> tuple[Cells, Array]:
    """Return the cells of a set of leaves, and the cell of each of those leaves."""
    leaves, own = scene.leaves, np.flatnonzero(inside)
    area, centre = leaves.area[own], _upright(scene)[own]
    square = ((centre - centre.min(axis=0)) / np.sqrt(area.sum() / CELLS)).astype(int)
    cell = np.unique(square @ [square[:, 1].max() + 1, 1], return_inverse=True)[1]
    held = np.bincount(cell, area)
    share, weights = held / held.sum(), area / held[cell]
    offsets = np.column_stack([np.bincount(cell, weights * axis) for axis in centre.T]) - area @ centre / area.sum()
    offsets /= np.sqrt(share @ (offsets**2).sum(axis=1) + 1e-9)
    mean = sparse.csr_array((weights.astype(np.float32), (cell, own)), (len(held), len(leaves)))
    ends = cell[(np.cumsum(inside) - 1)[leaves.edges[inside[leaves.edges[:, 0]] & inside[leaves.edges[:, 1]]]]]
    edges = np.divmod(np.unique(np.sort(ends[ends[:, 0] != ends[:, 1]]) @ [len(held), 1]), len(held))
    tokens = mean @ scene.spread @ scene.patches.flat
    size = np.outer(share * scene.patches_in(inside), [1 / scene.density, 1]).astype(np.float32)
    return Cells(share.astype(np.float32), offsets.astype(np.float32), tokens, np.column_stack(edges), size), cell


def rounded(tokens: Array) -> Array:
    """Return tokens as multiples of TOKEN_STEP."""
    return np.round(tokens / TOKEN_STEP).clip(-127, 127).astype(np.int8)


def places_in(scene: Scene, inside: Array) -> Array:
    """Return (leaves, 2) y and x from the centroid of the leaves `inside`, in units of their radius of gyration."""
    area, centre = scene.leaves.area * inside, _upright(scene)
    offsets = centre - area @ centre / area.sum()
    return offsets / np.sqrt(area @ (offsets**2).sum(axis=1) / area.sum() + 1)


def _upright(scene: Scene) -> Array:
    cosine, sine = np.cos(np.radians(scene.angle)), np.sin(np.radians(scene.angle))
    return scene.leaves.centre @ [[cosine, sine], [-sine, cosine]]


def packed(cells: Cells) -> Cells:
    """Return the cells in the small form in which evidence and models keep them."""
    return replace(cells, tokens=rounded(cells.tokens), edges=cells.edges.astype(np.int16))


def unpacked(cells: Cells) -> Cells:
    """Return packed cells in the form in which they are matched."""
    return replace(cells, tokens=cells.tokens * np.float32(TOKEN_STEP))
