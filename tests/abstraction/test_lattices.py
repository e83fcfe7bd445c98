"""Algorithms 1 to 3, on graphs small enough to enumerate."""

from functools import cache
from itertools import combinations, permutations

import networkx as nx
import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.closure import _Builder, extend, is_closed
from partgraph.abstraction.decomposition import ALIKE, Comparison, Pair
from partgraph.abstraction.lowest_common import lowest_common_abstraction
from partgraph.abstraction.median import closure_graph, distance_sums, median
from partgraph.abstraction.oversegmentation import nearest, oversegment
from partgraph.abstraction.product_graph import Side, _product
from partgraph.abstraction.splitting import painted
from partgraph.data.exemplar import Closure, Exemplar
from partgraph.data.scene import Patches, unit


def adjacency(drawing):
    labels = np.kron([[int(digit) for digit in row] for row in drawing.split()], np.ones((48, 48), int))
    count, edges = labels.max() + 1, np.full(labels.shape, 255, np.uint8)
    box = np.array([0, 0, *labels.shape[::-1]])
    return RegionAdjacency(
        Exemplar(labels > 0, box, labels, np.arange(count) == 0, edges, np.zeros((count, 0)), np.zeros((count, 10)))
    )


def test_the_dual_graph_of_a_t_junction():
    graph = adjacency("12 33")
    inner = (graph.sides > 0).all(axis=1)
    lengths = {
        pair: graph.length[(np.sort(graph.sides) == pair).all(axis=1)].sum() for pair in [(1, 2), (1, 3), (2, 3)]
    }
    assert lengths == dict.fromkeys(lengths, 48)
    dual = nx.from_scipy_sparse_array(graph.dual[inner][:, inner])
    dual.remove_edges_from(nx.selfloop_edges(dual))
    assert sum(nx.triangles(dual).values()) == 3  # The three borders meet once.
    across = np.flatnonzero(inner & (graph.sides == 3).any(axis=1))
    assert [np.flatnonzero(piece).tolist() for piece in graph.cut(graph.whole, across)] == [[1, 2], [3]]
    assert graph.cut(graph.whole, across[1:]) is None


def test_the_product_graph_is_the_papers():
    one, other = adjacency("12").dual, adjacency("12 33").dual
    graphs = [nx.from_scipy_sparse_array(dual) for dual in (one, other)]
    expected = {frozenset(i * other.shape[0] + j for i, j in edge) for edge in nx.strong_product(*graphs).edges}
    product = _product(one, other, np.arange(one.shape[0] * other.shape[0]))
    assert set(map(frozenset, zip(product.row.tolist(), product.col.tolist(), strict=True))) == expected


def lattice(graph):
    """Every partition into connected sets, by merging neighbours in all possible orders."""
    labels = graph.exemplar.labels

    @cache
    def connected(regions):
        return ndimage.label(np.isin(labels, list(regions)))[1] == 1

    found, new = set(), {frozenset(frozenset([region]) for region in range(1, len(graph.area)))}
    while new:
        found |= new
        new = {node - {a, b} | {a | b} for node in new for a, b in combinations(node, 2) if connected(a | b)} - found
    return found


def tilings(seed):
    """A square of 3 by 3 cells, cut by straight lines into four or five rectangles."""
    rng, cells = np.random.default_rng(seed), np.ones((3, 3), int)
    while cells.max() < 4 + seed % 2:
        box = ndimage.find_objects(cells)[rng.integers(cells.max())]
        piece = cells[box] if rng.random() < 0.5 else cells[box].T
        if len(piece) > 1:
            piece[rng.integers(1, len(piece)) :] = cells.max() + 1
    return " ".join("".join(map(str, row)) for row in cells)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_lies_between_the_bounds_that_enumeration_gives(seed):
    """It is at least as fine as the finest identical partition, and is itself common to both lattices."""
    one, other = adjacency(tilings(seed)), adjacency(tilings(seed + 100))
    common = lowest_common_abstraction(one, one.finest, other, other.finest, backtracks=1000)
    assert common.exhaustive
    nodes = lattice(one), lattice(other)
    for partition, known in zip((common.one, common.other), nodes, strict=True):
        assert (
            frozenset(frozenset(np.flatnonzero(np.equal(partition, n)).tolist()) for n in range(max(partition) + 1))
            in known
        )

    def pixels(graph, node):
        return frozenset(np.isin(graph.exemplar.labels, list(regions)).tobytes() for regions in node)

    identical = {pixels(one, node) for node in nodes[0]} & {pixels(other, node) for node in nodes[1]}
    comparison = Comparison(
        Side(one, np.array(one.finest), one.whole), Side(other, np.array(other.finest), other.whole)
    )

    def isomorphic(a, b):
        pairs = [
            Pair(np.isin(range(len(one.area)), list(p)), np.isin(range(len(other.area)), list(q)))
            for p, q in zip(a, b, strict=True)
        ]
        return all(comparison.distance(pair) <= ALIKE for pair in pairs) and all(
            comparison.related_alike(*two) for two in combinations(pairs, 2)
        )

    size = max(common.one) + 1
    assert size >= max(map(len, identical))
    assert any(
        isomorphic(a, order)
        for a in nodes[0]
        for b in nodes[1]
        if len(a) == len(b) == size
        for order in permutations(b)
    )


