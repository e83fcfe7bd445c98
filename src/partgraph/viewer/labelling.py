"""What the labelling page reads, asks and saves. Masks travel as COCO's compressed run lengths."""

import io
import math
import threading
from collections.abc import Callable
from dataclasses import asdict, replace
from types import NoneType
from typing import Any

import numpy as np
from flask import Blueprint, Response, abort, current_app, request

from partgraph import Annotation, Corrected, Mask, PhotoEditor, PhotoLabels
from partgraph.data.mask import is_whole
from partgraph.data.text import natural
from partgraph.viewer.drawing import STAGE, Frame
from partgraph.viewer.refining import innermost, refined
from partgraph.viewer.requests import category_name, field, graph

routes = Blueprint("labelling", __name__)

LARGEST_PICTURE = 50_000_000  # pixels; a browser holds four bytes for each
OPEN_PHOTOS = 3  # whose editors are kept, each with up to 60 MB of pixels and embeddings
NAMES = "MATCH (i:Image) RETURN i.pgid AS key, i.name AS name"

_opening = threading.Lock()


@routes.get("/approval")
def approval() -> dict[str, int]:
    return asdict(graph.approval())


@routes.post("/next")
def following() -> dict[str, str | None]:
    return {"key": graph.next_photo(skip=list(map(str, field("skip", list))))}


@routes.get("/heads")
def heads() -> list[dict[str, Any]]:
    return [asdict(head) for head in sorted(graph.heads(), key=lambda head: natural(head.name)) if not head.forgotten]


@routes.get("/taught")
def taught() -> list[str]:
    return _named_parts(category_name())


@routes.get("/label/<key>")
def opened(key: str) -> dict[str, Any]:
    """The store's copy comes along, to be shown until the original has loaded."""
    editor = _editor(key, anew=True)
    copy = graph.regions(editor.key).photo
    is_reduced = copy.pixels.shape[1::-1] != copy.size
    detail = {"reduced": is_reduced, "original": is_reduced and editor.original() is not None}
    known = {"size": copy.size, "categories": heads()}
    return Frame(copy, STAGE).picture() | detail | known | _state(editor.labels())


@routes.get("/label/<key>/picture")
def picture(key: str) -> Response:
    _editor(key).picture(LARGEST_PICTURE).save(file := io.BytesIO(), "jpeg", quality=92, subsampling=0)
    return Response(file.getvalue(), mimetype="image/jpeg")


@routes.get("/label/<key>/beside")
def beside(key: str) -> dict[str, str]:
    """The photo that is so many places on by name, going round."""
    keys = [row["key"] for row in sorted(graph.query(NAMES), key=lambda row: (natural(row["name"]), row["key"]))]
    return {"key": keys[(keys.index(_editor(key).key) + request.args.get("by", 1, int)) % len(keys)]}


@routes.get("/label/<key>/suggestions")
def suggestions(key: str) -> list[dict[str, Any]]:
    """The parts that users have named come as `guessed`, and are not accepted with the outline."""
    found = _editor(key).suggestions()
    named = {name: _named_parts(name) for name in {one.category for one in found}}
    return [
        {"category": one.category, "counts": one.mask.counts, "score": one.score, "parts": []}
        | {"guessed": [_part(part.name, part.mask) for part in one.parts if part.name in named[one.category]]}
        for one in found
    ]


def about_a_photo(work: Callable[[PhotoEditor], dict[str, Any]]) -> None:
    """A route whose body has the photo's `size`, and the `ids` of the categories by the names that the page knows."""
    name = work.__name__
    routes.add_url_rule(f"/label/<key>/{name}", name, lambda key: work(_editor(key)), methods=["POST"])


@about_a_photo
def prepare(editor: PhotoEditor) -> dict[str, Any]:
    editor.prepare(field("category", str, NoneType))
    return {}


@about_a_photo
def outline(editor: PhotoEditor) -> dict[str, Any]:
    """From a `point` or a `box`, and away from the masks that are `apart`."""
    point, box = field("point", list, NoneType), field("box", list, NoneType)
    inside = [_numbers(point, 2)] if point else []
    outside = [innermost(_mask(counts)) for counts in field("apart", list, NoneType) or ()]
    found = editor.outline(inside, outside, box and _numbers(box, 4), category=field("category", str, NoneType))
    return {"counts": found.counts}


@about_a_photo
def refine(editor: PhotoEditor) -> dict[str, Any]:
    """Each of the `clicks` is x, y and whether it is inside. The last is new."""
    clicks = [(x, y, bool(inside)) for x, y, inside in (_numbers(one, 3) for one in field("clicks", list) or [None])]
    return {"counts": refined(editor, _mask(field("counts", str)), clicks).counts}


