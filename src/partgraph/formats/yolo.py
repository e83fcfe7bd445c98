"""YOLO data sets: a text file for each photo, with a line for each object in shares of the photo's size."""

import re
from collections.abc import Collection, Sequence
from functools import partial
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import yaml

from partgraph.data.annotations import Annotation, Listing, Size
from partgraph.data.detections import PhotoDetections
from partgraph.data.labelling import Approved
from partgraph.data.scene import Array
from partgraph.errors import LabelError
from partgraph.formats import SPLITS, Classes, class_names
from partgraph.formats.label_files import (
    LABEL_MAP,
    NAME_LISTS,
    TurnedError,
    blaming,
    filled,
    joined,
    lines,
    listed_names,
    outlines,
)
from partgraph.formats.yolo_columns import OVERHANG, Line, shapes

YAML = (".yaml", ".yml")
USUAL_SETTINGS = ("data", "dataset")  # stems that go before other YAML files in their folder
OTHER_TEXTS = re.compile(r"train|val|valid|test|license|notes|readme.*", re.IGNORECASE)  # stems that hold no labels
CHANCE = 1e-4  # Corners that fall on whole pixels against longer odds than this were drawn on those pixels.
NUDGE = 0.25  # pixels; a corner then falls on its own pixel for readers that round and for those that truncate
DESCRIBES = re.compile(rb"""(^|^\xef\xbb\xbf|\r|{)["']?(names|kpt_shape)["']?\s*:""", re.MULTILINE)


class Shape(NamedTuple):
    category: str
    pairs: Array  # a box's centre and size, or a polygon's corners
    score: float
    digits: int  # after the point, to which the pairs are written


def label_files(files: Sequence[Path]) -> list[Path]:
    """The text files that hold labels, and not names or lists of photos."""
    texts = [path for path in files if path.suffix.lower() == ".txt" and path.name not in (*NAME_LISTS, LABEL_MAP)]
    texts = [path for path in texts if "ImageSets" not in path.parts]
    return [path for path in texts if "labels" in path.parts or not OTHER_TEXTS.fullmatch(path.stem)]


def data_folder(settings: Path) -> Path:
    """The folder of the data set that a data.yaml describes."""
    with blaming(settings):
        stated = settings.parent / _settings(settings).get("path", "")
    return stated if stated.is_dir() else settings.parent


def load_yolo(files: Sequence[Path], given: Path) -> list[Listing]:
    """A listing for each file. `given` is the data set's YAML, or a place near it."""
    near = [given.absolute(), *given.absolute().parents[:3]]
    own = given.suffix.lower() in YAML
    names = {} if own else dict(enumerate(listed_names([*near[:2], *files[0].absolute().parents[:2]])))
    task, keypoints = "", None
    if settings := given if own else _nearest_settings(near[:2] if names else near):
        with blaming(settings):
            stated = _settings(settings)
            if own or "names" in stated:
                names = names or _names(stated["names"])
            task = stated.get("task", "")
            keypoints = prod(map(int, stated["kpt_shape"])) if stated.get("kpt_shape") else None
    read = []
    for path in files:
        with blaming(path):
            read += [_line(path, n, text, names) for n, text in enumerate(lines(path), 1) if text and text[0] != "#"]
    objects: dict[Path, list[Shape]] = {path: [] for path in files}
    for line, (pairs, score) in zip(read, shapes(read, task, keypoints), strict=True):
        with blaming(line.path):
            if not (abs(pairs - 0.5) <= 0.5 + OVERHANG).all():
                raise ValueError(f"line {line.number} is not in shares of the photo's size, from 0 to 1")
            if not 0 <= score <= 1:
                raise ValueError(f"line {line.number} has {score:g} in the place of a confidence, from 0 to 1")
        digits = max(len(word.partition(".")[2].rstrip("0")) for word in line.words[: pairs.size])
        objects[line.path].append(Shape(names.get(line.kind, f"class-{line.kind}"), pairs, score, digits))
    return [
        Listing(path.with_suffix(""), path, None, frozenset(shape.category for shape in drawn), partial(_read, drawn))
        for path, drawn in objects.items()
    ]


