"""The taxonomy of categories (Ahuja and Todorovic, section 1).

A category is a layout of subcategories, and one that several categories have is a single node. The graph-unions of
two categories are matched as two occurrences are; the pairs of parts that result are then grouped. Both steps are
functions of the categories as they are now, so the taxonomy does not depend on the order in which they came.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import networkx as nx
import numpy as np

from partgraph.data.category import Category, select
from partgraph.data.scene import Array
from partgraph.detection.part_graph import parts_of
from partgraph.matching.regions import RegionGraph, likeness, match_objects, union_graph

SHARED = 0.56  # likeness of two parts of one kind; unrelated things stay under 0.5, and related ones reach 0.6 to 0.9
SHARED_SHAPE = 0.8  # the same without descriptors, where any two parts are somewhat alike
SAME_THING = 0.75  # A whole category is a part of another if it is this like that part,
RATHER = 0.1  # and by this much more than it is like the other's whole.

Node = tuple[str, int]  # a category, and the place of a part in its sketch


@dataclass(frozen=True)
class Sketch:
    """The whole and the parts of a category's two levels: what the taxonomy needs of its graph-union."""

    ids: Array  # (parts,) the whole comes first
    support: Array  # (parts,)
    parent: Array  # (parts,)
    neighbours: Array  # (parts, parts) mean strength, or 0
    graph: RegionGraph


@dataclass(frozen=True)
class Taxonomy:
    members: list[list[Node]]  # of each subcategory, in order; a category has one part in it at most
    composed: dict[tuple[str | int, int], int]  # from a category or subcategory to a subcategory: categories that agree
    beside: dict[tuple[int, int], float]  # mean neighbour strength


def sketch(category: Category) -> Sketch:
    """The few parts of a category that the taxonomy compares, as a graph."""
    parts = parts_of(category)
    kept = parts.levels["coarse"] | parts.levels["fine"] | (np.arange(len(parts.union)) == 0)
    union, place = select(parts.union, kept), np.cumsum(kept) - 1
    return Sketch(
        union.ids, union.support, place[parts.parent[kept]], parts.neighbours[kept][:, kept], union_graph(union)
    )


def alike(one: Sketch, other: Sketch) -> list[tuple[int, int, float]]:
    """The parts of two categories that correspond, by their places, and the likeness of each pair."""
    cosines, least = likeness(one.graph, other.graph), _least(one)
    if cosines.max() < least:
        return []
    pairs = [(0, int(cosines[0].argmax())), (int(cosines[:, 0].argmax()), 0)]
    pairs = [pair for pair in pairs if cosines[pair] >= max(least, SAME_THING, cosines[0, 0] + RATHER)]
    if not pairs:
        found = match_objects(one.graph, 0, other.graph, 0)
        pairs = [(a, b) for a, b in zip(found.left.tolist(), found.right.tolist(), strict=True) if a and b]
    # Rounded, so that the order of the pairs does not hang on how a machine sums.
    return [(*pair, round(float(cosines[pair]), 4)) for pair in pairs if cosines[pair] >= least]


def taxonomy(sketches: Mapping[str, Sketch], pairs: Iterable[tuple[Node, Node, float]]) -> Taxonomy:
    """The subcategories that matched parts form, and how they compose and adjoin each other."""
    members = _groups(sketches, pairs)
    kind, strengths = _kinds(members), defaultdict(list)
    for category, item in sorted(sketches.items()):
        for one, other in np.argwhere(item.neighbours[1:, 1:]) + 1:
            strengths[kind[category, one], kind[category, other]].append(float(item.neighbours[one, other]))
    beside = {pair: sum(found) / len(found) for pair, found in strengths.items()}
    return Taxonomy(members, _composition(sketches, members), beside)


def _least(item: Sketch) -> float:
    return SHARED if item.graph.descriptors.shape[1] else SHARED_SHAPE


def _groups(sketches: Mapping[str, Sketch], pairs: Iterable[tuple[Node, Node, float]]) -> list[list[Node]]:
    """Join matched parts, the most alike first, as long as the parts of two groups are alike on average."""
    group = {(name, place): [(name, place)] for name, item in sketches.items() for place in range(len(item.ids))}
    for one, other, _ in sorted(pairs, key=lambda pair: (-pair[2], pair[:2])):
        first, second = group[one], group[other]
        if first is second or not dict(first).keys().isdisjoint(dict(second)):
            continue
        if likeness(_gathered(sketches, first), _gathered(sketches, second)).mean() >= _least(sketches[one[0]]):
            group |= dict.fromkeys(first + second, sorted(first + second))
    return sorted(nodes for node, nodes in group.items() if node == nodes[0] and (node[1] or len(nodes) > 1))


def _gathered(sketches: Mapping[str, Sketch], nodes: list[Node]) -> RegionGraph:
    """These parts, as far as `likeness` sees them."""
    graphs = [(sketches[name].graph, place) for name, place in nodes]
    properties = np.array([graph.properties[place] for graph, place in graphs])
    descriptors = np.array([graph.descriptors[place] for graph, place in graphs])
    return replace(graphs[0][0], properties=properties, descriptors=descriptors)


def _composition(sketches: Mapping[str, Sketch], members: list[list[Node]]) -> dict[tuple[str | int, int], int]:
    """One subcategory holds another if it does in half of the categories that have both, and no cycle comes of it.

    A category is composed of its coarse parts, and of any that none of its other subcategories holds.
    """
    kind, owners = _kinds(members), [dict(nodes) for nodes in members]
    claims = Counter(
        (kind[category, parent], kind[category, place])
        for category, item in sketches.items()
        for place, parent in enumerate(item.parent.tolist())
        if place and (category, parent) in kind
    )
    graph, composed = nx.empty_graph(len(members), nx.DiGraph), dict[tuple[str | int, int], int]()
    for (parent, child), count in sorted(claims.items(), key=lambda claim: (-claim[1], claim[0])):
        if 2 * count >= len(owners[parent].keys() & owners[child]) and not nx.has_path(graph, child, parent):
            graph.add_edge(parent, child)
            composed[parent, child] = count
    for (category, place), child in kind.items():
        held = any(owners[parent].get(category) for parent in graph.predecessors(child))
        if place and not (held and sketches[category].parent[place]):
            composed[category, child] = 1
    return composed


def _kinds(members: list[list[Node]]) -> dict[Node, int]:
    return {node: number for number, nodes in enumerate(members) for node in nodes}
