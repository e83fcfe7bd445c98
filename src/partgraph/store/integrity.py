"""The invariants of a store."""

import io
import math
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator

import numpy as np

from partgraph.data.vocabulary import PROPERTIES
from partgraph.store import codec, hierarchies, images, labels, revisions, rows, stashes
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import closure_id, hierarchy_id, layout_id, revision_id, signature_id, sketch_id
from partgraph.store.schema import (
    ABSTRACTS_TO,
    EXEMPLAR_OF,
    HAS_PART,
    HAS_REGION,
    HAS_REVISION,
    IN_IMAGE,
    INSTANCE_OF,
    LEARNED_FROM,
    MERGES,
    NO_CATEGORY,
    OF_CATEGORY,
    PART_CONTAINS,
    REGION_CONTAINS,
    REGION_NEIGHBOR,
    ROOT,
    SAID,
    Link,
)

# One pass over each kind of link gives, for every photo, their number and a sum that depends on each one's ends.
CHECKSUM = """
MATCH (a:Region)-[r:{}]->(b:Region) WHERE a.pgid IS NOT NULL AND b.pgid IS NOT NULL AND a.category = ''
RETURN a.image AS image, count(*) AS links, sum(sqrt(1.0 + a.number * 1000 + b.number) * {}) AS checksum"""

Checksums = dict[tuple[Link, str], tuple[int, float]]


def link_checksums(tx: Transaction) -> Checksums:
    """The number and a checksum of the links of each kind among each photo's regions."""
    return {
        (link, row["image"]): (row["links"], row["checksum"])
        for link, weight in ((REGION_CONTAINS, "1"), (REGION_NEIGHBOR, "r.strength"))
        for row in tx.run(CHECKSUM.format(link.type, weight))
    }


def image_faults(tx: Transaction, keys: list[str], checksums: Checksums) -> Iterator[str]:
    """Each photo has its blobs, and a subgraph that is the hierarchy in one of them."""
    found = rows.nodes(tx, "Image", pgid=keys)
    regions = defaultdict(list)
    for region in sorted(images.regions(tx, found), key=lambda region: region["number"]):
        regions[region["image"]].append(region)
    roots = [(link["source"], link["target"]) for link in rows.links(tx, ROOT, pgid=keys)]
    for image in found:
        key, what = image["pgid"], f"Photo {image['name']} ({image['pgid']})"
        if len(regions[key]) != image["regions"]:
            yield f"{what} has {len(regions[key])} regions instead of {image['regions']}."
        if not is_whole(tx.get(key)):
            yield f"{what} has lost its pixels and descriptors."
        if not (blob := tx.get(hierarchy_id(key))) or not is_whole(blob):
            yield f"{what} has lost its hierarchy."
            continue
        item = hierarchies.unpack(blob)
        if tx.get(signature_id(key)) != hierarchies.signature(item.hierarchy):
            yield f"{what} has lost its entry in the search index."
        links = hierarchies.links(key, item.hierarchy)
        whole = {link: _adds_up(links[link], checksums.get((link, key), (0, 0))) for link in links if link != ROOT}
        if not whole[REGION_CONTAINS] or [root for own, root in roots if own == key] != [links[ROOT][0]["target"]]:
            yield f"{what} has regions that do not form one tree, or not its own."
        if not whole[REGION_NEIGHBOR]:
            yield f"{what} has neighbour edges that are one-way, or differ from its hierarchy."
        values = np.column_stack([item.hierarchy.area, item.hierarchy.properties, item.boxes]).tolist()
        stored = [[row[name] for name in ("area", *PROPERTIES, *hierarchies.BOX)] for row in regions[key]]
        if len(stored) == image["regions"] and stored != values:
            yield f"{what} has regions that differ from its hierarchy."


def _adds_up(links: list[Row], stored: tuple[int, float]) -> bool:
    numbers = [[int(link[end].rpartition("/")[2]) for end in rows.ENDS] for link in links]
    terms = (math.sqrt(1 + a * 1000 + b) * link.get("strength", 1) for (a, b), link in zip(numbers, links, strict=True))
    return len(links) == stored[0] and math.isclose(sum(terms), stored[1], rel_tol=1e-11)


