"""The multiscale segmentation, in which regions strictly merge as contrast rises, and its reduction to a tree."""

import higra
import numpy as np

from partgraph.data.scene import Array, Leaves, Tree

FINEST_REGIONS = 80  # The tree has between this many regions and twice as many.
PERSISTENCE = 1.3  # A region stays if it lasts until the contrast is this many times that at which it formed.
PROJECTED_WIDTH = 48  # Random projections of tokens keep their distances well enough, at an eighth of the cost.
COLOUR_SCALE = 120  # CIELAB units that count as much as a unit of distance between tokens
PLAIN_WEIGHT = 0.25  # What a leaf with no salience weighs; salient things get more, and smaller, regions.
MOST_SALIENCE = 3  # so that an eye or a badge does not take the regions of a whole object


def segment(leaves: Leaves, tokens: Array, salience: Array) -> Tree:
    """Merge adjacent regions in order of their contrast, and keep the large ones that last.

    Contrast is Ward's: the squared difference between two regions' mean colour and token, weighted by their
    sizes. `tokens` (already projected) and `salience` have a row for each leaf.
    """
    graph = higra.UndirectedGraph(len(leaves))
    graph.add_edges(leaves.edges[:, 0], leaves.edges[:, 1])
    features = np.concatenate([tokens, leaves.colour / COLOUR_SCALE], axis=1).astype(float)
    weights = leaves.area * (PLAIN_WEIGHT + np.minimum(salience, MOST_SALIENCE))
    merges, contrast = higra.binary_partition_tree_ward_linkage(graph, features, weights, altitude_correction="max")
    parent = merges.parents()
    last = np.zeros(len(parent), bool)
    last[np.argsort(contrast, kind="stable")[1 - FINEST_REGIONS :]] = True
    last[: len(leaves)] = False
    keep = last[parent] & (~last | (contrast[parent] > PERSISTENCE * contrast))
    keep[-1] = True
    return keeping(parent, np.arange(len(leaves)), keep)


def project(tokens: Array) -> Array:
    """Tokens in PROJECTED_WIDTH fixed random directions, which roughly keeps their distances."""
    directions = np.random.default_rng(0).standard_normal((tokens.shape[1], PROJECTED_WIDTH), dtype=np.float32)
    return tokens @ directions / PROJECTED_WIDTH**0.5


def keeping(parent: Array, leaf_region: Array, keep: Array) -> Tree:
    """Drop the regions that are not kept, handing what they held to their nearest kept ancestor."""
    heir = np.where(keep, np.arange(len(parent)), parent)
    while not keep[heir].all():
        heir = heir[heir]
    number = (np.cumsum(keep) - 1)[heir]
    return Tree(number[parent[keep]], number[leaf_region])
