"""The closure of an abstracted class, to be looked at."""

import networkx as nx
import numpy as np

from partgraph.abstraction.generic_model import on_photo
from partgraph.abstraction.splitting import painted
from partgraph.commands.browse import copies, find_category
from partgraph.commands.classes import Class, class_of
from partgraph.data.exemplar import meta_region_name
from partgraph.data.sights import Example
from partgraph.errors import NotFoundError
from partgraph.store import categories, rows
from partgraph.store.engine import Transaction
from partgraph.store.schema import ABSTRACTS_TO


def closure_graph(tx: Transaction, name: str) -> nx.DiGraph:
    found, graph = _class(tx, name), nx.DiGraph()
    graph.graph.update(find_category(tx, name))
    nodes = {row["pgid"]: row for row in rows.nodes(tx, "Abstraction", category=[found.stored.pgid])}
    for row in sorted(nodes.values(), key=lambda row: row["number"]):
        number, partition = next(iter(found.closure.nodes[row["number"]].partitions.items()))
        photo = found.evidence[number]["image"] if row["number"] in found.closure.exemplars else None
        graph.add_node(row["number"], **row, photo=photo, labels=painted(found.graphs[number], partition))
    for arc in rows.links(tx, ABSTRACTS_TO, category=[found.stored.pgid]):
        graph.add_edge(nodes[arc["source"]]["number"], nodes[arc["target"]]["number"], merges=arc["merges"])
    return graph


def abstraction_examples(tx: Transaction, name: str, number: int) -> list[Example]:
    found = _class(tx, name)
    if not 0 <= number < len(found.closure.nodes):
        raise NotFoundError(f"The class {name!r} has no abstraction {number}; the query `abstractions` lists them.")
    node = found.closure.nodes[number]
    photos = copies(tx, [found.evidence[exemplar]["image"] for exemplar in node.partitions])
    parts = {meta_region_name(region): np.arange(node.size) == region for region in range(node.size)}
    shown = []
    for exemplar, partition in node.partitions.items():
        graph, photo = found.graphs[exemplar], photos[found.evidence[exemplar]["image"]].photo
        labels = on_photo(graph.exemplar, painted(graph, partition))
        shown.append(Example(photo, graph.exemplar.silhouette, labels, parts))
    return shown


def _class(tx: Transaction, name: str) -> Class:
    if not (stored := categories.require(tx, name)).category.closure:
        raise NotFoundError(f"The category {name!r} has no closure; only `partgraph abstract` makes one.")
    return class_of(tx, stored)