def category_faults(tx: Transaction, pgid: str) -> Iterator[str]:
    """The history is unbroken, and the model, the parts and their links all agree with the evidence."""
    history = revisions.history(tx, pgid)
    what = f"Category {history[-1].name!r}"
    if [r.number for r in history] != list(range(1, len(history) + 1)) or any(r.base >= r.number for r in history):
        yield f"{what} has a gap in its revisions."
        return
    evidence = rows.nodes(tx, "Evidence", category=[pgid])
    if not all(is_whole(tx.get(row["pgid"])) for row in evidence):
        yield f"{what} has lost the data of some of its evidence."
    yield from (f"{what} {fault}" for fault in sorted(set(_stash_faults(tx, history))))
    if not labels.is_whole(tx, pgid):
        yield f"{what} has lost labels, or is linked to others than those that stand."
    heads = [row["revision"] for row in rows.nodes(tx, "Category", pgid=[pgid])]
    blob = tx.get(revision_id(pgid, len(history)))
    if heads != ([] if history[-1].action == revisions.FORGOTTEN else [len(history)]):
        yield f"{what} is not at its last revision."
    elif heads and not (blob and is_whole(blob)):
        yield f"{what} has lost its model; `partgraph rollback` to revision {len(history)} builds it again."
    elif blob:
        counted = revisions.evidence(tx, history, len(history))
        yield from (f"{what} {fault}" for fault in _model_faults(tx, history[-1], counted, blob))
        yield from (f"{what} {fault}" for fault in _closure_faults(tx, history[-1], counted))


def _stash_faults(tx: Transaction, history: list[revisions.Revision]) -> Iterator[str]:
    own, line = [history[0].category], revisions.line(history, len(history))
    saved = set(rows.pgids(tx, "Detection", category=own))
    for stash in rows.nodes(tx, "Stash", category=own):
        if not is_whole(tx.get(stash["pgid"])):
            yield "has lost saved detections that were kept for `rollback`."
        elif stash["whole"] == (stash["line"] == line) or stashes.sources(tx, stash) - (
            set() if stash["whole"] else saved
        ):
            yield "keeps saved detections for `rollback` that do not fit its revisions."


def _model_faults(tx: Transaction, head: revisions.Revision, counted: list[Row], blob: bytes) -> Iterator[str]:
    pgid, (union, _) = head.category, codec.unpack_model(blob)
    parts = {row["pgid"]: row for row in rows.nodes(tx, "Part", category=[pgid])}
    support = dict(zip(union.ids[union.established].tolist(), union.support[union.established].tolist(), strict=True))
    if {row["number"]: row["support"] for row in parts.values()} != support or set(head.parts) != support.keys():
        yield "has parts that differ from its model."
    if [link["target"] for link in rows.links(tx, HAS_PART, pgid=[pgid])] != sorted(parts):
        yield "is not linked once to each of its parts."
    children = [link["target"] for link in rows.links(tx, PART_CONTAINS, category=[pgid])]
    if sorted(children) != sorted(part for part, row in parts.items() if row["number"]):
        yield "has parts that do not form one tree."
    if len(rows.links(tx, HAS_REVISION, pgid=[pgid])) != head.number:
        yield "is not linked once to each of its revisions."
    learned = [(link["target"], link["occurrences"]) for link in rows.links(tx, LEARNED_FROM, pgid=[pgid])]
    if learned != sorted((row["image"], row["occurrences"]) for row in counted) or len(dict(learned)) < len(learned):
        yield "is not linked once to each photo that it learned from."
    if sum(row["occurrences"] for row in counted) != union.occurrences:
        yield "has a model that differs from its evidence."
    links = rows.links(tx, INSTANCE_OF, "target", category=[pgid])
    seen = {(link["target"], link["source"].partition("/")[0], link["occurrence"]) for link in links}
    if Counter(part for part, *_ in seen) != Counter({part: row["support"] for part, row in parts.items()}):
        yield "has parts whose support differs from their evidence regions."


