"""Stored hierarchies and categories as networkx graphs, and `show`."""

from pathlib import Path

import networkx as nx
import numpy as np
from PIL import Image

from partgraph.api.generic import draw_closure, pictured
from partgraph.formats.diagram import EXAMPLES, diagram, example
from partgraph.ingest.photos import PhotoFile
from partgraph.queries import categories, codec, images, revisions, rows
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.schema import NO_CATEGORY, PART_CONTAINS, PART_NEIGHBOR, REGION_CONTAINS, REGION_NEIGHBOR, Link
from partgraph.scene import Tree

EXAMPLE_PHOTOS = 32  # the latest, from which crops are taken


def find_photo(tx: Transaction, photo: str) -> Row:
    """A stored photo by its file, if there is such a file, or else by its name or key."""
    if Path(photo).is_file() and (found := rows.nodes(tx, "Image", pgid=[PhotoFile(Path(photo), photo).key()])):
        return found[0]
    return images.find(tx, photo)


def hierarchy_graph(tx: Transaction, photo: str) -> nx.MultiDiGraph:
    image = find_photo(tx, photo)
    return _graph(tx, image, "number", (REGION_CONTAINS, REGION_NEIGHBOR), image=[image["pgid"]], category=NO_CATEGORY)


def category_graph(tx: Transaction, name: str) -> nx.MultiDiGraph:
    if not (found := rows.nodes(tx, "Category", name=[name])):
        raise revisions.no_category(name)
    return _graph(tx, found[0], "name", (PART_CONTAINS, PART_NEIGHBOR), category=[found[0]["pgid"]])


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


def show(tx: Transaction, name: str) -> Image.Image:
    graph = category_graph(tx, name)
    if rows.pgids(tx, "Abstraction", category=[graph.graph["pgid"]]):
        return draw_closure(*pictured(tx, name))
    whole, *parts = graph
    coarse = [part for part in parts if graph.nodes[part]["coarse"]]
    fine = [part for part in parts if graph.nodes[part]["fine"] and part not in coarse]
    columns = [column for column in ([whole], coarse, fine) if column]
    examples: dict[str, list[Image.Image]] = {part: [] for column in columns for part in column}
    history = revisions.history(tx, graph.graph["pgid"])
    counted = [row for row in revisions.evidence(tx, history, len(history)) if row["occurrences"]][-EXAMPLE_PHOTOS:]
    stored = images.load(tx, [row["image"] for row in counted])
    for evidence, image in zip(categories.read_evidence(tx, counted), stored, strict=True):
        pixels, labels, leaf_region = codec.unpack_pixels(image.blob)
        members, occurrence = Tree(image.parent, leaf_region).members, evidence.occurrences[0]
        outline = np.unpackbits(occurrence.outline).view(bool)[labels]
        regions = dict(zip(occurrence.parts.tolist(), occurrence.regions, strict=True))
        for part, crops in examples.items():
            if len(crops) < EXAMPLES and (number := graph.nodes[part]["number"]) in regions:
                mask = outline if part == whole else outline & members[regions[number]].any(axis=0)[labels]
                crops.append(example(pixels, mask, outline))
    return diagram(graph, columns, examples)
