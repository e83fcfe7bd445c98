"""Counting a model's parts in a set of leaves: one object has each part, and in one place; two have two heads."""

import numpy as np

from partgraph.data.scene import Array, Scene, unit

FEWEST_PARTS = 2
USUAL_REPETITION, USUAL_COVERAGE = 0.25, 0.8  # of single objects, for a model that has no parts to count


def census(scene: Scene, parts: Array, areas: Array, members: Array) -> tuple[Array, Array]:
    """How the parts, given as descriptors and areas, are found in each set of leaves.

    Repetition is how far each part is strewn, against the whole set: 1 if every part is everywhere. Coverage is
    the Bhattacharyya coefficient between the shares that the parts take and those that they should.
    """
    if len(parts) < FEWEST_PARTS or not parts.shape[1]:
        return np.full(len(members), USUAL_REPETITION), np.full(len(members), USUAL_COVERAGE)
    votes = scene.spread @ (scene.patches.flat @ unit(parts - parts.mean(axis=0)).T)
    (repetition, coverage), nearest = np.zeros((2, len(members))), votes.argmax(axis=1)
    for index, inside in enumerate(members):
        shares = scene.leaves.area[inside] / (scene.leaves.area @ inside)
        coverage[index] = np.sqrt(np.bincount(nearest[inside], shares, len(parts)) * areas / areas.sum()).sum()
        # What all its leaves share, such as a colour or a breed, says nothing of which part each is.
        part = (votes[inside] - shares @ votes[inside]).argmax(axis=1)
        offsets = (scene.leaves.centre[inside] - shares @ scene.leaves.centre[inside]).T
        between = sum(np.bincount(part, shares * axis) ** 2 for axis in offsets) / (np.bincount(part, shares) + 1e-12)
        repetition[index] = 1 - between.sum() / ((offsets**2 @ shares).sum() + 1e-9)
    return repetition, coverage
