"""The match between an object and the parts of a category (Ahuja and Todorovic, section 5).

One photo's regions split what another's merge. So the object's cells are first merged into the connected regions that
look like one part, and replicator dynamics then pair those with the parts, one to one. A pair gains by its likeness and
its size, and two pairs gain if their regions lie as far apart as their parts do. A piece of an object leaves parts
unmatched; two objects leave regions unmatched; and parts in the wrong places are distorted.

Every candidate is matched in that way with a dozen cores, for its score. The outline that is reported is matched leaf
by leaf with the parts that users see, and that match alone says which of them it has.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partgraph.data.category import Cells
from partgraph.data.scene import Array, Leaves, unit
from partgraph.detection.cores import nearness
from partgraph.matching.regions import EDGE_WEIGHT
from partgraph.matching.replicator import Edges, match

CENTRING = 0.7  # of an object's mean token, which is taken from its tokens so that they tell parts and not kinds
ROUNDS = 4  # of k-means, from the parts' cores
FEWEST_PARTS = 8  # of a layout. A varied category establishes few, and with one part any outline would match.
STRANGE = 0.9  # the quantile of distance from which further parts start; the very farthest cells are noise
SECOND_BEST = 0.04  # the lead in nearness at which a region's other parts count 1 / e of its nearest
LEAST_ALIKE = 0.2  # Below this share, a region cannot be the part.
REACH = 1.5  # radii of gyration; two edges whose lengths differ by so much have no affinity
HEIGHT = 0.3  # what the parts' heights weigh in the distortion, against their distances; left and right do not count
ASTRAY, SPREADS = 1.0, 4  # Affinity falls to 1 / e at so many radii from a part's height, widened by its variance.
FAINTEST = 0.06  # of what a part's regions usually say for it; less is a speck, or a near tie with another part
CUT_OFF = 0.25  # what a region on the photo's edge counts, since a limb that is cut there looks like a limb's end


@dataclass(frozen=True)
class Layout:
    """A category's cores, as a complete graph."""

    prototypes: Array  # (parts, width) mean centred token
    descriptors: Array  # (parts, width) unit vectors
    shares: Array  # (parts,) of an object
    heights: Array  # (parts,) below the centroid, in radii of gyration
    distances: Array  # (parts, parts) between their centres, in the same unit


@dataclass(frozen=True)
class Fit:
    """An object's cells, matched with a layout."""

    parts: Array  # (pairs,) places in the layout
    members: Array  # (pairs, cells) bool: each part's region
    likeness: Array  # (pairs,) the cosine of the region and the part
    coverage: float  # 1 if every part is there, in one piece and at its usual size; a Bhattacharyya coefficient
    distortion: float  # the mean squared difference from the usual distances and heights


@dataclass(frozen=True)
class Outlook:
    """What is usual for the parts that a category reports."""

    shares: Array  # (parts,) of an object
    heights: Array  # (parts, 2) the mean and the variance of their heights, as in a layout
    neighbours: Array  # (parts, parts) mean strength, or 0


def match_parts(outlook: Outlook, leaves: Leaves, inside: Array, votes: Array, heights: Array) -> Array:
    """Return the parts that an outline has, ascending, given the votes and the height of each leaf `inside`.

    A region speaks for a part by its area, by how far the part leads its votes, and by lying where the part belongs. A
    part whose regions say too little together is not matched. If none is, the commonest vote counts.
    """
    inner, nearest = inside[leaves.edges].all(axis=1), votes.argmax(axis=1)
    edges, area = (np.cumsum(inside) - 1)[leaves.edges[inner]], leaves.area[inside] / (leaves.area @ inside)
    members, lead = _regions(nearest, edges), np.ptp(np.sort(votes)[:, -2:], axis=1) + 1e-9
    usual, variance = outlook.heights.T[..., None]
    astray = (members @ (area * heights) / (members @ area) - usual) ** 2 / (ASTRAY**2 + SPREADS * variance)
    own = nearest[members.argmax(axis=1)] == np.c_[: len(outlook.shares)]
    said = own * np.exp(-astray) * (members @ (area * lead)) / (area @ lead) / outlook.shares[:, None]
    said *= np.where(members @ leaves.frame[inside], CUT_OFF, 1)
    affinity = said / said.max(axis=1, keepdims=True).clip(1e-9) * said.sum(axis=1, keepdims=True).clip(0, 1)
    borders = np.zeros((len(members),) * 2)
    np.add.at(borders, tuple(members.argmax(axis=0)[edges].T), leaves.border[inner])
    borders = (borders + borders.T) * (1 - np.eye(len(members)))
    graphs = _adjacent(outlook.neighbours), _adjacent(borders / borders.sum(axis=1, keepdims=True).clip(1))
    found = match(affinity, *graphs, FAINTEST, restarts=False).left
    commonest = np.bincount(nearest, area).argmax(keepdims=True)
    return np.sort(found) if len(found) else commonest[commonest < len(outlook.shares)]


