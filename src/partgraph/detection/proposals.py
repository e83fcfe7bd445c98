"""From a figure to the outlines that single objects in it might have: the large nodes of its object tree."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from partgraph.data.scene import Array, Leaves, Scene
from partgraph.detection.object_tree import ObjectTree, object_tree, seams
from partgraph.detection.odds import UNMEASURED, USUAL_AGREEMENT, weighed, with_parts
from partgraph.detection.outline import pieces

SMALLEST_OBJECT = 0.002  # of the photo; about one and a half patches
FRAGMENT_GAP = 18.0  # working pixels; a smaller piece this near an object may be its hoof or its mirror
AMPLE = 0.03  # of the photo; from this size on, an outline is no surer for being larger


@dataclass(frozen=True)
class Proposals:
    members: Array  # (proposals, leaves) bool; two are nested or apart, and the inner one comes first
    parent: Array  # (proposals,) the smallest other one that holds it, or the number of proposals
    measures: dict[str, Array]  # (proposals,) each, from the photo alone

    def judged(
        self, repetition: Array | float, coverage: Array | float, agreement: Array | float = USUAL_AGREEMENT
    ) -> Array:
        """(2, proposals) merit and log-odds."""
        if not self.measures:
            return np.full((2, len(self.members)), UNMEASURED)
        return weighed(with_parts(self.measures, repetition, coverage, agreement))


def propose(scene: Scene, figure: Array) -> Proposals:
    """Without a binding, the proposals are the figure's connected pieces, and nothing is held against them."""
    leaves, smallest = scene.leaves, SMALLEST_OBJECT * scene.leaves.area.sum()
    connected = np.array(pieces(leaves, figure), bool).reshape(-1, len(leaves))
    large = connected[connected @ leaves.area >= smallest]
    if not len(large) or not scene.patches.binding.shape[2]:
        return Proposals(large, np.full(len(large), len(large)), {})
    gap = KDTree(leaves.centre[large.any(axis=0)]).query(leaves.centre, distance_upper_bound=FRAGMENT_GAP)[0]
    connected = connected[connected @ np.isfinite(gap)]
    tree = object_tree(scene, connected)
    keep = tree.held.sum(axis=1) >= smallest
    parent = np.append((np.cumsum(keep) - 1)[tree.parent[keep][:-1]], keep.sum())
    return Proposals(tree.members[keep], parent, _shape(leaves, connected, tree.members[keep]) | _bond(tree, keep))


def _shape(leaves: Leaves, connected: Array, members: Array) -> dict[str, Array]:
    figure, within = connected.sum(axis=0) > 0, (members * leaves.area) @ connected.T
    area, inner = within.sum(axis=1), figure[leaves.edges].all(axis=1)
    outline = members[:, leaves.edges[:, 0]] != members[:, leaves.edges[:, 1]]
    length, seam = (outline @ np.array([leaves.border, seams(leaves) * inner], "f").T).T
    return {
        "prior": np.ones(len(members)),
        "share": area / (leaves.area @ figure),
        "breadth": np.sqrt(area / (leaves.area @ figure)),
        "small": np.log(np.maximum(AMPLE * leaves.area.sum() / area, 1)),
        "apart": 1 - within.max(axis=1) / area,  # the share that is not in its largest connected piece
        "ragged": np.log(np.maximum(length / np.sqrt(area), 1)),
        "seam": np.sqrt(seam / np.sqrt(area)),  # its border with other figure, as far as that follows no edge
    }


def _bond(tree: ObjectTree, keep: Array) -> dict[str, Array]:
    held = tree.held[keep]
    bound = held @ tree.together
    inner = (bound * held).sum(axis=1)
    return {
        "purity": inner / held.sum(axis=1) ** 2,  # the chance that two places in it are on one object
        "leak": 1 - inner / (bound @ tree.held[-1]),  # the share of what it is bound to that lies outside it
    }