def _closure_faults(tx: Transaction, head: revisions.Revision, counted: list[Row]) -> Iterator[str]:
    own, blob = [head.category], tx.get(closure_id(head.category, head.closure))
    nodes = {row["pgid"]: row for row in rows.nodes(tx, "Abstraction", category=own)}
    if not head.closure:
        if nodes:
            yield "has abstractions, though it is no abstracted class."
        return
    if not (blob and is_whole(blob)):
        yield "has lost its closure."
        return
    closure, evidence = codec.unpack_closure(blob)
    if evidence != [row["pgid"] for row in counted] or len(rows.links(tx, EXEMPLAR_OF, category=own)) != len(evidence):
        yield "has a closure whose exemplars differ from its evidence."
    if {row["number"]: row["regions"] for row in nodes.values()} != {
        n: node.size for n, node in enumerate(closure.nodes)
    }:
        yield "has abstractions that differ from its closure."
        return
    if sum(row["median"] for row in nodes.values()) != 1:
        yield "does not have one median."
    arcs = rows.links(tx, ABSTRACTS_TO, category=own)
    if len(arcs) != len(closure.arcs) or any(
        arc["merges"] != nodes[arc["source"]]["regions"] - nodes[arc["target"]]["regions"] for arc in arcs
    ):
        yield "has arcs that are missing, or do not weigh their merges."
    holder = {link["target"]: link["source"] for link in rows.links(tx, HAS_REGION, category=own)}
    if Counter(holder.values()) != Counter({pgid: row["regions"] for pgid, row in nodes.items()}):
        yield "has an abstraction that lacks meta-regions."
    sizes = Counter(region.rpartition("/")[0] for region in rows.pgids(tx, "Region", category=own))
    merged = Counter(holder.get(link["source"]) for link in rows.links(tx, MERGES, category=own))
    for pgid, row in nodes.items():
        if merged[pgid] != sum(sizes[evidence[number]] for number in closure.nodes[row["number"]].partitions):
            yield f"has an abstraction, number {row['number']}, whose meta-regions do not tile its exemplars."


def store_faults(tx: Transaction) -> Iterator[str]:
    """Nothing is left over from a photo or a category that is gone."""
    keys, categories = set(rows.pgids(tx, "Image")), rows.nodes(tx, "Category")
    living, histories = {row["pgid"] for row in categories}, {row["category"] for row in rows.nodes(tx, "Revision")}
    for label, column, owners in [
        ("Region", "image", keys),
        ("Evidence", "image", keys),
        ("Original", "pgid", keys),
        *((label, "image", keys) for label in SAID),
        ("Stash", "image", keys),
        ("Stash", "category", histories),
        *((label, "category", histories) for label in SAID),
        ("Evidence", "category", histories),
        ("Category", "pgid", histories),
        ("ClassId", "pgid", histories),
        ("Part", "category", living),
        ("Region", "category", living | {*NO_CATEGORY}),
        ("Abstraction", "category", living),
        ("MetaRegion", "category", living),
    ]:
        if strays := rows.distinct(tx, label, column) - owners:
            yield f"{label} nodes belong to {len(strays)} photos or categories that the store does not have."
    if len({row["name"] for row in categories}) < len(categories):
        yield "Two categories have one name."
    ids = {row["pgid"]: row["number"] for row in rows.nodes(tx, "ClassId")}
    if living - ids.keys() or len(set(ids.values())) < len(ids):
        yield "A category has no class id of its own."
    found = rows.pgids(tx, "Detection")
    if any([link["source"] for link in rows.links(tx, kind)] != found for kind in (IN_IMAGE, OF_CATEGORY)):
        yield "A detection lacks its photo or its category."
    if strays := set(rows.pgids(tx, "Outline")) - set(found):
        yield f"{len(strays)} outlines belong to no detection."
    models = {revision_id(row["pgid"], row["revision"]) for row in categories}
    models |= {closure_id(pgid, r.closure) for pgid in histories for r in revisions.history(tx, pgid)}
    derived = {*map(hierarchy_id, keys), *map(signature_id, keys), *map(layout_id, keys), *map(sketch_id, living)}
    owned = {*rows.pgids(tx, "Evidence"), *rows.pgids(tx, "Stash")}
    if unowned := set(rows.pgids(tx, "Blob")) - keys - models - derived - owned:
        yield f"{len(unowned)} blobs belong to nothing."


def is_whole(blob: bytes | None) -> bool:
    """Whether a blob is an archive whose checksums hold."""
    try:
        return zipfile.ZipFile(io.BytesIO(blob or b"")).testzip() is None
    except zipfile.BadZipFile, zlib.error:
        return False
