"""YOLO data sets: a text file for each photo, with a line for each object in shares of the photo's size."""

import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import yaml

from partgraph.annotations import Annotation, Listing, Size
from partgraph.detections import PhotoDetections
from partgraph.formats.label_files import NAME_LISTS, blaming, lines, listed_names
from partgraph.formats.polygons import filled, joined, outlines
from partgraph.scene import Array

SETTINGS = ("data.yaml", "data.yml", "dataset.yaml")
OTHER_TEXTS = re.compile(r"train|val|valid|test|license|notes|readme.*", re.IGNORECASE)  # stems that hold no labels
OVERHANG = 0.5  # of the photo's size; a number further out than this is in pixels
NUDGE = 0.25  # pixels; a corner then falls on its own pixel for readers that round and for those that truncate


def label_files(files: Sequence[Path]) -> list[Path]:
    texts = [path for path in files if path.suffix.lower() == ".txt" and path.name not in NAME_LISTS]
    return [path for path in texts if "labels" in path.parts or not OTHER_TEXTS.fullmatch(path.stem)]


def data_folder(settings: Path) -> Path:
    """The folder of the data set that a data.yaml describes."""
    with blaming(settings):
        stated = settings.parent / _settings(settings).get("path", "")
    return stated if stated.is_dir() else settings.parent


def load_yolo(files: Sequence[Path], given: Path) -> list[Listing]:
    """`given` is a data.yaml, or a place near one."""
    near = [given.absolute(), *given.absolute().parents[:3]]
    own = [given] if given.suffix.lower() in (".yaml", ".yml") else []
    settings = own or [folder / name for folder in near for name in SETTINGS if (folder / name).is_file()]
    names, poses = dict(enumerate(listed_names([*near[:2], files[0].parent]))), False
    if settings and (own or not names):
        with blaming(settings[0]):
            stated = _settings(settings[0])
            pairs = stated["names"].items() if isinstance(stated["names"], dict) else enumerate(stated["names"])
            names, poses = {int(number): name for number, name in pairs}, "kpt_shape" in stated
    listings = []
    for path in files:
        with blaming(path):
            objects = [_object(n, line, names, poses) for n, line in enumerate(lines(path), 1) if line]
        listings.append(
            Listing(path.with_suffix(""), path, None, frozenset(o[0] for o in objects), partial(_read, objects))
        )
    return listings


def _settings(path: Path) -> dict:
    try:
        return yaml.load(path.read_bytes(), yaml.BaseLoader) or {}  # It keeps `no` and `007` as text.
    except yaml.YAMLError as error:
        raise ValueError(" ".join(str(error).split())) from error


def _object(number: int, line: str, names: dict[int, str], poses: bool) -> tuple[str, Array, float]:
    """The category, the pairs of numbers, and the confidence if one follows them."""
    try:
        kind, *values = (float(word) for word in line.split()[: 5 if poses else None])
    except ValueError as error:
        raise ValueError(f"line {number} is not numbers with spaces between them: {line[:40]!r}") from error
    score = values.pop() if len(values) % 2 else 1.0
    if len(values) < 4 or not kind.is_integer() or kind < 0:
        raise ValueError(f"line {number} is not a class number with a box or a polygon")
    if not all(-OVERHANG <= value <= 1 + OVERHANG for value in values):
        raise ValueError(f"line {number} is not in shares of the photo's size, from 0 to 1")
    if names and kind not in names:
        raise ValueError(f"line {number} is of class {kind:.0f}, which has no name")
    return names.get(int(kind), f"class-{kind:.0f}"), np.reshape(values, (-1, 2)), score


def _read(objects: list[tuple[str, Array, float]], size: Size) -> list[Annotation]:
    annotations = []
    for category, pairs, score in objects:
        (x, y), (across, down) = (pairs[:2] * size).tolist()
        mask = filled([np.rint(pairs * size).astype(int)], size) if len(pairs) > 2 else None
        box = mask.box if mask else (x - across / 2, y - down / 2, across, down)
        annotations.append(Annotation(category, box, mask, score=score))
    return annotations


def yolo_settings(categories: Sequence[str]) -> bytes:
    """Without `path`, the folders are taken to lie beside the file, wherever it is moved."""
    settings = {"train": "images", "val": "images", "nc": len(categories), "names": list(categories)}
    return yaml.safe_dump(settings, sort_keys=False, allow_unicode=True, encoding="utf-8")


def yolo_labels(photo: PhotoDetections, categories: Sequence[str]) -> bytes:
    text = ""
    for detection in photo.detections:
        shares = (joined(outlines(detection.mask)) + NUDGE) / photo.size
        text += f"{categories.index(detection.category)} {' '.join(f'{share:.6f}' for share in shares.flat)}\n"
    return text.encode()
