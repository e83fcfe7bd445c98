"""What the pages about photos show."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, abort, request

from partgraph import NotFoundError, UnreadablePhotoError
from partgraph.sights import Candidate, Regions
from partgraph.viewer.candidates import drawn, with_records
from partgraph.viewer.drawing import STAGE, TILE, Frame
from partgraph.viewer.requests import category_name, graph, paging

routes = Blueprint("photos", __name__)

LONGEST_FILE_NAME = 255  # bytes


@routes.get("/photos")
def listed() -> dict[str, Any]:
    category = category_name() if "id" in request.args else None
    found = graph.photos(search=request.args.get("search", "").strip(), category=category, **paging())
    return {"photos": [Frame(photo, TILE).picture() for photo in found.photos], "total": found.total}


@routes.get("/photos/<key>")
def photo(key: str) -> dict[str, Any]:
    return _photo(graph.regions(key))


@routes.get("/photos/<key>/regions")
def regions(key: str) -> list[dict[str, Any]]:
    return _regions(graph.regions(key))


@routes.get("/photos/<key>/candidates")
def candidates(key: str) -> list[dict[str, Any]]:
    return with_records(graph.explain(key), graph.records(key), lambda: graph.regions(key).photo)


@routes.get("/review")
def review() -> dict[str, Any]:
    found = graph.review(category_name(), **paging())
    return vars(found) | _for_review(found.candidates)


@routes.get("/review/<key>")
def review_one(key: str) -> dict[str, Any]:
    name = category_name()
    return _for_review([c for c in graph.explain(key) if c.detection.category == name and c.correct is None])


@routes.post("/preview")
def preview() -> dict[str, Any]:
    with _uploaded() as file:
        found, seen = graph.preview(file)
        return _photo(found) | {"regions": _regions(found), "candidates": drawn(seen), "stored": _stored(file)}


@routes.post("/photos")
def keep() -> dict[str, Any]:
    """A new photo is stored with its detections, so that it is listed under the categories that it shows."""
    with _uploaded() as file:
        if known := _stored(file):
            return known | {"added": False}
        can_detect = graph.exists() and any(category.occurrences for category in graph.categories())
        if skipped := (graph.detect(file, save=True) if can_detect else graph.ingest(file)).skipped:
            raise UnreadablePhotoError(skipped[0])
        return (_stored(file) or {}) | {"added": True}


def _stored(file: Path) -> dict[str, Any] | None:
    """The key and the name under which the store has a file's content."""
    try:
        photo = graph.regions(file).photo
    except NotFoundError:
        return None
    return {"key": photo.key, "name": photo.name}


def _for_review(found: Sequence[Candidate]) -> dict[str, Any]:
    return {"candidates": drawn(found), "pictures": {c.photo.key: Frame(c.photo, STAGE).picture() for c in found}}


@contextmanager
def _uploaded() -> Iterator[Path]:
    """The request's body as a file, alone in a private folder."""
    name = request.args["name"]
    if Path(name).name != name or name in ("", "..") or "\0" in name or len(name.encode()) > LONGEST_FILE_NAME:
        abort(400, "That cannot be the name of a file; rename it.")
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, name)).write_bytes(request.get_data())
        try:
            yield file
        except UnreadablePhotoError as error:
            abort(400, str(error).replace(str(file), name))


def _photo(found: Regions) -> dict[str, Any]:
    return {"picture": Frame(found.photo, STAGE).picture(), "size": found.photo.size, "count": len(found.parent)}


def _regions(found: Regions) -> list[dict[str, Any]]:
    frame, labels = Frame(found.photo, STAGE), found.labels
    y, x = np.indices(labels.shape)
    y, x = y * frame.extent[1] // len(labels), x * frame.extent[0] // labels.shape[1]
    planes = [None, x.ravel(), y.ravel(), *found.photo.pixels[y, x].reshape(-1, 3).T]
    sums = found.members @ np.stack([np.bincount(labels.ravel(), plane) for plane in planes], axis=1)
    means = (sums[:, 1:] / sums[:, :1]).round().astype(int).tolist()
    return [
        {"number": number, "parent": int(parent), "area": sums[number, 0] / labels.size}
        | {"centre": means[number][:2], "colour": means[number][2:], "path": frame.path(found.mask(number))}
        | {"neighbours": [[int(other), float(row[other])] for other in np.flatnonzero(row)]}
        for number, (parent, row) in enumerate(zip(found.parent, found.neighbours, strict=True))
    ]