def test_markings_that_differ_are_merged_away():
    one, other = adjacency("1111 2222 3344 3344"), adjacency("1111 1111 2244 3344")
    common = lowest_common_abstraction(one, one.finest, other, other.finest)
    assert common.one[1] == common.one[2] == common.other[1]
    assert (common.one[3], common.one[4]) == (common.other[2], common.other[4]) and common.other[2] == common.other[3]
    assert max(common.one) == 2


def test_figure_3_of_the_paper():
    graph = nx.DiGraph()
    graph.add_weighted_edges_from([(0, 4, 3), (1, 4, 1), (2, 4, 2), (4, 3, 2)], "merges")
    nx.set_node_attributes(graph, dict(enumerate([6, 4, 5, 1, 3])), "size")
    sums = distance_sums(graph, [0, 1, 2, 3])
    assert (sums[4], sums[3]) == (3 + 1 + 2 + 2, 5 + 3 + 4 + 0)
    assert median(graph, [0, 1, 2, 3]) == 4


def test_the_closure_of_figure_3s_exemplars():
    """Three exemplars of 6, 4 and 5 regions that share three, and a bare silhouette."""
    drawings = ["1155 2266 3344 3344", "1111 1111 2233 2244", "1111 1111 2345 2345"]
    graphs = [adjacency(drawing) for drawing in [*drawings, "1111 1111 1111 1111"]]
    closure = Closure()
    list(extend(closure, graphs, budget=1000))
    arcs = closure_graph(closure)
    sums, middle = distance_sums(arcs, closure.exemplars), median(arcs, closure.exemplars)
    assert is_closed(closure) and nx.is_directed_acyclic_graph(arcs)
    assert (closure.nodes[middle].size, sums[middle], sums[closure.exemplars[3]]) == (3, 8, 12)


@pytest.mark.parametrize("seed", [0, 10, 20])
def test_the_pairs_that_are_passed_over_give_no_better_median(seed):
    graphs, closure = [adjacency(tilings(seed + number)) for number in range(5)], Closure()
    list(extend(closure, graphs, budget=1000))
    assert is_closed(closure)
    found, compared = closure.nodes[median(closure_graph(closure), closure.exemplars)], len(closure.pairs)
    builder = _Builder(closure, graphs)
    while left := [pair for pair in combinations(range(len(closure.nodes)), 2) if pair not in closure.pairs]:
        builder.compare(*left[0])
    sums = distance_sums(closure_graph(closure), closure.exemplars)
    assert compared < len(closure.pairs)
    assert sums[closure.nodes.index(found)] == min(sums.values())


def animal(muzzle):
    """A beast of one colour, whose tokens tell its body, head, foreleg and hind leg; and those parts, from 0."""
    drawn = Image.new("L", (320, 240))
    pen = ImageDraw.Draw(drawn)
    pen.line([(195, 105), muzzle], 2, 36)
    pen.line([(175, 120), (175, 215)], 3, 18)
    pen.line([(65, 120), (65, 215)], 4, 18)
    pen.rounded_rectangle((40, 70, 215, 150), 35, 1)
    parts = np.asarray(drawn).astype(int) - 1
    tokens = unit(np.eye(4)[parts[nearest(parts >= 0)][4::8, 4::8]] + 0.2).astype(np.float32)
    exemplar = oversegment(np.full((240, 320, 3), 120, np.uint8), parts >= 0, Patches(tokens, tokens[..., 0]))
    crop = Image.fromarray(parts.astype(np.int32)).resize(exemplar.labels.shape[::-1], 0, tuple(exemplar.box))
    return RegionAdjacency(exemplar), np.asarray(crop)


def test_a_raised_head_corresponds_to_a_grazing_one():
    (one, here), (other, there) = animal((265, 20)), animal((260, 195))
    common = lowest_common_abstraction(one, one.finest, other, other.finest)
    raised, grazing = (
        [np.median(painted(graph, partition)[parts == part]) for part in range(4)]
        for graph, partition, parts in ((one, common.one, here), (other, common.other, there))
    )
    assert raised == grazing and sorted(raised) == [0, 1, 2, 3]
    landed = one.laid_over(one.whole, other, other.whole)(np.argwhere(here == 1)).round().astype(int)
    assert np.mean(there[nearest(there >= 0)][tuple(landed.clip(0, np.subtract(there.shape, 1)).T)] == 1) > 0.7
