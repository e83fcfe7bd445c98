"""Random graphs to match."""

import numpy as np

from partgraph.matching.regions import weighted_edges
from partgraph.matching.replicator import Edges


def random_edges(rng, nodes):
    """A random tree, with neighbour edges of random strength among most siblings."""
    parent = np.array([-1] + [rng.integers(max(1, node // 2)) for node in range(1, nodes)])
    linked = np.triu((parent == parent[:, None]) & (rng.random((nodes, nodes)) < 0.8), 1)
    linked |= linked.T
    return weighted_edges(parent == np.arange(nodes)[:, None], linked, linked * rng.random((nodes, nodes)))


def planted(rng, nodes=40, outliers=15, noise=0.25):
    """A graph, and a shuffled copy with noisy attributes and further nodes."""
    whole, looks = random_edges(rng, nodes + outliers), rng.random((nodes + outliers, 6))
    order = rng.permutation(nodes + outliers)
    left = Edges(whole.contains[:nodes, :nodes], whole.neighbours[:nodes, :nodes], whole.strength[:nodes, :nodes])
    jittered = np.clip(whole.strength + rng.normal(0, 0.1, whole.strength.shape), 0, 1)
    right = Edges(*(matrix[np.ix_(order, order)] for matrix in (whole.contains, whole.neighbours, jittered)))
    seen = looks[order] + rng.normal(0, noise, looks.shape)
    return np.exp(-((looks[:nodes, None] - seen) ** 2).sum(axis=2) / 2), left, right, order
