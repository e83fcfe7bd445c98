from itertools import permutations

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment
from support.graphs import planted, random_edges

from partgraph.matching.replicator import BETA, Edges, match


def value_of(pairs, affinity, left, right, floor):
    """The objective, straight from its definition."""
    total = BETA * sum(affinity[pair] - floor for pair in pairs)
    for v, w in pairs:
        for u, x in pairs:
            alike = np.cos(np.pi / 2 * abs(left.strength[v, u] - right.strength[w, x]))
            edges = left.contains[v, u] * right.contains[w, x] + left.neighbours[v, u] * right.neighbours[w, x] * alike
            total += (1 - BETA) * edges
    return total


def brute_force(affinity, left, right, floor):
    rows, columns = affinity.shape
    matches = {
        tuple(pair for pair in enumerate(partners) if affinity[pair] > floor)
        for partners in permutations(range(columns), rows)
    }
    return max(value_of(pairs, affinity, left, right, floor) for pairs in matches)


def test_finds_the_optimum_of_small_graphs():
    found = []
    for seed in range(200):
        rng = np.random.default_rng(seed)
        rows, columns = sorted(rng.integers(3, 7, 2))
        affinity, left, right = rng.random((rows, columns)), random_edges(rng, rows), random_edges(rng, columns)
        result = match(affinity, left, right, floor=0.2)
        pairs = list(zip(result.left, result.right, strict=True))
        assert len(set(result.left)) == len(set(result.right)) == len(pairs)
        assert result.value == pytest.approx(value_of(pairs, affinity, left, right, 0.2), abs=1e-4)
        found.append(result.value > brute_force(affinity, left, right, 0.2) - 1e-4)
    assert np.mean(found) >= 0.95


def test_edges_recover_planted_matches_better_than_nodes_alone():
    with_edges, without = [], []
    for seed in range(20):
        affinity, left, right, order = planted(np.random.default_rng(seed))
        result = match(affinity, left, right)
        with_edges.append((order[result.right] == result.left).sum() / len(affinity))
        rows, columns = linear_sum_assignment(affinity, maximize=True)
        without.append(np.mean(order[columns] == rows))
    assert np.mean(with_edges) > np.mean(without) + 0.2


def test_an_edge_matches_only_an_edge_of_its_own_type():
    edge, none = np.array([[0, 1.0], [0, 0]]), np.zeros((2, 2))
    nested, beside = Edges(edge, none, none), Edges(none, edge, edge / 2)
    affinity = np.array([[0.5, 0.6], [0.6, 0.5]])
    assert list(match(affinity, nested, nested).right) == [0, 1]
    assert list(match(affinity, beside, beside).right) == [0, 1]
    assert list(match(affinity, nested, beside).right) == [1, 0]
    assert list(match(affinity, nested, nested, beta=1).right) == [1, 0]


def test_nodes_below_the_floor_stay_unmatched():
    edges = random_edges(np.random.default_rng(0), 3)
    assert list(match(np.diag([0.9, 0.1, 0.8]), edges, edges, floor=0.2).left) == [0, 2]
    assert match(np.full((3, 3), 0.1), edges, edges, floor=0.2).left.size == 0
