"""From a figure to the outlines that single objects in it might have.

The figure's leaves are merged by their binding into a tree, of which every large node is a proposal. Its odds of
being one whole object come from the photo alone; matching a part graph to it then has the last word.
"""

from dataclasses import dataclass

import higra
import numpy as np
from scipy.spatial import KDTree

from partgraph.ingest.segmentation_tree import keeping
from partgraph.learning.outline import pieces
from partgraph.scene import Array, Leaves, Scene

SMALLEST_OBJECT = 0.002  # of the photo; about one and a half patches
FRAGMENT_GAP = 18.0  # working pixels; a smaller piece this near an object may be its hoof or its mirror
COLOUR_SCALE = 250  # CIELAB units that count as much as a unit of distance between bindings
BOUND = 0.3  # the variance of the binding within one object, against its mean square
INSEPARABLE = 0.2  # The halves of a node with less than this are not proposed.
ELONGATED = 0.27  # the moment of inertia of an object with legs or wings, over its squared area
EDGE_GRADIENT = 5.0  # CIELAB units a pixel, at which a border is as likely to part two objects as not
AMPLE = 0.03  # of the photo; from this size on, an outline is no surer for being larger

# Log-odds of being one whole object, for a unit of each measure.
ODDS = {"unbound": -13.0, "joined": -2.3, "seam": -0.6, "straggling": -2.5, "small": -1.0, "share": 3.5}


@dataclass(frozen=True)
class Proposals:
    members: Array  # (proposals, leaves) bool; two are nested or apart
    measures: dict[str, Array]  # (proposals,) for each key of ODDS

    @property
    def odds(self) -> Array:
        return np.sum([weight * self.measures[name] for name, weight in ODDS.items()], axis=0)


def propose(scene: Scene, figure: Array) -> Proposals:
    """Without a binding, the proposals are the figure's connected pieces."""
    leaves, smallest = scene.leaves, SMALLEST_OBJECT * scene.leaves.area.sum()
    connected = np.array(pieces(leaves, figure), bool).reshape(-1, len(leaves))
    members = connected[connected @ leaves.area >= smallest]
    variance = np.zeros(len(members))
    if len(members) and scene.patches.binding.shape[2]:
        near = KDTree(leaves.centre[members.any(axis=0)]).query(leaves.centre, distance_upper_bound=FRAGMENT_GAP)[0]
        figure = connected[connected @ np.isfinite(near)].any(axis=0)
        members, variance = _bound_together(scene, figure, smallest)
    return Proposals(members, _measures(leaves, figure, members) | {"unbound": np.maximum(variance - BOUND, 0)})


def disjoint(members: Array, odds: Array) -> list[int]:
    """The likeliest proposal, then the likeliest of those that do not overlap it, and so on."""
    chosen, taken = [], np.zeros(members.shape[1], bool)
    for index in np.argsort(-odds, kind="stable").tolist():
        if not (taken & members[index]).any():
            chosen.append(index)
            taken |= members[index]
    return chosen


def _bound_together(scene: Scene, figure: Array, smallest: float) -> tuple[Array, Array]:
    """The large nodes of Ward's tree over a figure's leaves, and the relative variance of the binding in each."""
    leaves, binding = scene.leaves, scene.patches.binding
    if figure.sum() == 1:
        return figure[None], np.zeros(1)
    # Leaves are neighbours where their Voronoi cells touch, so that a fence or a rider does not part an object.
    ends = np.sort(KDTree(leaves.centre[figure]).query(leaves.centre)[1][leaves.edges], axis=1)
    area = leaves.area[figure]
    graph = higra.UndirectedGraph(len(area))
    graph.add_edges(*np.divmod(np.unique(ends[ends[:, 0] < ends[:, 1]] @ [len(area), 1]), len(area)))
    bound = (scene.spread[figure] @ binding.reshape(-1, binding.shape[2])).astype(float)
    features = np.column_stack([bound, leaves.colour[figure] / COLOUR_SCALE])
    tree, _ = higra.binary_partition_tree_ward_linkage(graph, features, area, altitude_correction="none")
    columns = np.column_stack([np.ones(len(area)), (bound**2).sum(axis=1), bound]) * area[:, None]
    sums, parent = higra.accumulate_sequential(tree, columns, higra.Accumulators.sum), tree.parents()
    size, squares, totals = sums[:, 0], sums[:, 1], sums[:, 2:]
    variance = 1 - (totals**2).sum(axis=1) / (size * squares)
    keep = (size >= smallest) & (variance[parent] > INSEPARABLE)
    keep[-1] = True
    members = np.zeros((keep.sum(), len(leaves)), bool)
    members[:, figure] = keeping(parent, np.arange(len(area)), keep).members
    return members, variance[keep]


def _measures(leaves: Leaves, figure: Array, members: Array) -> dict[str, Array]:
    area, y, x, yy, _, xx = (members @ leaves.moments).T
    outline = members[:, leaves.edges[:, 0]] != members[:, leaves.edges[:, 1]]
    inner = leaves.border * figure[leaves.edges].all(axis=1)
    return {
        "joined": outline @ inner / (outline @ leaves.border + 1),  # the share of its outline that other figure has
        "seam": outline @ (inner / (1 + (leaves.gradient / EDGE_GRADIENT) ** 2)) / np.sqrt(area),  # with no edge there
        "straggling": np.log(np.maximum((yy + xx - (y**2 + x**2) / area) / area**2 / ELONGATED, 1)),
        "share": area / (leaves.area @ figure),
        "small": np.log(np.maximum(AMPLE * leaves.area.sum() / area, 1)),
    }
