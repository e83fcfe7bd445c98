"""What the pages about categories show."""

from dataclasses import asdict
from typing import Any

import networkx as nx
import numpy as np
from flask import Blueprint, request
from PIL import Image, ImageOps

from partgraph.sights import Example
from partgraph.viewer.drawing import ICON, TILE, Frame, bounds, colour, data_address, part_colours
from partgraph.viewer.requests import graph, paging

routes = Blueprint("categories", __name__)

MOST_COVERS = 3  # examples of each category


@routes.get("/categories")
def listed() -> list[dict[str, Any]]:
    return [asdict(summary) for summary in graph.categories()]


@routes.get("/covers")
def covers() -> list[dict[str, Any]]:
    found = graph.covers(**paging(), each=min(request.args.get("each", 1, int), MOST_COVERS))
    return [{"name": name, "examples": [_example(example) for example in own]} for name, own in found.items()]


@routes.get("/category")
def category() -> dict[str, Any]:
    parts = graph.category_graph(request.args["name"])
    edges = [{"source": a, "target": b, "kind": kind} | data for a, b, kind, data in parts.edges(keys=True, data=True)]
    colours = part_colours(parts)
    nodes = [part | {"colour": colours[name]} for name, part in parts.nodes(data=True)]
    return parts.graph | {"parts": nodes, "edges": edges}


@routes.get("/examples")
def examples() -> dict[str, Any]:
    found = graph.examples(request.args["name"], **paging())
    icons = {}
    for part in {part for example in found for part in example.parts}:
        # The example in which the part has its middling size is seldom one in which it was mismatched.
        showing = sorted((e for e in found if part in e.parts), key=lambda e: e.parts[part].mean())
        example = showing[len(showing) // 2]
        icons[part] = Frame(example.photo, ICON, bounds(mask := example.mask(part)), aspect=1).lit(mask)
    return {"examples": [_example(example) for example in found], "icons": icons}


@routes.get("/closure")
def closure() -> dict[str, Any]:
    found = graph.closure_graph(request.args["name"])
    for _, node in found.nodes(data=True):
        node["icon"] = _painting(node.pop("labels"))
    arcs = [{"source": a, "target": b} | found.edges[a, b] for a, b in nx.transitive_reduction(found).edges]
    colours = [colour(region) for region in range(max(size for _, size in found.nodes(data="regions")))]
    return {"nodes": list(found.nodes.values()), "arcs": arcs, "colours": colours}


@routes.get("/abstraction")
def abstraction() -> list[dict[str, Any]]:
    found = graph.abstraction_examples(request.args["name"], request.args.get("number", -1, int))
    return [_example(example) for example in found]


@routes.get("/history")
def history() -> list[dict[str, Any]]:
    return [asdict(change) for change in graph.history(request.args.get("name"))]


@routes.get("/taxonomy")
def taxonomy() -> dict[str, Any]:
    return {"rows": graph.query("taxonomy"), "members": graph.query("subcategories")}


def _example(example: Example) -> dict[str, Any]:
    frame = Frame(example.photo, TILE, bounds(example.outline))
    parts = [{"name": part, "path": frame.path(example.mask(part))} for part in example.parts]
    return frame.picture() | {"outline": frame.path(example.outline), "parts": parts}


def _painting(labels: np.ndarray) -> str:
    pixels = np.array([*((*colour(region), 255) for region in range(labels.max() + 1)), (0,) * 4], np.uint8)[labels]
    return data_address(ImageOps.contain(Image.fromarray(pixels), (ICON, ICON)), "png")
