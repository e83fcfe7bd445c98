"""Undersegmentation, one of the paper's open ends: giving an exemplar the cuts that the others agree on."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from skimage.segmentation import watershed

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.decomposition import BENDING, SIZE_RATIO
from partgraph.abstraction.isomorphism import labels_under, members
from partgraph.abstraction.lowest_common import lowest_common_abstraction
from partgraph.abstraction.oversegmentation import nearest
from partgraph.data.exemplar import Partition
from partgraph.data.scene import Array
from partgraph.matching.shape import shape_distance, shape_of

WITNESSES = 3  # the exemplars of the model, nearest in silhouette, that a new one is compared with
UNLIKE = 0.5  # A silhouette this far from all of theirs is another view or another thing.
WHOLE_REGION = 0.85  # A region that lies this much on one side of a cut is not split.
PLAY = 5  # pixels by which a cut may move to follow a faint edge
FAINT_EDGE = 4  # the gradient, as stored, that is worth one pixel of that

Model = Sequence[tuple[RegionAdjacency, Partition]]  # the exemplars that reach an abstraction, and how


@dataclass(frozen=True)
class Fit:
    labels: Array  # the meta-region of each pixel of the exemplar, or -1
    found: int  # how many meta-regions it has by merges alone; the rest took splits
    distance: float  # of its silhouette from the nearest of the model's or, if larger, the mean of those meta-regions'


def painted(graph: RegionAdjacency, partition: Partition) -> Array:
    """Each pixel's meta-region, or -1 on the ground and in holes."""
    return np.where(graph.exemplar.void, -1, partition)[graph.exemplar.labels]


def fit(model: Model, graph: RegionAdjacency) -> Fit | None:
    """Lay a model on an exemplar: by merges as far as they have an abstraction in common, and then by splits."""
    distances = [shape_distance(known.shape(known.whole), graph.shape(graph.whole)) for known, _ in model]
    if min(distances) > UNLIKE:
        return None
    witnesses = [model[index] for index in np.argsort(distances, kind="stable")[:WITNESSES]]
    tried = []
    for known, partition in witnesses:
        tried.append((lowest_common_abstraction(known, partition, graph, graph.finest), known, partition))
        if max(tried[-1][0].one) == max(partition):
            break
    common, known, partition = max(tried, key=lambda attempt: max(attempt[0].one))
    apart = [
        shape_distance(known.shape(here), graph.shape(there))
        * (1 - BENDING * _jointed(known, here) * _jointed(graph, there))
        for here, there in zip(members(common.one), members(common.other), strict=True)
    ]
    distance = max(min(distances), float(np.mean(apart)))
    labels = np.full(graph.exemplar.labels.shape, -1)
    for here, there in zip(members(common.one), members(common.other), strict=True):
        inside, parts = there[graph.exemplar.labels], np.unique(np.array(partition)[here])
        labels[inside] = parts[0] if len(parts) == 1 else _split(graph, there, witnesses, parts)[inside]
    return Fit(np.where(graph.exemplar.void[graph.exemplar.labels], -1, labels), len(apart), distance)


def _jointed(graph: RegionAdjacency, regions: Array) -> float:
    """The share of their border with the rest of the exemplar that lies at the root of a limb."""
    return graph.along_neck(np.flatnonzero(graph.between(regions, graph.whole & ~regions)))


def _split(graph: RegionAdjacency, regions: Array, witnesses: Model, parts: Array) -> Array:
    """Divide a set of regions among the `parts` that it lacks the cuts between, where the witnesses have those cuts."""
    labels = graph.exemplar.labels
    inside = regions[labels]
    pixels, votes = np.argwhere(inside), np.zeros((len(parts), *labels.shape))
    for known, partition in witnesses:
        under = labels_under(graph, regions, pixels, known, np.isin(partition, parts))
        votes[:, inside] += np.array(partition)[under] == parts[:, None]
    expected = ndimage.gaussian_filter(votes, (0, 2, 2)).argmax(axis=0)
    expected = expected[nearest(inside)]
    # Flood from where the witnesses are sure, so that the cut follows an edge if there is even a faint one.
    cut = ndimage.maximum_filter(expected, 3) != ndimage.minimum_filter(expected, 3)
    away = ndimage.distance_transform_edt(~cut)
    deepest = np.array(ndimage.maximum(away * inside, expected, np.arange(len(parts))))
    seeds = (expected + 1) * (away >= np.minimum(PLAY, deepest[expected]))
    chosen = watershed(graph.exemplar.gradient / FAINT_EDGE - away, seeds * inside, mask=inside)
    chosen = np.where(chosen, chosen - 1, expected)
    shares = np.zeros((len(regions), len(parts)))
    np.add.at(shares, (labels[inside], chosen[inside]), 1)
    whole = shares.max(axis=1) >= WHOLE_REGION * shares.sum(axis=1)
    # It must not swallow a small part.
    whole &= shares.sum(axis=1) - shares.max(axis=1) < 0.2 * shares.sum(axis=0).min()
    chosen = np.where(whole[labels], shares.argmax(axis=1)[labels], chosen)
    # A lying cow has no place for a standing one's legs: a part that comes out misshapen goes to its neighbours.
    real = np.array([_is_like(inside & (chosen == index), graph, part, witnesses) for index, part in enumerate(parts)])
    real[np.bincount(chosen[inside]).argmax()] = True
    return parts[chosen[nearest(inside & real[chosen])]]


def _is_like(mask: Array, graph: RegionAdjacency, part: int, witnesses: Model) -> bool:
    share = np.count_nonzero(mask & ~graph.exemplar.void[graph.exemplar.labels]) / graph.area.sum()
    return any(
        1 / SIZE_RATIO < share / (known.share(regions := np.equal(partition, part)) + 1e-9) < SIZE_RATIO
        and shape_distance(shape_of(mask), known.shape(regions)) <= UNLIKE
        for known, partition in witnesses
    )
