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
    cosine, sine = np.cos(np.radians(scene.angle)), np.sin(np.radians(scene.angle))
    area, centre = leaves.area[own], leaves.centre[own] @ [[cosine, sine], [-sine, cosine]]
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
    return Cells(share.astype(np.float32), offsets.astype(np.float32), tokens, np.column_stack(edges)), cell


def packed(cells: Cells) -> Cells:
    """Return the cells in the small form in which evidence and models keep them."""
    tokens = np.round(cells.tokens / TOKEN_STEP).clip(-127, 127).astype(np.int8)
    return replace(cells, tokens=tokens, edges=cells.edges.astype(np.int16))


def unpacked(cells: Cells) -> Cells:
    """Return packed cells in the form in which they are matched."""
    return replace(cells, tokens=cells.tokens * np.float32(TOKEN_STEP))
