"""From a belief about figure and ground to the outlines of single objects."""

import numpy as np
from scipy.spatial import KDTree

from partgraph.learning.outline import pieces
from partgraph.scene import Array, Scene, unit

SMALLEST_OBJECT = 0.002  # of the photo; about one and a half patches
FRAGMENT_GAP = 0.3  # A piece this near a larger one, against the square root of its area, may belong to it,
TWINS = 0.85  # unless their cosine is this high: two objects side by side look alike, two ends of one do not.


def objects(scene: Scene, figure: Array, whole: Array) -> list[Array]:
    """The leaves of each object in a figure, largest piece first.

    A fence or a rider cuts an object into pieces: a piece joins a larger one nearby if together they look more
    like the descriptor `whole`.
    """
    leaves = scene.leaves
    found: list[Array] = []
    for piece in pieces(leaves, figure):
        for index, larger in enumerate(found):
            gap = KDTree(leaves.centre[larger]).query(leaves.centre[piece])[0].min()
            if gap > FRAGMENT_GAP * np.sqrt(leaves.area @ larger):
                continue
            one, other, joined = unit(scene.pool(np.array([larger, piece, larger | piece])))
            if one @ other < TWINS and joined @ whole > one @ whole:
                found[index] = larger | piece
                break
        else:
            if leaves.area @ piece >= SMALLEST_OBJECT * leaves.area.sum():
                found.append(piece)
    return found