@about_a_photo
def change(editor: PhotoEditor) -> dict[str, Any]:
    """What is added and `wrong` is rejected."""
    given = field("add", list)
    added = list(zip(given, _annotations(given), strict=True))
    right, wrong = ([label for one, label in added if bool(one.get("wrong")) == side] for side in (False, True))
    removed, complete = _annotations(field("remove", list)), field("complete", bool, NoneType)
    return _after(editor.change(add=right, remove=removed, wrong=wrong, complete=complete))


@about_a_photo
def join(editor: PhotoEditor) -> dict[str, Any]:
    return _after(editor.join(*_annotations(field("objects", list))))


@about_a_photo
def split(editor: PhotoEditor) -> dict[str, Any]:
    return _after(editor.split(_subject(), [_numbers(point, 2) for point in field("points", list)]))


@about_a_photo
def move(editor: PhotoEditor) -> dict[str, Any]:
    return _after(editor.move(_subject(), _present_name(field("category", str))))


def _editor(key: str, anew: bool = False) -> PhotoEditor:
    """One that is kept answers a click without the store, which a save in the background may have locked."""
    kept: dict[str, PhotoEditor] = current_app.extensions.setdefault("editors", {})
    editor = (not anew and kept.get(key)) or graph.edit(key)
    with _opening:
        kept.pop(key, None)
        kept[key] = editor
        for old in list(kept)[:-OPEN_PHOTOS]:
            del kept[old]
    return editor


def _named_parts(category: str) -> list[str]:
    parts = graph.category_graph(category).nodes(data="number")
    return [name for name, number in parts if name not in ("whole", f"part-{number}")]


def _after(correction: Corrected) -> dict[str, Any]:
    return _state(correction.photo)


def _state(photo: PhotoLabels) -> dict[str, Any]:
    objects = [_object(label, photo.size) for label in photo.labels]
    rejected = [_object(outline, photo.size) | {"wrong": True} for outline in photo.wrong]
    return {"objects": objects + rejected, "complete": photo.complete}


def _object(label: Annotation, size: tuple[int, int]) -> dict[str, Any]:
    """A label that is only a box is drawn as that, and has `box` until the page gives it an outline."""
    known = {"category": label.category, "crowd": label.crowd, "undivided": label.undivided}
    parts = {"parts": [_part(*part) for part in label.parts]}
    if label.mask:
        return known | parts | {"counts": label.mask.counts}
    (x, y, width, height), filled = label.box, np.zeros(size[::-1], bool, order="F")
    filled[max(int(y), 0) : math.ceil(y + height), max(int(x), 0) : math.ceil(x + width)] = True
    return known | parts | {"counts": Mask.from_array(filled).counts, "box": label.box}


def _part(name: str, mask: Mask) -> dict[str, str]:
    return {"name": name, "counts": mask.counts}


def _subject() -> Annotation:
    return _annotations(field("objects", list)[:1] or [None])[0]


def _annotations(objects: list[Any]) -> list[Annotation]:
    names = {name: _present_name(name) for name in {field("category", str, of=one) for one in objects}}
    return [_annotation(one, names[one["category"]]) for one in objects]


def _annotation(given: dict[str, Any], category: str) -> Annotation:
    parts = {field("name", str, of=one): _mask(one.get("counts")) for one in field("parts", list, of=given)}
    label = Annotation.of(category, _mask(given.get("counts")), parts)
    label = replace(label, crowd=bool(given.get("crowd")), undivided=bool(given.get("undivided")))
    return replace(label, box=_numbers(given["box"], 4), mask=None) if "box" in given else label


def _present_name(name: str) -> str:
    """The category may have been renamed since the page learned its name."""
    if not (known := field("ids", dict).get(name)):
        return name
    return next((head.name for head in graph.heads() if head.id == known and not head.forgotten), name)


def _mask(counts: Any) -> Mask:
    width, height = map(int, _numbers(field("size", list), 2))
    if not isinstance(counts, str) or not is_whole(Mask((width, height), counts, 0, (0, 0, 0, 0))):
        abort(400, "An outline is not one of this photo; load the page again.")
    return Mask.from_rle({"size": [height, width], "counts": counts.encode()})


def _numbers(given: Any, count: int) -> Any:
    if not (isinstance(given, list) and len(given) == count and all(map(_is_number, given))):
        abort(400, f"The request needs {count} numbers for that.")
    return tuple(given)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
