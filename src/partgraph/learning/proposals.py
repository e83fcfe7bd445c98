"""From a figure to the outlines that single objects in it might have.

Every large node of the figure's object tree is a proposal. Its odds of being one whole object come first from the
photo alone, and then from the parts that it shows: each of a model's parts should be there, and in one place.
The weights were fitted on the training photos of the benchmarks, and on generated heaps of their objects.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from partgraph.learning.object_tree import object_tree, seams
from partgraph.learning.outline import pieces
from partgraph.scene import Array, Leaves, Scene, unit

SMALLEST_OBJECT = 0.002  # of the photo; about one and a half patches
FRAGMENT_GAP = 18.0  # working pixels; a smaller piece this near an object may be its hoof or its mirror
LEAST_CLEFT = 0.12  # The halves of a node with a smaller cleft are not proposed.
AMPLE = 0.03  # of the photo; from this size on, an outline is no surer for being larger

# Log-odds of being one whole object, for a unit of each measure.
ODDS = {
    "prior": 3.6,
    "share": 5.5,
    "joined": -3.6,
    "seam": -0.5,
    "waist": 0.4,
    "ragged": -2.1,
    "small": -0.8,
    "apart": -4,
}
COVERAGE_ODDS = 6.2
REPETITION_ODDS = -29.0  # times the variance of the binding: a round or plain object repeats its parts, but is bound
FEWEST_PARTS = 2  # for a census
USUAL_REPETITION, USUAL_COVERAGE = 0.25, 0.8  # of single objects, for a model that has no parts to count


@dataclass(frozen=True)
class Proposals:
    members: Array  # (proposals, leaves) bool; two are nested or apart
    odds: Array  # (proposals,) from the photo alone
    variance: Array  # (proposals,) of the binding within each, against its mean square

    def odds_given(self, repetition: Array | float, coverage: Array | float) -> Array:
        return self.odds + REPETITION_ODDS * self.variance * repetition + COVERAGE_ODDS * coverage


def propose(scene: Scene, figure: Array) -> Proposals:
    """Without a binding, the proposals are the figure's connected pieces, and nothing is held against them."""
    leaves, binding, smallest = scene.leaves, scene.patches.binding, SMALLEST_OBJECT * scene.leaves.area.sum()
    connected = np.array(pieces(leaves, figure), bool).reshape(-1, len(leaves))
    large = connected[connected @ leaves.area >= smallest]
    if not len(large) or not binding.shape[2]:
        return Proposals(large, *np.zeros((2, len(large))))
    gap = KDTree(leaves.centre[large.any(axis=0)]).query(leaves.centre, distance_upper_bound=FRAGMENT_GAP)[0]
    connected = connected[connected @ np.isfinite(gap)]
    tree = object_tree(scene, connected)
    keep = (tree.members @ leaves.area >= smallest) & (tree.cleft[tree.parent] > LEAST_CLEFT)
    keep[-1] = True
    members, bound = tree.members[keep], scene.spread @ binding.reshape(-1, binding.shape[2])
    weights = members * leaves.area.astype(np.float32)
    variance = 1 - ((weights @ bound) ** 2).sum(axis=1) / weights.sum(axis=1) / (weights @ (bound**2).sum(axis=1))
    measures = _measures(leaves, connected, members) | {"prior": 1, "waist": np.log(tree.waist[keep])}
    return Proposals(members, np.asarray(sum(weight * measures[name] for name, weight in ODDS.items())), variance)


def census(scene: Scene, parts: Array, areas: Array, members: Array) -> tuple[Array, Array]:
    """How the parts, given as descriptors and areas, are found in each set of leaves.

    Repetition is how far each part is strewn, against the whole set: 1 if every part is everywhere. Coverage is
    the Bhattacharyya coefficient between the shares that the parts take and those that they should.
    """
    if len(parts) < FEWEST_PARTS or not parts.shape[1]:
        return np.full(len(members), USUAL_REPETITION), np.full(len(members), USUAL_COVERAGE)
    votes = scene.spread @ (scene.patches.flat @ unit(parts - parts.mean(axis=0)).T)
    repetition, coverage, nearest = *np.zeros((2, len(members))), votes.argmax(axis=1)
    for index, inside in enumerate(members):
        shares = scene.leaves.area[inside] / (scene.leaves.area @ inside)
        coverage[index] = np.sqrt(np.bincount(nearest[inside], shares, len(parts)) * areas / areas.sum()).sum()
        # What all its leaves share, such as a colour or a breed, says nothing of which part each is.
        part = (votes[inside] - shares @ votes[inside]).argmax(axis=1)
        offsets = (scene.leaves.centre[inside] - shares @ scene.leaves.centre[inside]).T
        between = sum(np.bincount(part, shares * axis) ** 2 for axis in offsets) / (np.bincount(part, shares) + 1e-12)
        repetition[index] = 1 - between.sum() / ((offsets**2 @ shares).sum() + 1e-9)
    return repetition, coverage


def disjoint(members: Array, odds: Array) -> list[int]:
    """The likeliest proposal, then the likeliest of those that do not overlap it, and so on."""
    chosen, taken = [], np.zeros(members.shape[1], bool)
    for index in np.argsort(-odds, kind="stable").tolist():
        if not (taken & members[index]).any():
            chosen.append(index)
            taken |= members[index]
    return chosen


def _measures(leaves: Leaves, connected: Array, members: Array) -> dict[str, Array]:
    figure, within = connected.sum(axis=0) > 0, (members * leaves.area) @ connected.T
    area, inner = within.sum(axis=1), figure[leaves.edges].all(axis=1)
    outline = members[:, leaves.edges[:, 0]] != members[:, leaves.edges[:, 1]]
    length, joined, seam = (outline @ np.array([leaves.border, leaves.border * inner, seams(leaves) * inner], "f").T).T
    return {
        "share": area / (leaves.area @ figure),
        "joined": joined / (length + 1),  # the share of its outline that it has in common with other figure
        "seam": np.sqrt(seam / np.sqrt(area)),  # and how much of that follows no edge
        "ragged": np.log(np.maximum(length / np.sqrt(area), 1)),
        "small": np.log(np.maximum(AMPLE * leaves.area.sum() / area, 1)),
        "apart": 1 - within.max(axis=1) / area,  # the share that is not in its largest connected piece
    }
