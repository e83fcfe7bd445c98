"""Object discovery as graph matching (Ahuja and Todorovic, section 4.1).

Each photo's hierarchy is matched with those of a few similar photos. A region recurs as far as it finds good
partners. Grass and sky recur too, but stand out nowhere: so every match is weighted by the salience of both its
regions, and only what both recurs and stands out is an occurrence.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse.csgraph import connected_components
from skimage.filters import threshold_otsu

from partgraph.data.scene import Array, Hierarchy, Scene, unit
from partgraph.matching.regions import RegionGraph, match_photos, region_graph
from partgraph.matching.replicator import Match

PARTNERS = 4  # Each photo is matched with this many, so the work is linear in photos.
LINKED = 0.25  # Two photos show the same thing if this share of what stands out in them matches,
LINKED_RELATIVE = 0.65  # and this share of what the closer partners of each reach.
FEWEST_PHOTOS = 3  # that show an object, for it to recur

Mapper = Callable[..., Iterable]  # `map`, or the like of an executor's


@dataclass(frozen=True)
class Sighting:
    """A photo, prepared for matching."""

    scene: Scene
    graph: RegionGraph
    members: Array  # (nodes, leaves) bool
    salience: Array  # (nodes,) in [0, 1]

    @property
    def signature(self) -> Array:
        """One vector for what stands out, by which partners are shortlisted."""
        looks = self.graph.descriptors if self.graph.descriptors.shape[1] else self.graph.properties - 0.5
        return unit((self.salience**2 * np.sqrt(self.graph.area)) @ looks)

    def on_leaves(self, values: Array) -> Array:
        """Average the nodes' values on each leaf, the small nodes counting most."""
        weights = self.graph.area**-0.5
        return (values * weights) @ self.members / (weights @ self.members)


def sighting(scene: Scene, hierarchy: Hierarchy) -> Sighting:
    graph, pieces = region_graph(hierarchy)
    members = pieces.astype(np.float32) @ hierarchy.tree.members > 0
    area = scene.leaves.area
    return Sighting(scene, graph, members, members @ (scene.salience * area) / (members @ area))


def discover(photos: Sequence[Sighting], known: int, mapper: Mapper = map) -> dict[int, Array]:
    """The photos that show the dominant recurring object, each with its nodes' recurrence in [0, 1].

    The last `known` photos are known to show the object: only what matches them is found, and they are left out.
    """
    pairs = shortlist(np.array([photo.signature for photo in photos]), known)
    graphs = [[photos[pair[side]].graph for pair in pairs] for side in (0, 1)]
    matches = dict(zip(pairs, mapper(match_photos, *graphs), strict=True))
    likeness = np.zeros((len(photos), len(photos)))
    for (one, other), found in matches.items():
        likeness[one, other] = likeness[other, one] = _likeness(photos[one], photos[other], found)
    best = np.sort(likeness, axis=1)[:, -2:].mean(axis=1)
    linked = likeness >= np.maximum(LINKED, LINKED_RELATIVE * np.maximum(best[:, None], best))

    recurrence = [np.zeros(len(photo.graph)) for photo in photos]
    for (one, other), found in matches.items():
        if linked[one, other]:
            votes = found.affinity * np.sqrt(photos[one].salience[found.left] * photos[other].salience[found.right])
            recurrence[one][found.left] += votes / linked[one].sum()
            recurrence[other][found.right] += votes / linked[other].sum()

    new = len(photos) - known
    _, group = connected_components(linked, directed=False)
    if known:
        chosen = np.isin(group, group[new:])
    else:
        figure = [linked[i].any() and not _is_backdrop(photo, recurrence[i]) for i, photo in enumerate(photos)]
        figures, sizes = np.bincount(group, figure), np.bincount(group)
        merit = np.bincount(group, best * figure) * (figures >= np.maximum(FEWEST_PHOTOS, sizes / 2))
        chosen = (group == merit.argmax()) & (merit.max() > 0)
    return {int(index): recurrence[index] for index in np.flatnonzero(chosen[:new])}


def shortlist(signatures: Array, known: int) -> list[tuple[int, int]]:
    """Pair each new photo with its nearest, and with the nearest of the `known` ones, which come last."""
    new = len(signatures) - known
    similarity = signatures[:new] @ signatures.T
    np.fill_diagonal(similarity, -np.inf)
    nearest = np.argsort(-similarity, axis=1, kind="stable")[:, : min(PARTNERS, len(signatures) - 1)]
    if known:
        nearest = np.column_stack([nearest, new + similarity[:, new:].argmax(axis=1)])
    return sorted({(min(one, int(other)), max(one, int(other))) for one in range(new) for other in nearest[one]})


def recurring_belief(photo: Sighting, recurrence: Array) -> Array:
    """(leaves,) about 1 on the subgraph that recurs, and 0 off it."""
    values, area = photo.on_leaves(recurrence), photo.scene.leaves.area
    if np.ptp(values) < 1e-6:
        return np.zeros(len(values))
    counts, bounds = np.histogram(values, 64, weights=area)
    threshold = threshold_otsu(hist=(counts, (bounds[1:] + bounds[:-1]) / 2))
    high, low = (np.average(values[side], weights=area[side]) for side in (values > threshold, values <= threshold))
    return 0.5 + (values - threshold) / (high - low)


def _likeness(one: Sighting, other: Sighting, found: Match) -> float:
    """How much of what stands out in two photos matches, and how well."""
    left, right = (photo.salience * np.sqrt(photo.graph.area) for photo in (one, other))
    return float(found.affinity @ np.sqrt(left[found.left] * right[found.right]) / np.sqrt(left.sum() * right.sum()))


def _is_backdrop(photo: Sighting, recurrence: Array) -> bool:
    inside = recurring_belief(photo, recurrence) > 0.5
    return not inside.any() or photo.scene.leaves.is_backdrop(inside)