def _nearest_settings(folders: Sequence[Path]) -> Path | None:
    """The nearest YAML that describes a data set."""
    for folder in folders:
        found = [path for suffix in YAML for path in sorted(folder.glob(f"[!.]*{suffix}")) if path.is_file()]
        usual = [path for path in found if path.stem in USUAL_SETTINGS]
        found = usual[:1] or [path for path in found if DESCRIBES.search(path.read_bytes())]
        described = set()
        for path in found:
            with blaming(path):
                described.add(str(_names(_settings(path).get("names", []))))
        if len(described) > 1:
            raise LabelError(f"{folder} has YAML files with different names; give one of them, such as {found[0]}.")
        if found:
            return found[0]
    return None


def _names(stated: Any) -> dict[int, str]:
    if not isinstance(stated, dict | list):
        raise ValueError("its names are not a list")
    return {int(number): name for number, name in (stated.items() if isinstance(stated, dict) else enumerate(stated))}


def _settings(path: Path) -> dict:
    try:
        return yaml.load(path.read_bytes(), yaml.BaseLoader) or {}  # It keeps `no` and `007` as text.
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


def _line(path: Path, number: int, text: str, names: dict[int, str]) -> Line:
    words = text.split()
    try:
        kind, *values = map(float, words)
    except ValueError as error:
        raise ValueError(f"line {number} is not numbers with spaces between them: {text[:40]!r}") from error
    if len(values) < 4 or not kind.is_integer() or kind < 0:
        raise ValueError(f"line {number} is not a class number with a box or a polygon")
    if names and kind not in names:
        raise ValueError(f"line {number} is of class {kind:.0f}, which has no name")
    return Line(path, number, int(kind), tuple(values), tuple(words[1:]))


def _read(objects: list[Shape], size: Size) -> list[Annotation]:
    if objects and _odds(objects, size[::-1]) < CHANCE and _odds(objects, size) == 1:
        raise TurnedError(
            "its corners are whole pixels of {1} by {0}, and the upright photo has {0} by {1}".format(*size)
        )
    annotations = []
    for category, pairs, score, _ in objects:
        (x, y), (across, down) = (pairs[:2] * size).tolist()
        mask = filled([np.rint(pairs * size).astype(int)], size) if len(pairs) > 2 else None
        box = mask.box if mask else (x - across / 2, y - down / 2, across, down)
        annotations.append(Annotation(category, box, mask, score=score))
    return annotations


def _odds(objects: list[Shape], size: Size) -> float:
    """The chance that corners lie as near to whole pixels of this size as these do, or 1 if they do not."""
    corners = np.vstack([p if len(p) > 2 else p[0] + [[-0.5], [0.5]] * p[1] for _, p, _, _ in objects])
    rounding, odds = 10.0 ** -min(max(shape.digits for shape in objects), 6), 1.0
    for shares, side in zip(corners.T, size, strict=True):
        if (abs(shares * side - np.rint(shares * side)) > rounding * side).any():
            return 1
        odds *= min(1, 2 * rounding * side) ** len(set(np.rint(shares * side).tolist()) - {0, side})
    return odds


def yolo_settings(categories: Classes, splits: Collection[str] = ()) -> bytes:
    """Without `path`, the folders are taken to lie beside the file, wherever it is moved.

    Without `masks_dir`, Ultralytics would take the instance numbers in a masks/ folder for classes. It refuses an
    empty folder, so one of the `splits` stands in for the other if that has no photo.
    """
    folders = {own: f"images/{own if own in splits else min(splits)}" if splits else "images" for own in SPLITS}
    settings = folders | {"masks_dir": "", "nc": len(categories), "names": class_names(categories)}
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, encoding="utf-8")


def yolo_labels(photo: PhotoDetections, categories: Classes) -> bytes:
    """The content of a photo's label file, with a line for each instance. The format has no crowds."""
    text = ""
    for detection in (one for one in photo.detections if not (isinstance(one, Approved) and one.crowd)):
        shares = (joined(outlines(detection.mask)) + NUDGE) / photo.size
        text += f"{categories.index(detection.category)} {' '.join(f'{share:.6f}' for share in shares.flat)}\n"
    return text.encode()
