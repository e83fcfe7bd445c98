"""From a belief about figure and ground to the outlines of single objects."""

import numpy as np
from scipy.spatial import KDTree

from partgraph.learning.outline import pieces
from partgraph.scene import Array, Scene, unit

SMALLEST_OBJECT = 0.002  # of the photo; about one and a half patches
FRAGMENT_GAP = 0.3  # A piece this near a larger one, against the square root of its area, may belong to it.
LESS_WHOLE = 0.85  # It does if its likeness to a whole object is below this share of the larger one's.


def objects(scene: Scene, figure: Array, whole: Array) -> list[Array]:
    """The leaves of each object in a figure, largest piece first.

    A fence or a rider cuts an object into pieces. A piece joins a larger one nearby if it is no whole object by
    itself, or if the two differ from the descriptor `whole` in opposite ways, as a front and a back do.
    """
    leaves = scene.leaves
    found: list[Array] = []
    for piece in pieces(leaves, figure):
        for index, larger in enumerate(found):
            gap = KDTree(leaves.centre[larger]).query(leaves.centre[piece])[0].min()
            if gap > FRAGMENT_GAP * np.sqrt(leaves.area @ larger):
                continue
            one, other = unit(scene.pool(np.array([larger, piece])))
            if other @ whole < LESS_WHOLE * (one @ whole) or one @ other < (one @ whole) * (other @ whole):
                found[index] = larger | piece
                break
        else:
            if leaves.area @ piece >= SMALLEST_OBJECT * leaves.area.sum():
                found.append(piece)
    return found
