"""Detections, near misses and the outlines that the store keeps, as the pages draw them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict
from typing import Any

import networkx as nx

from partgraph import Mask
from partgraph.data.labelling import same_object
from partgraph.data.mask import sampled
from partgraph.data.scene import Photo
from partgraph.sights import Candidate, Record
from partgraph.viewer.drawing import STAGE, TILE, Frame, colour, part_colours
from partgraph.viewer.requests import graph


def drawn(found: Sequence[Candidate]) -> list[dict[str, Any]]:
    """Each candidate with its category's head, its outline and its parts."""
    models = _models(candidate.detection.category for candidate in found)
    return [_candidate(candidate, models[candidate.detection.category]) for candidate in found]


def with_records(
    found: Sequence[Candidate], kept: Sequence[Record], photo: Callable[[], Photo]
) -> list[dict[str, Any]]:
    """The candidates, and then the records that none of them stands for: what was marked wrong can be marked right."""
    listed, extra = [(one.detection.category, one.detection.mask) for one in found], []
    for record in kept:
        if not any(name == record.category and _is_same(mask, record.mask) for name, mask in listed):
            listed.append((record.category, record.mask))
            extra.append(record)
    if not extra:
        return drawn(found)
    models, copy = _models(record.category for record in extra), photo()
    blank: dict[str, Any] = {"score": None, "matches": [], "missing": [], "parts": []}
    return drawn(found) + [_outline(copy, models[one.category], one.mask, one.correct) | blank for one in extra]


def _is_same(one: Mask, other: Mask) -> bool:
    """The boxes are compared first, as a photo may have thousands of elements."""
    (x, y, width, height), (left, top, across, down) = one.box, other.box
    return -across < left - x < width and -down < top - y < height and same_object(one, other)


def _models(names: Iterable[str]) -> dict[str, nx.MultiDiGraph]:
    return {name: graph.category_graph(name) for name in set(names)}


def _candidate(candidate: Candidate, model: nx.MultiDiGraph) -> dict[str, Any]:
    found, photo, colours = candidate.detection, candidate.photo, part_colours(model)
    parts = [
        {"name": part.name, "colour": colours.get(part.name) or colour(part.id), "path": _path(photo, part.mask)}
        | {"share": part.mask.area / found.mask.area}
        for part in found.parts
    ]
    reasons = {"score": found.score, "matches": list(map(asdict, found.matches)), "missing": found.missing}
    return _outline(photo, model, found.mask, candidate.correct) | reasons | {"parts": parts}


def _outline(photo: Photo, model: nx.MultiDiGraph, mask: Mask, correct: bool | None) -> dict[str, Any]:
    return {
        "category": {"id": model.graph["pgid"]} | {name: model.graph[name] for name in ("name", "revision", "kind")},
        "photo": photo.key,
        "mask": {"size": mask.size, "counts": mask.counts},
        "box": mask.box,
        "correct": correct,
        "window": Frame.around_box(photo, TILE, mask.box).window,
        "outline": _path(photo, mask),
    }


def _path(photo: Photo, mask: Mask) -> str:
    return Frame(photo, STAGE).path(sampled(mask, photo.pixels))
