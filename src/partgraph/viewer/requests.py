"""What a route takes from its request."""

from typing import Any, cast

from flask import abort, current_app, request
from werkzeug.local import LocalProxy

from partgraph import PartGraph

MOST_AT_ONCE = 60  # photos in one answer

graph = cast(PartGraph, LocalProxy(lambda: current_app.extensions["partgraph"]))


def field(name: str, *kinds: type) -> Any:
    """A member of the JSON body."""
    body = request.get_json()
    if not isinstance(body, dict) or type(body.get(name)) not in kinds:
        abort(400, f"The request needs {name}, as {kinds[0].__name__}.")
    return body.get(name)


def paging() -> dict[str, Any]:
    start, count = request.args.get("start", 0, int), request.args.get("count", MOST_AT_ONCE, int)
    return {"start": start, "count": min(count, MOST_AT_ONCE)}
