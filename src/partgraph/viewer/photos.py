"""What the pages about photos show."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from flask import Blueprint, abort, request

from partgraph import Mask, UnreadablePhotoError
from partgraph.data.mask import sampled
from partgraph.sights import Candidate, Regions
from partgraph.viewer.drawing import STAGE, TILE, Frame, colour, part_colours
from partgraph.viewer.requests import graph, paging

routes = Blueprint("photos", __name__)

LONGEST_FILE_NAME = 255  # bytes


@routes.get("/photos")
def listed() -> dict[str, Any]:
    found = graph.photos(search=request.args.get("search", ""), category=request.args.get("category"), **paging())
    return {"photos": [Frame(photo, TILE).picture() for photo in found.photos], "total": found.total}


@routes.get("/photos/<key>")
def photo(key: str) -> dict[str, Any]:
    return _photo(graph.regions(key))


@routes.get("/photos/<key>/regions")
def regions(key: str) -> list[dict[str, Any]]:
    return _regions(graph.regions(key))


@routes.get("/photos/<key>/candidates")
def candidates(key: str) -> list[dict[str, Any]]:
    return _candidates(graph.explain(key))


@routes.get("/review")
def review() -> dict[str, Any]:
    found = graph.review(request.args["name"], **paging())
    pictures = {c.photo.key: Frame(c.photo, STAGE).picture() for c in found.candidates}
    return vars(found) | {"candidates": _candidates(found.candidates), "pictures": pictures}


@routes.post("/preview")
def preview() -> dict[str, Any]:
    with _uploaded() as file:
        found, seen = graph.preview(file)
    return _photo(found) | {"regions": _regions(found), "candidates": _candidates(seen)}


@routes.post("/photos")
def keep() -> dict[str, Any]:
    with _uploaded() as file:
        ingested = graph.ingest(file)
        if ingested.skipped:
            raise UnreadablePhotoError(ingested.skipped[0])
    return {"key": ingested.keys[0]}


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


def _candidates(found: Sequence[Candidate]) -> list[dict[str, Any]]:
    colours = {name: part_colours(graph.category_graph(name)) for name in {c.detection.category for c in found}}
    return [_candidate(candidate, colours[candidate.detection.category]) for candidate in found]


def _candidate(candidate: Candidate, colours: dict[str, tuple[int, ...]]) -> dict[str, Any]:
    found, frame = candidate.detection, Frame(candidate.photo, STAGE)
    near = Frame.around_box(candidate.photo, TILE, found.mask.box)

    def path(mask: Mask) -> str:
        return frame.path(sampled(mask, candidate.photo.pixels))

    return {name: getattr(found, name) for name in ("category", "score", "matches", "missing")} | {
        "mask": {"size": found.mask.size, "counts": found.mask.counts},
        "photo": candidate.photo.key,
        "correct": candidate.correct,
        "window": near.window,
        "outline": path(found.mask),
        "parts": [
            {"name": part.name, "colour": colours.get(part.name) or colour(part.id), "path": path(part.mask)}
            for part in found.parts
        ],
    }
