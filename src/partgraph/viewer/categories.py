"""What the pages about categories show."""

from dataclasses import asdict
from typing import Any

import networkx as nx
import numpy as np
from flask import Blueprint, request
from PIL import Image, ImageOps

from partgraph.sights import Example
from partgraph.viewer.drawing import ICON, TILE, Frame, bounds, colour, data_address, part_colours
from partgraph.viewer.requests import MOST_AT_ONCE, category_name, graph, paging

routes = Blueprint("categories", __name__)

MOST_COVERS = 3  # examples of each category
FIRST_FOR_ICONS, MOST_FOR_ICONS = 12, 240  # examples that are searched for a picture of each part


@routes.get("/categories")
def listed() -> list[dict[str, Any]]:
    heads = {head.name: head for head in graph.heads() if not head.forgotten}
    return [asdict(one) | asdict(heads[one.name]) for one in graph.categories() if one.name in heads]


@routes.get("/covers")
def covers() -> list[dict[str, Any]]:
    found = graph.covers(**paging(), each=min(request.args.get("each", 1, int), MOST_COVERS))
    return [{"name": name, "examples": [_example(example) for example in own]} for name, own in found.items()]


@routes.get("/category")
def category() -> dict[str, Any]:
    parts = graph.category_graph(category_name())
    edges = [{"source": a, "target": b, "kind": kind} | data for a, b, kind, data in parts.edges(keys=True, data=True)]
    colours = part_colours(parts)
    nodes = [part | {"colour": colours[name]} for name, part in parts.nodes(data=True)]
    return parts.graph | {"id": parts.graph["pgid"], "parts": nodes, "edges": edges}


@routes.get("/examples")
def examples() -> list[dict[str, Any]]:
    return [_example(example) for example in graph.examples(category_name(), **paging())]


@routes.get("/icons")
def icons() -> dict[str, str]:
    """A picture of each part, by number. Examples are read until every part has been seen."""
    parts, found = graph.category_graph(name := category_name()), graph.examples(name, count=FIRST_FOR_ICONS)
    for start in range(FIRST_FOR_ICONS, min(parts.graph["occurrences"], MOST_FOR_ICONS), MOST_AT_ONCE):
        if set(parts) - {part for example in found for part in example.parts}:
            found += graph.examples(name, start=start, count=MOST_AT_ONCE)
    showing = {part: [example for example in found if part in example.parts] for part in parts}
    return {str(parts.nodes[part]["number"]): _icon(part, own) for part, own in showing.items() if own}


@routes.get("/verdicts")
def verdicts() -> dict[str, int]:
    standing = [verdict.correct for verdict in graph.verdicts(category_name())]
    return {"right": standing.count(True), "wrong": standing.count(False)}


@routes.get("/closure")
def closure() -> dict[str, Any]:
    found = graph.closure_graph(category_name())
    for _, node in found.nodes(data=True):
        node["icon"] = _painting(node.pop("labels"))
    arcs = [{"source": a, "target": b} | found.edges[a, b] for a, b in nx.transitive_reduction(found).edges]
    colours = [colour(region) for region in range(max(size for _, size in found.nodes(data="regions")))]
    return {"nodes": list(found.nodes.values()), "arcs": arcs, "colours": colours}


@routes.get("/abstraction")
def abstraction() -> list[dict[str, Any]]:
    found = graph.abstraction_examples(category_name(), request.args.get("number", -1, int))
    return [_example(example) for example in found]


@routes.get("/history")
def history() -> list[dict[str, Any]]:
    found = graph.histories(request.args.get("id"))
    return [{"head": asdict(head), "changes": list(map(asdict, changes))} for head, changes in found.items()]


@routes.get("/taxonomy")
def taxonomy() -> dict[str, Any]:
    ids = {head.name: head.id for head in graph.heads() if not head.forgotten}
    members = [row | {"id": ids[row["category"]]} for row in graph.query("subcategories") if row["category"] in ids]
    return {"rows": graph.query("taxonomy"), "members": members}


def _icon(part: str, showing: list[Example]) -> str:
    """From the example in which the part has its middling size, which is seldom one in which it was mismatched."""
    example = sorted(showing, key=lambda one: one.parts[part].mean())[len(showing) // 2]
    return Frame(example.photo, ICON, bounds(mask := example.mask(part)), aspect=1).lit(mask)


def _example(example: Example) -> dict[str, Any]:
    frame = Frame(example.photo, TILE, bounds(example.outline))
    parts = [{"name": part, "path": frame.path(example.mask(part))} for part in example.parts]
    return frame.picture() | {"outline": frame.path(example.outline), "parts": parts}


def _painting(labels: np.ndarray) -> str:
    pixels = np.array([*((*colour(region), 255) for region in range(labels.max() + 1)), (0,) * 4], np.uint8)[labels]
    return data_address(ImageOps.contain(Image.fromarray(pixels), (ICON, ICON)), "png")
