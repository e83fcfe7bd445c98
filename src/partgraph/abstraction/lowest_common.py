"""Algorithm 2: the lowest common abstraction of two region adjacency graphs, top down from their silhouettes."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count

import numpy as np

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.decomposition import Comparison, Decomposition, Pair
from partgraph.abstraction.product_graph import Side
from partgraph.data.exemplar import Partition
from partgraph.data.scene import Array

BACKTRACKS = 2


@dataclass(frozen=True)
class Common:
    """One abstraction in two lattices; equal numbers are corresponding meta-regions."""

    one: Partition
    other: Partition
    exhaustive: bool  # whether every backtracking point was tried


@dataclass(frozen=True)
class _State:
    settled: tuple[Pair, ...]  # that have no common decomposition
    unexplored: tuple[Pair, ...]
    cost: float


def lowest_common_abstraction(
    one: RegionAdjacency,
    groups: Partition,
    other: RegionAdjacency,
    other_groups: Partition,
    backtracks: int = BACKTRACKS,
) -> Common:
    """Split corresponding regions by their best common decomposition until none has one, and keep the finest result.

    The other decompositions are backtracking points; those nearest the silhouette and least off the best course are
    tried first, until `backtracks` descents have been made from them.
    """
    comparison = Comparison(Side(one, np.array(groups), one.whole), Side(other, np.array(other_groups), other.whole))
    points: list[tuple[int, int, int, _State, Iterator[Decomposition]]] = []
    order, visited = count(), set[frozenset[bytes]]()

    def descend(state: _State, strayed: int) -> _State:
        while state.unexplored:
            pair, *others = state.unexplored
            options = comparison.decompositions(pair, [*state.settled, *others])
            if (option := next(options, None)) is None:
                state = _State((*state.settled, pair), tuple(others), state.cost)
            else:
                heapq.heappush(points, (strayed + 1, len(state.settled) + len(others), next(order), state, options))
                visited.add(_key(state := _split(state, option)))
        return state

    best = descend(_State((), (Pair(one.whole, other.whole),), 0), 0)
    ceiling = min(max(groups), max(other_groups)) + 1
    while points and backtracks and len(best.settled) < ceiling:
        strayed, depth, _, state, options = heapq.heappop(points)
        if (option := next(options, None)) is not None:
            heapq.heappush(points, (strayed + 1, depth, next(order), state, options))
            if _key(state := _split(state, option)) not in visited:
                visited.add(_key(state))
                backtracks -= 1
                best = max(best, descend(state, strayed), key=lambda found: (len(found.settled), -found.cost))
    pairs = sorted(best.settled, key=lambda pair: -one.share(pair.one))
    exhaustive = not points or len(pairs) == ceiling
    return Common(_partition([pair.one for pair in pairs]), _partition([pair.other for pair in pairs]), exhaustive)


def _split(state: _State, option: Decomposition) -> _State:
    return _State(state.settled, (*state.unexplored[1:], *option.halves), state.cost + option.cost)


def _key(state: _State) -> frozenset[bytes]:
    return frozenset(pair.key for pair in state.settled + state.unexplored)


def _partition(sets: list[Array]) -> Partition:
    return (-1, *np.argmax(sets, axis=0)[1:].tolist())
