"""The graph-union (Ahuja and Todorovic, section 4.2).

Each occurrence is matched to the union so far; its matched nodes add to their parts' statistics, and the rest
become new nodes. `assign` decides and `add` counts, so a union can be refolded from stored assignments alone.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import fields, replace

import numpy as np

from partgraph.data.category import SQUARE, WHOLE, Occurrence, Union, select
from partgraph.data.scene import Array, unit
from partgraph.detection.subgraphs import Subgraph
from partgraph.matching.regions import EDGE_WEIGHT, match_objects, union_graph

RARE = 0.2  # A node on trial is dropped when a smaller share of the occurrences since its first have had it.
COMMON = 0.3  # It is established once this share of all occurrences have had it,
AMPLE_SUPPORT = 12  # or this many, so that a viewpoint that comes late still gets parts.
MOST_PARTS = 48


def unite(union: Union, subgraphs: Iterable[Subgraph], next_part: int) -> tuple[Union, list[Occurrence], int]:
    """The union with more occurrences, those occurrences, and the next number that is free for a part."""
    occurrences = []
    for found in subgraphs:
        occurrences.append(assign(union, found, next_part))
        union, next_part = add(union, occurrences[-1]), max(next_part, int(occurrences[-1].parts.max()) + 1)
    return union, occurrences, next_part


def assign(union: Union, found: Subgraph, next_part: int, apart: Collection[int] = ()) -> Occurrence:
    """Give each node of a subgraph a part: the one that it matches, or a new one numbered from `next_part`.

    Nothing matches the parts that are `apart`.
    """
    union, graph = select(union, ~np.isin(union.ids, list(apart))), found.graph
    parts = np.full(len(graph), -1)
    if union.occurrences:
        pairs = match_objects(union_graph(union), 0, graph, found.root)
        parts[pairs.right] = union.ids[pairs.left]
    parts[found.root] = WHOLE
    if union.established.sum() < MOST_PARTS:
        new = np.flatnonzero(parts[: found.root] < 0)[::-1]  # Unions of siblings, after the root, found no parts.
        parts[new] = next_part + np.arange(len(new))
    kept = np.flatnonzero(parts >= 0)
    among = np.ix_(kept, kept)
    values = found.levels[kept], graph.area[kept], graph.properties[kept], graph.descriptors[kept]
    edges = graph.edges.contains[among] / EDGE_WEIGHT, graph.edges.strength[among]
    # Rounded as the store rounds them, so that refolding gives the same union to the last bit.
    rounded = (array.astype(np.float16) for array in values + edges)
    return Occurrence(np.packbits(found.inside), parts[kept], found.regions[kept], *rounded)


def joined(occurrence: Occurrence, heirs: Mapping[int, int]) -> Occurrence:
    """Return an occurrence in which joined parts are one node, as far as `add` reads it."""
    if heirs.keys().isdisjoint(occurrence.parts.tolist()):
        return occurrence
    ids, node = np.unique([heirs.get(part, part) for part in occurrence.parts.tolist()], return_inverse=True)
    pieces, other = node == np.c_[: len(ids)], ~np.eye(len(ids), dtype=bool)
    # A piece that lies in another piece adds no area.
    outer = ~(occurrence.contains * (node == node[:, None])).any(axis=0)
    area = pieces @ (occurrence.area.astype(float) * outer)
    mean = pieces * occurrence.area.astype(float) * outer / area[:, None]
    return replace(
        occurrence,
        parts=ids,
        levels=np.minimum(pieces @ occurrence.levels, 1),
        area=area,
        properties=mean @ occurrence.properties,
        descriptors=unit(mean @ occurrence.descriptors),
        contains=np.minimum(pieces @ occurrence.contains @ mean.T, 1) * other,
        strength=np.minimum(mean @ occurrence.strength @ pieces.T, 1) * other,
    )


def with_nodes(union: Union, ids: Array) -> Union:
    """Return the union with a node for each of these ids. No occurrence supports the new ones."""
    grown = Union.blank(np.union1d(union.ids, ids), union.descriptors.shape[1], union.occurrences)
    old = np.searchsorted(grown.ids, union.ids)
    for field in fields(Union):
        getattr(grown, field.name)[np.ix_(old, old) if field.name in SQUARE else old] = getattr(union, field.name)
    return grown


def add(union: Union, occurrence: Occurrence, spared: Collection[int] = ()) -> Union:
    """Count an occurrence, and drop the nodes on trial that have become rare, other than those `spared`."""
    grown = with_nodes(union, occurrence.parts)
    new = np.searchsorted(grown.ids, occurrence.parts)
    among = np.ix_(new, new)
    grown.levels[new] += occurrence.levels
    grown.area[new] += occurrence.area
    grown.properties[new] += occurrence.properties
    grown.squares[new] += occurrence.properties.astype(float) ** 2
    grown.descriptors[new] += occurrence.descriptors
    grown.together[among] += 1
    grown.contains[among] += occurrence.contains
    grown.adjacent[among] += occurrence.strength > 0
    grown.strength[among] += occurrence.strength
    recurring = grown.support >= RARE * (grown.occurrences - grown.born)
    return select(grown, grown.established | recurring | np.isin(grown.ids, list(spared)))


def establish(union: Union, taught: Collection[int] = ()) -> Union:
    """Make parts of the `taught` nodes, and of those on trial that have recurred enough, the best supported first."""
    needed = min(max(min(2, union.occurrences), COMMON * union.occurrences), AMPLE_SUPPORT)
    given = np.isin(union.ids, list(taught))
    ready = np.flatnonzero(~union.established & ~given & (union.support >= needed))
    established, room = union.established | given, max(MOST_PARTS - (union.established & ~given).sum(), 0)
    established[ready[np.argsort(-union.support[ready], kind="stable")][:room]] = True
    return replace(union, established=established)
