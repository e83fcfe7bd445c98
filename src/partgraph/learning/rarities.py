"""Ordering the photos that no category explains, so that a rare object's few photos meet in one batch."""

import numpy as np

from partgraph.data.scene import Array, Scene, unit

GROUP = 12  # photos that are taken together, for being like the first of them
NEIGHBOUR = 4  # A photo's nearest but so many says how well it recurs.
MOST = 4096  # photos that are compared, which takes 70 MB; any others follow in the order given


def gist(scene: Scene) -> Array:
    """Return one unit vector for what stands out in a photo."""
    return unit(scene.patches.salience.ravel() ** 2 @ scene.patches.flat).astype(np.float16)


def recurring_first(gists: Array) -> list[int]:
    """Return the places of photos in groups of like ones, from the group that is most alike."""
    own = gists[:MOST].astype(np.float32)
    alike, free, order = own @ own.T, np.ones(len(own), bool), list[int]()
    recurrence = np.sort(alike)[:, -min(NEIGHBOUR + 1, len(own))] if len(own) else np.zeros(0)
    for first in np.argsort(-recurrence, kind="stable"):
        if free[first]:
            left = np.flatnonzero(free)
            group = left[np.argsort(-alike[first, left], kind="stable")[:GROUP]]
            order, free[group] = order + group.tolist(), False
    return order + np.flatnonzero(free).tolist() + list(range(len(own), len(gists)))
