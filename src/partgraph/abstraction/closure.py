"""The closure of a set of exemplars under pairwise lowest common abstraction (section 4)."""

from collections.abc import Iterator, Sequence

import numpy as np

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.isomorphism import Isomorphism
from partgraph.abstraction.lowest_common import lowest_common_abstraction
from partgraph.data.exemplar import Abstraction, Closure, Partition

PAIRS_PER_EXEMPLAR = 16
NEAREST_EXEMPLARS = 3  # Each is first compared with so many before it; the closure need not be quadratic.


def extend(closure: Closure, graphs: Sequence[RegionAdjacency], budget: int) -> Iterator[None]:
    """Add the exemplars that the closure lacks, and close it, unless `budget` pairs in all are compared first.

    It yields after each pair. No pair is compared twice, and those most likely to decide the median come first.
    """
    builder = _Builder(closure, graphs)
    for number in range(len(closure.exemplars), len(graphs)):
        closure.exemplars.append(len(closure.nodes))
        closure.nodes.append(Abstraction({number: graphs[number].finest}))
        if number:  # Whatever the budget, the graph has to be connected.
            builder.compare(closure.exemplars[number - 1], closure.exemplars[number])
            yield
    for pair in builder.open_pairs():
        if len(closure.pairs) >= budget:
            return
        builder.compare(*pair)
        yield


def is_closed(closure: Closure) -> bool:
    """Whether no pair is left that could give a better median."""
    return _most_promising(closure) is None


def _most_promising(closure: Closure) -> tuple[int, int] | None:
    """An exemplar not yet compared with the node that, by those that have been, is nearest to them all.

    The lowest common abstraction is associative, so comparing nodes with exemplars reaches the whole closure. A node is
    passed over once neither it nor any above it can be as near to the exemplars as the best so far.
    """
    nodes, count = closure.nodes, len(closure.exemplars)
    standings = [_standing(closure, index) for index in range(len(nodes))]
    best = max(
        (
            _nearness(node.size, [*common, *[1] * len(left)])
            for node, (common, left) in zip(nodes, standings, strict=True)
        ),
        default=0,
    )
    promises = {
        # Two imagined exemplars with nothing in common make up for the two that the node came from.
        left[0]: _nearness(node.size, [*common, 1, 1]) / (count - len(left) + 2)
        for node, (common, left) in zip(nodes, standings, strict=True)
        if left and max(_nearness(size, [*common, *[size] * len(left)]) for size in range(node.size + 1)) >= best
    }
    return max(promises, key=promises.__getitem__, default=None)


def _standing(closure: Closure, index: int) -> tuple[list[int], list[tuple[int, int]]]:
    """The size of what a node has in common with each exemplar, where that is known, and its pairs with the others."""
    node = closure.nodes[index]
    pairs = [
        (min(index, other), max(index, other))
        for number, other in enumerate(closure.exemplars)
        if number not in node.partitions
    ]
    common = [closure.nodes[closure.pairs[pair]].size for pair in pairs if pair in closure.pairs]
    return [node.size] * len(node.partitions) + common, [pair for pair in pairs if pair not in closure.pairs]


def _nearness(size: int, common: list[int]) -> int:
    """An exemplar is as far from a node as its own size, which is fixed, plus the node's, less twice what is common."""
    return sum(2 * min(own, size) - size for own in common)


def _above(closure: Closure, node: int) -> set[int]:
    found, new = {node}, {node}
    while new := {upper for lower, upper in closure.arcs if lower in new} - found:
        found |= new
    return found


class _Builder:
    def __init__(self, closure: Closure, graphs: Sequence[RegionAdjacency]) -> None:
        self.closure, self.graphs, self.isomorphism = closure, graphs, Isomorphism(graphs)

    def open_pairs(self) -> Iterator[tuple[int, int]]:
        closure = self.closure
        for step in range(2, NEAREST_EXEMPLARS + 1):
            for pair in zip(closure.exemplars, closure.exemplars[step:], strict=False):
                if pair not in closure.pairs:
                    yield pair
        while found := _most_promising(closure):
            yield found

    def compare(self, first: int, second: int) -> None:
        closure = self.closure
        (a, here), (b, there) = (next(iter(closure.nodes[index].partitions.items())) for index in (first, second))
        common = lowest_common_abstraction(self.graphs[a], here, self.graphs[b], there)
        closure.cut_short += not common.exhaustive
        maps = {first: merging(here, common.one), second: merging(there, common.other)}
        new = Abstraction({b: common.other} | {a: common.one})
        upper, renumbering = self._place(new, maps)
        closure.pairs[first, second] = upper
        for lower, goes_to in maps.items():
            if lower != upper and lower not in _above(closure, upper):
                closure.arcs.setdefault((lower, upper), tuple(renumbering[region] for region in goes_to))
                self._carry_up(lower, upper)

    def _place(self, new: Abstraction, maps: dict[int, Partition]) -> tuple[int, Partition]:
        """The node that an abstraction is, added if it is no duplicate, and that node's numbers for its regions."""
        nodes = self.closure.nodes
        for index, goes_to in maps.items():
            if nodes[index].size == new.size:
                return index, tuple(np.argsort(goes_to).tolist())
        for index, node in enumerate(nodes):
            if (renumbering := self.isomorphism(new, node)) is not None:
                return index, renumbering
        nodes.append(new)
        return len(nodes) - 1, tuple(range(new.size))

    def _carry_up(self, lower: int, upper: int) -> None:
        """The exemplars that reach a node reach all that is above it."""
        closure, goes_to = self.closure, (*self.closure.arcs[lower, upper], -1)
        below, above = closure.nodes[lower].partitions, closure.nodes[upper].partitions
        if missing := [number for number in below if number not in above]:
            above.update({number: tuple(goes_to[region] for region in below[number]) for number in missing})
            for arc in [arc for arc in closure.arcs if arc[0] == upper]:
                self._carry_up(*arc)


def merging(fine: Partition, coarse: Partition) -> Partition:
    """The meta-region of `coarse` that each of `fine` went into."""
    return tuple(coarse[fine.index(region)] for region in range(max(fine) + 1))
