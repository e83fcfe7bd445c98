"""A store's photos and categories as plain records, to be moved to another store.

A record is one of {"nodes": label, "rows": [...]}, {"links": "Source-TYPE-Target", "rows": [...]} and
{"blob": pgid, "content": bytes}. Within a photo or a category, nodes come before the links that join them. The
taxonomy, the context and the search index are not moved: they follow from the rest, in the store that receives it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from partgraph.errors import StoreError
from partgraph.store import class_ids, codec, hierarchies, images, revisions, rows
from partgraph.store import schema as s
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import closure_id, hierarchy_id, revision_id

Record = dict[str, Any]

_LINKS = {str(link): link for link in s.LINKS if link not in s.DERIVED}
_OF_CATEGORY = ("Part", "Revision", "Evidence", "Detection", "Outline", "Stash", *s.SAID, *s.CLOSURE_LABELS)


def image_records(tx: Transaction, key: str) -> Iterator[Record]:
    """A photo's records. Its collections and its saved searches are not among them."""
    image = rows.nodes(tx, "Image", pgid=[key])
    yield {"nodes": "Image", "rows": image}
    yield {"nodes": "Region", "rows": images.regions(tx, image)}
    for link, found in hierarchies.links(key, hierarchies.load(tx, key).hierarchy).items():
        yield {"links": str(link), "rows": found}
    for blob in (key, hierarchy_id(key)):
        yield {"blob": blob, "content": codec.load(tx, blob)}


def search_records(tx: Transaction, keys: list[str]) -> Iterator[Record]:
    """The saved searches, as far as they stay among these photos."""
    among = set(keys)
    found = [row for row in rows.links(tx, s.RESEMBLES) if {row["source"], row["target"].partition("/")[0]} <= among]
    yield {"links": str(s.RESEMBLES), "rows": found}


def category_records(tx: Transaction, pgid: str) -> Iterator[Record]:
    """The records of a category, its history and its saved detections."""
    living = rows.nodes(tx, "Category", pgid=[pgid])
    yield {"nodes": "Category", "rows": living}
    yield {"nodes": "ClassId", "rows": rows.nodes(tx, "ClassId", pgid=[pgid])}
    for label in _OF_CATEGORY:
        yield {"nodes": label, "rows": rows.nodes(tx, label, category=[pgid])}
    for link in _LINKS.values():
        if link.source == "Category":
            yield {"links": str(link), "rows": rows.links(tx, link, pgid=[pgid])}
        elif link.source != "Image":
            end = "target" if link == s.INSTANCE_OF else "source"
            yield {"links": str(link), "rows": rows.links(tx, link, end, category=[pgid])}
    models = [revision_id(pgid, row["revision"]) for row in living]
    kept = sorted({closure_id(pgid, r.closure) for r in revisions.history(tx, pgid) if r.closure})
    owned = [blob for label in ("Evidence", "Stash") for blob in rows.pgids(tx, label, category=[pgid])]
    for blob in models + kept + owned:
        yield {"blob": blob, "content": codec.load(tx, blob)}


def images_of(tx: Transaction, pgid: str) -> set[str]:
    """The photos that any revision of a category learned from, or that it was searched for in."""
    searched = {link["target"] for link in rows.links(tx, s.SEARCHED, pgid=[pgid])}
    return searched.union(*(rows.distinct(tx, label, "image", category=[pgid]) for label in ("Evidence", "Stash")))


def write_records(tx: Transaction, records: Iterable[Record]) -> None:
    """Check records against the schema, and add them to the store."""
    nodes: dict[str, list[Row]] = defaultdict(list)
    links: dict[s.Link, list[Row]] = defaultdict(list)
    try:
        for record in records:
            if "blob" in record and record["blob"] == hierarchy_id(key := record["blob"].partition("/")[0]):
                hierarchies.put(tx, key, record["content"])
            elif "blob" in record:
                tx.put(record["blob"], record["content"])
            elif "nodes" in record:
                nodes[record["nodes"]] += _checked(record["rows"], s.NODES[record["nodes"]])
            else:
                link = _LINKS[record["links"]]
                links[link] += _checked(record["rows"], rows.ENDS | link.columns)
    except (KeyError, TypeError) as error:
        raise StoreError(
            f"The file has a record that format {s.FORMAT} does not ({error}); export it again."
        ) from error
    for label, found in nodes.items():
        rows.create_nodes(tx, label, class_ids.free(tx, found) if label == "ClassId" else found)
    for link, found in links.items():
        rows.create_links(tx, link, found)


def _checked(found: list[Row], columns: s.Columns) -> list[Row]:
    for row in found:
        if {name: type(value) for name, value in dict(row).items()} != columns:
            raise TypeError(f"a row with {', '.join(row)}")
    return found
