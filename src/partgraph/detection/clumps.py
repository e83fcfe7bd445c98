"""Dividing a clump of things that the mask network cannot follow, such as plants that touch, by normalised cuts."""

import numpy as np
from scipy.linalg import eigh
from scipy.spatial.distance import cdist

from partgraph.data.scene import Array, Scene, unit

REACH = 0.5  # of the root of an object's usual area: the deviation of the distance over which leaves are bound
TOLERANCE = 0.2  # the cosine that two leaves' tokens lose where their bond falls to 1 / e
WEAK = 0.11  # the normalised cut, from 0 to 2, under which a piece is two things
LEAST_SHARE = 0.25  # of the usual area, that each of them has


def divided(scene: Scene, piece: Array, filled: Array, usual: float) -> list[Array]:
    """Return a piece of figure, cut again and again where its leaves are weakly bound.

    `filled` is the share of each leaf that is figure, and `usual` an object's share of the photo.
    """
    own, area = np.flatnonzero(piece), usual * scene.leaves.labels.size / np.ptp(scene.window, axis=0).prod()
    tokens, centre = unit(scene.spread[own] @ scene.patches.flat), scene.leaves.centre[own]
    mass = (filled * scene.leaves.area)[own] / area + 1e-6
    bonds = np.exp((tokens @ tokens.T - 1) / TOLERANCE - cdist(centre, centre, "sqeuclidean") / (2 * REACH**2 * area))
    groups = _cut(bonds * mass * mass[:, None], mass, np.arange(len(own)))
    return [np.isin(np.arange(len(piece)), own[group]) for group in groups]


def _cut(bonds: Array, mass: Array, nodes: Array) -> list[Array]:
    """Shi and Malik's recursion: the best threshold on the second eigenvector of the normalised bonds."""
    if len(nodes) < 4 or mass[nodes].sum() < 2 * LEAST_SHARE:
        return [nodes]
    own = bonds[np.ix_(nodes, nodes)]
    root = np.sqrt(degree := own.sum(axis=1))
    second = eigh(own / root / root[:, None], subset_by_index=[len(nodes) - 2] * 2)[1][:, 0]
    order = np.argsort(second / root, kind="stable")
    volume, held = np.cumsum(degree[order])[:-1], np.cumsum(mass[nodes][order])[:-1]
    across = volume - own[np.ix_(order, order)].cumsum(axis=0).cumsum(axis=1).diagonal()[:-1]
    cost = across / volume + across / (degree.sum() - volume)
    cost[np.minimum(held, mass[nodes].sum() - held) < LEAST_SHARE] = np.inf
    if cost.min() > WEAK:
        return [nodes]
    return [group for half in np.split(nodes[order], [cost.argmin() + 1]) for group in _cut(bonds, mass, half)]
