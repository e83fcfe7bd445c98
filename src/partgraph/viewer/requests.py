"""What a route takes from its request."""

from typing import Any, cast

from flask import abort, current_app, request
from werkzeug.local import LocalProxy

from partgraph import Head, PartGraph

MOST_AT_ONCE = 60  # photos in one answer

graph = cast(PartGraph, LocalProxy(lambda: current_app.extensions["partgraph"]))


def field(name: str, *kinds: type, of: Any = ...) -> Any:
    """A member of the JSON body, or of a value in it."""
    body = request.get_json() if of is ... else of
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        abort(400, f"The request needs {name}, as {kinds[0].__name__}.")
    return body.get(name)


def category_name() -> str:
    """The name of the category that the request gives by its `id`, which outlasts a rename, or else by `name`."""
    return request.args["name"] if "id" not in request.args else living(request.args["id"]).name


def living(category_id: str) -> Head:
    """The head of a category that has not been forgotten."""
    head = next((head for head in graph.heads() if head.id == category_id), None)
    if head is None:
        abort(404, "The store does not have that category; choose one under Categories.")
    if head.forgotten:
        abort(404, f"The category {head.name!r} has been merged or forgotten; Revisions can bring it back.")
    return head


def paging() -> dict[str, Any]:
    start, count = request.args.get("start", 0, int), request.args.get("count", MOST_AT_ONCE, int)
    return {"start": start, "count": min(count, MOST_AT_ONCE)}
