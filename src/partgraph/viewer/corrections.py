"""The routes that change a category. Each answers with its new revision."""

from types import NoneType

from flask import Blueprint, abort

from partgraph import Mask
from partgraph.viewer.requests import field, graph

routes = Blueprint("corrections", __name__)


@routes.post("/rename")
def rename() -> dict[str, int]:
    return {"revision": graph.rename(field("name", str), field("to", str), part=field("part", str, NoneType))}


@routes.post("/merge")
def merge() -> dict[str, int]:
    return {"revision": graph.merge(field("name", str), field("absorbed", str))}


@routes.post("/judge")
def judge() -> dict[str, int]:
    outline = Mask(tuple(field("size", list)), field("counts", str), 0, (0, 0, 0, 0))  # `judge` measures it again.
    return {"revision": graph.judge(field("name", str), field("photo", str), field("correct", bool), outline=outline)}


@routes.post("/rollback")
def rollback() -> dict[str, int]:
    """`head` is the last revision that the page knows, so that it undoes nothing that it has not shown."""
    name = field("name", str)
    if (head := graph.history(name)[-1].revision) != field("head", int):
        abort(409, f"{name} has changed meanwhile, and is at revision {head}; see its revisions.")
    return {"revision": graph.rollback(name, field("revision", int))}
