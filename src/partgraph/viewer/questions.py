"""What the Cypher box asks."""

import io
import json
from dataclasses import asdict
from itertools import islice
from typing import Any

from flask import Blueprint, abort, request

from partgraph.formats.tables import write_rows
from partgraph.sights import Crop
from partgraph.viewer.drawing import TILE, Frame
from partgraph.viewer.requests import MOST_AT_ONCE, field, graph

routes = Blueprint("questions", __name__)

MOST_ROWS = 1000
ANY_DETECTION = "MATCH (d:Detection) RETURN d.pgid LIMIT 1"


@routes.get("/questions")
def named() -> list[dict[str, Any]]:
    return [asdict(question) for question in graph.questions()]


@routes.post("/query")
def query() -> dict[str, Any]:
    """It is stopped if the page gives up waiting, so that it holds up no correction."""
    text, parameters = field("query", str), field("parameters", dict)
    cancelled = request.environ.get("waitress.client_disconnected")
    with graph.stream(text, parameters, cancelled=cancelled) as (columns, rows):
        write_rows(strict := io.StringIO(), columns, islice(rows, MOST_ROWS), "json")
        found, cut = json.loads(strict.getvalue()), next(rows, None) is not None
    named = next((question for question in graph.questions() if question.name == text), None)
    unsaved = not found and "Detection" in (named.cypher if named else text) and not graph.query(ANY_DETECTION)
    return {"columns": columns, "rows": found, "cut": cut, "about": parameters if named else {}, "unsaved": unsaved}


@routes.post("/crops")
def crops() -> list[list[dict[str, Any]]]:
    rows = field("rows", list)
    if len(rows) > MOST_AT_ONCE or not all(isinstance(row, dict) for row in rows):
        abort(400, f"The request needs up to {MOST_AT_ONCE} rows, each an object.")
    return [[_crop(crop) for crop in own] for own in graph.illustrate(rows)]


def _crop(crop: Crop) -> dict[str, Any]:
    if crop.box is None:
        return Frame(crop.photo, TILE).picture()
    frame = Frame.around_box(crop.photo, TILE, crop.box)
    outline = frame.box_path(crop.box) if crop.outline is None else frame.path(crop.outline)
    return frame.picture() | {"outline": outline, "box": crop.box, "region": crop.region, "category": crop.category_id}
