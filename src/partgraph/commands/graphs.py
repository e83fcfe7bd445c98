"""Stored hierarchies and categories as networkx graphs."""

from contextlib import nullcontext, suppress
from pathlib import Path

import networkx as nx

from partgraph.commands.browse import find_category
from partgraph.errors import UnreadablePhotoError
from partgraph.formats.photos import find_photos
from partgraph.store import lookup, revisions, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.schema import NO_CATEGORY, PART_CONTAINS, PART_NEIGHBOR, REGION_CONTAINS, REGION_NEIGHBOR, Link


def find_photo(tx: Transaction, photo: str) -> Row:
    """A stored photo by its file, if there is such a file, or else by its name or key."""
    return find_pages(tx, photo)[0]


def find_pages(tx: Transaction, photo: str) -> list[Row]:
    """The same, with every stored page of a file."""
    keys = []
    for page in find_photos([Path(photo)]) if Path(photo).is_file() else ():
        with suppress(UnreadablePhotoError) if page.holder else nullcontext():  # A damaged page was never stored.
            keys.append(page.key())
    found = rows.nodes(tx, "Image", pgid=keys) if keys else []
    return sorted(found, key=lambda row: keys.index(row["pgid"])) or [lookup.find_image(tx, photo)]


def hierarchy_graph(tx: Transaction, photo: str) -> nx.MultiDiGraph:
    """A stored photo's regions by number, with their containment and neighbour edges."""
    image = find_photo(tx, photo)
    return _graph(tx, image, "number", (REGION_CONTAINS, REGION_NEIGHBOR), image=[image["pgid"]], category=NO_CATEGORY)


def category_graph(tx: Transaction, name: str) -> nx.MultiDiGraph:
    """A category's parts by name, with their containment and neighbour edges."""
    category = find_category(tx, name)
    head = revisions.revision(tx, category["pgid"], category["revision"])
    category["kind"] = head.kind
    return _graph(tx, category, "name", (PART_CONTAINS, PART_NEIGHBOR), category=[category["pgid"]])


def _graph(tx: Transaction, owner: Row, key: str, links: tuple[Link, Link], **among: list[str]) -> nx.MultiDiGraph:
    graph = nx.MultiDiGraph()
    graph.graph.update(owner)
    nodes = {
        row["pgid"]: row for row in sorted(rows.nodes(tx, links[0].source, **among), key=lambda row: row["number"])
    }
    graph.add_nodes_from((row[key], row) for row in nodes.values())
    for link in links:
        for row in rows.links(tx, link, "source", **among):
            graph.add_edge(nodes[row.pop("source")][key], nodes[row.pop("target")][key], link.type, **row)
    return graph
