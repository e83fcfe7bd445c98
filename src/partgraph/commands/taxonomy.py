"""Keeping the stored taxonomy up to date.

Each category has a sketch, a blob far smaller than its model, and ALIKE links keep what matching two sketches gave.
So a change to one of n categories costs at most n - 1 matches, and only the rows that differ are written.
"""

import io
from collections.abc import Iterator, Mapping

import numpy as np

from partgraph.data.category import LearnedCategory
from partgraph.data.vocabulary import PROPERTIES
from partgraph.matching.regions import RegionGraph
from partgraph.matching.replicator import Edges
from partgraph.relations.taxonomy import Node, Sketch, alike, sketch, taxonomy
from partgraph.store import categories, rows
from partgraph.store.categories import sketch_blobs
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import part_id, sketch_id
from partgraph.store.integrity import is_whole
from partgraph.store.schema import ALIKE, BESIDE, COMPOSED_OF, KIND_OF, SUB_COMPOSED_OF, Link


def refresh(tx: Transaction, changed: list[str]) -> None:
    """Follow a change to these categories, which may be new or gone."""
    living = {row["pgid"]: row for row in rows.nodes(tx, "Category")}
    blobs = sketch_blobs(tx, [*living, *changed])
    moved = set()
    for pgid in changed:
        if (blob := _sketched(tx, living[pgid]) if pgid in living else None) != blobs.pop(pgid, None):
            moved.add(pgid)
            tx.drop([sketch_id(pgid)])
            if blob:
                tx.put(sketch_id(pgid), blob)
        if blob:
            blobs[pgid] = blob
    sketches = {pgid: _unpack(blob) for pgid, blob in sorted(blobs.items())}
    old = rows.links(tx, ALIKE)
    pairs = [row for row in old if moved.isdisjoint(row[end].partition("/")[0] for end in rows.ENDS)]
    pairs += _matched(sketches, moved)
    rows.replace_links(tx, ALIKE, old, pairs)

    nodes, links = _drawn(tx, sketches, pairs)
    there, wanted = ({row["pgid"]: row for row in found} for found in (rows.nodes(tx, "Subcategory"), nodes))
    rows.delete_nodes(tx, "Subcategory", sorted(there.keys() - wanted.keys()))
    rows.update_nodes(tx, "Subcategory", [row for row in nodes if there.get(row["pgid"], row) != row])
    rows.create_nodes(tx, "Subcategory", [row for row in nodes if row["pgid"] not in there])
    for link, found in links.items():
        rows.replace_links(tx, link, rows.links(tx, link), found)


def is_current(tx: Transaction) -> bool:
    """Whether the sketches are those of the models, and the subcategories those of the sketches and their matches."""
    living = {row["pgid"]: row for row in rows.nodes(tx, "Category")}
    blobs = sketch_blobs(tx, list(living))
    if not all(_same_sketch(_sketched(tx, row), blobs.get(pgid)) for pgid, row in living.items()):
        return False
    sketches = {pgid: _unpack(blob) for pgid, blob in sorted(blobs.items())}
    pairs = rows.links(tx, ALIKE)
    nodes, links = _drawn(tx, sketches, pairs)
    return _ends(pairs) == _ends(list(_matched(sketches, set(sketches)))) and (
        rows.agree(rows.nodes(tx, "Subcategory"), nodes)
        and all(rows.agree(rows.links(tx, link), sorted(found, key=_end)) for link, found in links.items())
    )


def _same_sketch(made: bytes | None, stored: bytes | None) -> bool:
    """By their arrays: an archive's bytes name the system that wrote it, and its floats are that CPU's."""
    if not (made and stored and is_whole(stored)):
        return made == stored
    one, other = (dict(np.load(io.BytesIO(blob), allow_pickle=False)) for blob in (made, stored))
    return {name: array.shape for name, array in one.items()} == {
        name: array.shape for name, array in other.items()
    } and all(np.allclose(one[name], other[name], rows.ROUNDING, rows.ROUNDING) for name in one)


def _end(row: Row) -> tuple[str, str]:
    return row["source"], row["target"]


