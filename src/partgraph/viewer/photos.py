"""What the pages about photos show."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, abort, request

from partgraph import NotFoundError, PhotoEditor, UnreadablePhotoError
from partgraph.formats.photos import PhotoFile
from partgraph.sights import Candidate, Regions
from partgraph.viewer.candidates import drawn, with_records
from partgraph.viewer.drawing import STAGE, TILE, Frame
from partgraph.viewer.folder import keep_original, photo_name
from partgraph.viewer.requests import category_name, graph, paging

routes = Blueprint("photos", __name__)

GLANCE = 10_000  # pixels, at which an upload is decoded to see that it is a photo


@routes.get("/photos")
def listed() -> dict[str, Any]:
    category = category_name() if "id" in request.args else None
    search, complete = (
        request.args.get("search", "").strip(),
        request.args.get("complete", type=lambda text: text == "yes"),
    )
    found = graph.photos(search=search, category=category, complete=complete, **paging())
    tiles = [
        Frame(photo, TILE).picture() | {"labels": labels, "complete": is_complete}
        for photo, labels, is_complete in zip(found.photos, found.labels, found.complete, strict=True)
    ]
    return {"photos": tiles, "total": found.total}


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
    return _for_review(graph.review(category_name(), photo=key).candidates)


@routes.post("/preview")
def preview() -> dict[str, Any]:
    with _uploaded() as file:
        found, seen = graph.preview(file)
        stored = (known := _stored(file)) and _identity(known)
        return _photo(found) | {"regions": _regions(found), "candidates": drawn(seen), "stored": stored}


@routes.post("/photos")
def keep() -> dict[str, Any]:
    """The file is kept too, once it is known to be a photo, unless the store already has an original of it.

    With `detect`, a new photo's detections are saved, so that it is listed under the categories that it shows.
    """
    with _uploaded() as file:
        known = _stored(file)
        if not (known and known.original()):
            PhotoFile(file, file.name).read(GLANCE)
            graph.ingest(kept := keep_original(file))
            if "detect" in request.args and not known and any(one.occurrences for one in graph.categories()):
                graph.detect(kept, save=True)
        return _identity(known or graph.edit(file)) | {"added": not known}


def _stored(file: Path) -> PhotoEditor | None:
    """The stored photo that has a file's content."""
    try:
        return graph.edit(file)
    except NotFoundError:
        return None


def _identity(photo: PhotoEditor) -> dict[str, Any]:
    return {"key": photo.key, "name": photo.name}


def _for_review(found: Sequence[Candidate]) -> dict[str, Any]:
    return {"candidates": drawn(found), "pictures": {c.photo.key: Frame(c.photo, STAGE).picture() for c in found}}


@contextmanager
def _uploaded() -> Iterator[Path]:
    """The request's body as a file, alone in a private folder."""
    name = photo_name(request.args["name"])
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
