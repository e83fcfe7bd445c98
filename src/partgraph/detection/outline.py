"""Settling an outline on the fine leaves, with a graph cut.

Patch tokens bleed about a patch past an object, so the leaves near its edge are also asked whether their colour
is that of the figure or of the ground nearby.
"""

from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import breadth_first_order, connected_components, maximum_flow
from scipy.spatial import KDTree
from scipy.special import expit

from partgraph.data.scene import Array, Leaves

BELIEF_WEIGHT = 6.0  # log-odds for the whole range of belief, from 0 to 1
COLOUR_WEIGHT = 1.0
MOST_COLOUR_ODDS = 3.0  # log-odds
COLOUR_ROUNDS = 2  # More rounds drift away from what the tokens say.
NEARBY = 18.0  # working pixels; the deviation of the window that local colours are taken from
COLOUR_TOLERANCE = np.array([8, 5, 5], np.float32)  # CIELAB; lightness varies most within one surface
BORDER_COST = 22.0  # for each pixel of outline through a flat area, in log-odds times pixels
EDGE_GRADIENT = 3.0  # CIELAB units a pixel, at which that cost is halved
CAPACITY_STEPS = 16  # SciPy's maximum flow takes integers.


class Outliner:
    """Turns beliefs about one photo's leaves into outlines."""

    def __init__(self, leaves: Leaves) -> None:
        self.leaves = leaves

    @cached_property
    def _kernels(self) -> list[sparse.coo_array]:
        """For each pair of leaves, once: how near they are, and how near and alike in colour."""
        centre, colour = self.leaves.centre.astype(np.float32), self.leaves.colour / COLOUR_TOLERANCE
        here, there = KDTree(centre).query_pairs(2 * NEARBY, output_type="ndarray").astype(np.int32).T
        near = np.exp(-_squared_gap(centre, here, there) / (2 * NEARBY**2))
        alike = near / (1 + _squared_gap(colour, here, there)) ** 2
        return [sparse.coo_array((weights, (here, there)), (len(centre),) * 2) for weights in (near, alike)]

    def __call__(self, belief: Array) -> Array:
        """The leaves of the figure, given each leaf's belief: about 1 on the figure, and 0 on the ground."""
        leaves = self.leaves
        if belief.max() < 0.5:
            return np.zeros(len(leaves), bool)
        odds = prior = BELIEF_WEIGHT * (np.clip(belief, -0.1, 1.1) - 0.5)
        for _ in range(COLOUR_ROUNDS):
            mass = (expit(np.outer(odds, [2, -2])) * leaves.area[:, None]).astype(np.float32)
            near, alike = (kernel @ mass + kernel.T @ mass for kernel in self._kernels)
            slack = 0.002 * (near.sum(axis=1, keepdims=True) + 1)  # so that a side that is absent nearby says little
            colour = np.log((alike + slack) / (near + 10 * slack)) @ [1, -1]
            odds = prior + COLOUR_WEIGHT * np.clip(colour, -MOST_COLOUR_ODDS, MOST_COLOUR_ODDS)
        cost = BORDER_COST * leaves.border * (0.05 + 1 / (1 + (leaves.gradient / EDGE_GRADIENT) ** 2))
        return minimum_cut(odds * leaves.area, leaves.edges, cost)


def _squared_gap(values: Array, here: Array, there: Array) -> Array:
    return np.sum([(column[here] - column[there]) ** 2 for column in np.ascontiguousarray(values.T)], axis=0)


def minimum_cut(gain: Array, edges: Array, cost: Array) -> Array:
    """The set of nodes with the highest total gain, less the cost of the edges that leave it."""
    source, sink, nodes = len(gain), len(gain) + 1, np.arange(len(gain))
    tails = np.concatenate([edges[:, 0], edges[:, 1], np.where(gain > 0, source, nodes)])
    heads = np.concatenate([edges[:, 1], edges[:, 0], np.where(gain > 0, nodes, sink)])
    capacity = np.round(np.concatenate([cost, cost, np.abs(gain)]) * CAPACITY_STEPS).astype(np.int32)
    network = sparse.csr_array((capacity, (tails.astype(np.int32), heads.astype(np.int32))), (sink + 1, sink + 1))
    residual = network - maximum_flow(network, source, sink).flow
    residual.eliminate_zeros()
    return np.isin(nodes, breadth_first_order(residual, source, return_predecessors=False))


def pieces(leaves: Leaves, inside: Array) -> list[Array]:
    """The connected pieces of a set of leaves, largest first."""
    here, there = leaves.edges[inside[leaves.edges].all(axis=1)].T
    _, piece = connected_components(sparse.coo_array((np.ones(len(here)), (here, there)), (len(leaves),) * 2), False)
    area = np.bincount(piece, leaves.area * inside)
    return [piece == number for number in np.argsort(-area, kind="stable")[: np.count_nonzero(area)]]
