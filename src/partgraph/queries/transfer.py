"""A store's photos and categories as plain records, to be moved to another store.

A record is one of {"nodes": label, "rows": [...]}, {"links": "Source-TYPE-Target", "rows": [...]} and
{"blob": pgid, "content": bytes}. Within a photo or a category, nodes come before the links that join them.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from partgraph.errors import StoreError
from partgraph.queries import codec, revisions, rows
from partgraph.queries import schema as s
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.ids import closure_id, revision_id

Record = dict[str, Any]

_LINKS = {str(link): link for link in s.LINKS}
_OF_CATEGORY = ("Part", "Revision", "Evidence", "Detection", "Outline", "Verdict", *s.CLOSURE_LABELS)


def image_records(tx: Transaction, keys: list[str]) -> dict[str, list[Record]]:
    """Each photo's records. Its collections are not among them."""
    records: dict[str, list[Record]] = defaultdict(list)
    found = [
        ({"nodes": "Image"}, "pgid", rows.nodes(tx, "Image", pgid=keys)),
        ({"nodes": "Region"}, "pgid", rows.nodes(tx, "Region", image=keys, category=s.NO_CATEGORY)),
        ({"links": str(s.ROOT)}, "source", rows.links(tx, s.ROOT, pgid=keys)),
        ({"links": str(s.REGION_CONTAINS)}, "source", rows.links(tx, s.REGION_CONTAINS, image=keys)),
        (
            {"links": str(s.REGION_NEIGHBOR)},
            "source",
            rows.links(tx, s.REGION_NEIGHBOR, image=keys, category=s.NO_CATEGORY),
        ),
    ]
    for head, column, all_rows in found:
        by_image: dict[str, list[Row]] = defaultdict(list)
        for row in all_rows:
            by_image[row[column].partition("/")[0]].append(row)
        for key, own in by_image.items():
            records[key].append(head | {"rows": own})
    for key, own_records in records.items():
        own_records.append({"blob": key, "content": codec.load(tx, key)})
    return records


def category_records(tx: Transaction, pgid: str) -> Iterator[Record]:
    living = rows.nodes(tx, "Category", pgid=[pgid])
    yield {"nodes": "Category", "rows": living}
    for label in _OF_CATEGORY:
        yield {"nodes": label, "rows": rows.nodes(tx, label, category=[pgid])}
    for link in s.LINKS:
        if link.source == "Category":
            yield {"links": str(link), "rows": rows.links(tx, link, pgid=[pgid])}
        elif link.source != "Image":
            end = "target" if link == s.INSTANCE_OF else "source"
            yield {"links": str(link), "rows": rows.links(tx, link, end, category=[pgid])}
    models = [revision_id(pgid, row["revision"]) for row in living]
    kept = sorted({closure_id(pgid, r.closure) for r in revisions.history(tx, pgid) if r.closure})
    for blob in models + kept + rows.pgids(tx, "Evidence", category=[pgid]):
        yield {"blob": blob, "content": codec.load(tx, blob)}


def images_of(tx: Transaction, pgid: str) -> set[str]:
    """The photos that any revision of a category learned from, or that it was searched for in."""
    searched = {link["target"] for link in rows.links(tx, s.SEARCHED, pgid=[pgid])}
    return rows.distinct(tx, "Evidence", "image", category=[pgid]) | searched


def write_records(tx: Transaction, records: Iterable[Record]) -> None:
    nodes: dict[str, list[Row]] = defaultdict(list)
    links: dict[s.Link, list[Row]] = defaultdict(list)
    try:
        for record in records:
            if "blob" in record:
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
        rows.create_nodes(tx, label, found)
    for link, found in links.items():
        rows.create_links(tx, link, found)


def _checked(found: list[Row], columns: s.Columns) -> list[Row]:
    for row in found:
        if {name: type(value) for name, value in dict(row).items()} != columns:
            raise TypeError(f"a row with {', '.join(row)}")
    return found