def measure_layout(sample: Sequence[Cells], cores: Array) -> Layout:
    """Return the layout that the parts with these cores have in a sample of occurrences."""
    plain, area = np.concatenate([one.tokens for one in sample]), np.concatenate([one.area for one in sample])
    tokens, slight = np.concatenate([_centred(one) for one in sample]), np.float32(1e-6)
    prototypes = (cores - CENTRING * (area @ plain) / len(sample)).astype(np.float32)
    while len(prototypes) < FEWEST_PARTS:  # The cell that is least like any part starts another.
        distances = (tokens**2).sum(axis=1) / 2 - nearness(tokens, prototypes).max(axis=1)
        prototypes = np.vstack([prototypes, tokens[np.argsort(distances)[round(STRANGE * (len(tokens) - 1))]]])
    for _ in range(ROUNDS):
        weights = (nearness(tokens, prototypes).argmax(axis=1) == np.c_[: len(prototypes)]) * area
        prototypes = (weights @ tokens + slight * prototypes) / (weights.sum(axis=1, keepdims=True) + slight)
    split = np.split(weights, np.cumsum([len(one.area) for one in sample[:-1]], dtype=int), axis=1)
    shares = np.array([own.sum(axis=1) for own in split]) + slight
    centres = np.array([own @ one.centre for own, one in zip(split, sample, strict=True)]) / shares[..., None]
    heights = np.average(centres[..., 0], axis=0, weights=shares)
    distances = np.average(_distances(centres), axis=0, weights=shares[:, :, None] * shares[:, None])
    return Layout(prototypes, unit(weights @ plain), shares.mean(axis=0), heights, distances)


def fit_layout(layout: Layout, cells: Cells) -> Fit:
    """Return the best match of an object's regions with the parts."""
    votes, count = nearness(_centred(cells), layout.prototypes), len(layout.shares)
    members = _regions(votes.argmax(axis=1), cells.edges)
    shares = members @ cells.area
    mean = members * cells.area / shares[:, None]
    votes, centres = (mean @ votes).T, mean @ cells.centre
    alike, distances = np.exp((votes - votes.max(axis=0)) / SECOND_BEST), _distances(centres)
    gain = alike * (alike > LEAST_ALIKE) * np.sqrt(np.outer(layout.shares, shares))
    graphs = _complete(count * layout.shares, layout.distances), _complete(count * shares, distances)
    found = match(count * gain, *graphs, restarts=False)
    parts, own = found.left, found.right
    weights = shares[own] / shares[own].sum()
    distortion = weights @ (distances[np.ix_(own, own)] - layout.distances[np.ix_(parts, parts)]) ** 2 @ weights
    distortion += HEIGHT * weights @ (centres[own, 0] - layout.heights[parts]) ** 2
    likeness = np.vecdot(unit(mean[own] @ cells.tokens), layout.descriptors[parts]).clip(0, 1)
    return Fit(parts, members[own], likeness, float(gain[parts, own].sum()), float(distortion))


def _centred(cells: Cells) -> Array:
    return cells.tokens - np.float32(CENTRING) * (cells.area @ cells.tokens)


def _distances(centres: Array) -> Array:
    return np.linalg.norm(centres[..., :, None, :] - centres[..., None, :, :], axis=-1)


def _regions(nearest: Array, edges: Array) -> Array:
    """(regions, cells): the connected pieces of each value. On so few cells this is faster than SciPy's search."""
    here, there = edges[nearest[edges[:, 0]] == nearest[edges[:, 1]]].T
    least = np.arange(len(nearest))
    while (least[here] != least[there]).any():
        np.minimum.at(least, here, least[there])
        np.minimum.at(least, there, least[here])
        least = least[least]
    return least == np.unique(least)[:, None]


def _adjacent(strength: Array) -> Edges:
    return Edges(np.zeros_like(strength), EDGE_WEIGHT * (strength > 0), strength)


def _complete(sizes: Array, distances: Array) -> Edges:
    """Neighbour edges between all nodes, which weigh most between large ones. A part's mean size is 1."""
    weights = np.sqrt(np.outer(sizes, sizes) / sizes.sum()) * (1 - np.eye(len(sizes)))
    return Edges(np.zeros_like(weights), weights, distances / REACH)