def _ends(links: list[Row]) -> list[tuple[str, str]]:
    return sorted(map(_end, links))


def _matched(sketches: Mapping[str, Sketch], moved: set[str]) -> Iterator[Row]:
    """The ALIKE links of these categories. Each runs from the lesser pgid to the greater."""
    for one, other in sorted({(min(a, b), max(a, b)) for a in moved & sketches.keys() for b in sketches if a != b}):
        for here, there, likeness in alike(sketches[one], sketches[other]):
            source, target = part_id(one, sketches[one].ids[here]), part_id(other, sketches[other].ids[there])
            yield {"source": source, "target": target, "likeness": likeness}


def _drawn(
    tx: Transaction, sketches: Mapping[str, Sketch], pairs: list[Row]
) -> tuple[list[Row], dict[Link, list[Row]]]:
    """The Subcategory nodes, in order of pgid, and their links."""
    node = {part_id(pgid, part): (pgid, at) for pgid, item in sketches.items() for at, part in enumerate(item.ids)}
    known = [row for row in pairs if row["source"] in node and row["target"] in node]
    found = taxonomy(sketches, [(node[row["source"]], node[row["target"]], row["likeness"]) for row in known])
    names = {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}
    parts: dict[Node, Row] = {node[row["pgid"]]: row for row in rows.nodes(tx, "Part", pgid=list(node))}
    ids = [part_id(pgid, sketches[pgid].ids[at]) for (pgid, at), *_ in found.members]
    nodes, links = [], {link: list[Row]() for link in (KIND_OF, COMPOSED_OF, SUB_COMPOSED_OF, BESIDE)}
    for pgid, members in zip(ids, found.members, strict=True):
        own = [parts[member] for member in members if member in parts]
        # It is called after a whole category, or else a part that a user named, or else the best supported one.
        for lead in sorted(own, key=lambda p: (p["number"] > 0, p["name"] == f"part-{p['number']}", -p["support"]))[:1]:
            areas = [part["area"] for part in own if part["number"]] or [1.0]
            nodes.append(
                {"pgid": pgid, "name": f"{names[lead['category']]}/{lead['name']}", "categories": len(own)}
                | {"support": sum(part["support"] for part in own), "area": sum(areas) / len(areas)}
            )
        links[KIND_OF] += [{"source": part["pgid"], "target": pgid} for part in own]
    for (parent, child), count in found.composed.items():
        link, source = (COMPOSED_OF, parent) if isinstance(parent, str) else (SUB_COMPOSED_OF, ids[parent])
        links[link].append({"source": source, "target": ids[child], "categories": count})
    links[BESIDE] = [{"source": ids[a], "target": ids[b], "strength": mean} for (a, b), mean in found.beside.items()]
    return sorted(nodes, key=lambda row: row["pgid"]), links


def _sketched(tx: Transaction, category: Row) -> bytes | None:
    """The sketch of a Category node's model, as a blob; None if it has no occurrences."""
    if not category["occurrences"]:
        return None
    model = categories.require(tx, category["name"]).category
    item, buffer = sketch(model), io.BytesIO()
    graph = item.graph
    np.savez(
        buffer,
        whole=model.union.descriptors[0] if isinstance(model, LearnedCategory) else np.zeros(0),
        numbers=np.stack([item.ids, item.support, item.parent]).astype(np.int64),
        looks=np.column_stack([graph.area, graph.properties, graph.descriptors]).astype(np.float32),
        edges=np.stack([item.neighbours, *vars(graph.edges).values()]).astype(np.float32),
    )
    return buffer.getvalue()


def _unpack(blob: bytes) -> Sketch:
    arrays = np.load(io.BytesIO(blob), allow_pickle=False)
    (ids, support, parent), (neighbours, *edges) = arrays["numbers"], arrays["edges"]
    area, properties, descriptors = np.split(arrays["looks"], [1, 1 + len(PROPERTIES)], axis=1)
    return Sketch(ids, support, parent, neighbours, RegionGraph(area[:, 0], properties, descriptors, Edges(*edges)))
