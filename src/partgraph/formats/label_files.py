"""What the readers of labels share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from unicodedata import normalize

import numpy as np
from pycocotools import mask as coco

from partgraph.data.annotations import Annotation, Size
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.errors import LabelError

NAME_LISTS = ("classes.txt", "class_names.txt", "labels.txt", "_darknet.labels", "obj.names", "*.names")
LABEL_MAP = "labelmap.txt"
OVERSHOOT = 1.05  # times the photo's size; how far a hand may draw past its edge


class TurnedError(ValueError):
    """The labels were drawn on the photo as it is stored, and not as it is shown."""


@contextmanager
def blaming(path: Path, subject: str = "cannot be read as labels") -> Iterator[None]:
    """Turn whatever a malformed file raises into a message that names it."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, SyntaxError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else getattr(error, "strerror", None) or error
        remedy = "save it as UTF-8" if isinstance(error, UnicodeError) else "correct it, or export it again"
        if isinstance(error, TurnedError):
            remedy = "if it was drawn before an EXIF rotation, turn the labels or remove the photo's orientation tag"
        raise LabelError(f"{path} {subject} ({cause}); {remedy}.") from error


def lines(path: Path) -> list[str]:
    """The lines of a text file, stripped."""
    return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]


def listed_names(folders: Iterable[Path]) -> list[str]:
    """The class names in the first list that lies in one of the folders."""
    for path in (path for folder in folders for name in NAME_LISTS for path in sorted(folder.glob(name))):
        if path.is_file():
            with blaming(path):
                return [line for line in lines(path) if line]
    return []


def require_upright(points: Array, size: Size) -> None:
    """Refuse (points, 2) that lie outside the photo, but within it once it is turned."""
    reach = points.max(axis=0, initial=0)
    if (reach > OVERSHOOT * np.array(size)).any() and (reach <= np.add(size[::-1], 1)).all():
        raise TurnedError("its shapes fit {1} by {0} pixels, and the upright photo has {0} by {1}".format(*size))


def is_stray(points: Array) -> bool:
    """Whether (points, 2) lie on one line, and so enclose nothing."""
    return len(points) < 3 or bool(np.linalg.matrix_rank(points - points[0], 1e-6) < 2)


def stray(category: str, points: Array) -> Annotation:
    """A shape without an area, which is named and skipped."""
    x, y = points[0].tolist() if len(points) else (0, 0)
    return Annotation(category, (x, y, 0, 0), None)


def union(masks: Iterable[Mask]) -> Mask:
    """All that the masks cover."""
    return Mask.from_rle(coco.merge([mask.rle for mask in masks]))


def named_parts(pieces: Iterable[tuple[str, Mask]]) -> tuple[tuple[str, Mask], ...]:
    """One mask for each name."""
    parts: dict[str, list[Mask]] = {}
    for name, mask in pieces:
        if not (name := tidy(name)):
            raise ValueError("a part has no name")
        if mask.area:
            parts.setdefault(name, []).append(mask)
    return tuple((name, union(masks)) for name, masks in parts.items())


def tidy(name: object) -> str:
    """The name of a category or a part, with single spaces and in composed form."""
    return "" if name is None else normalize("NFC", " ".join(str(name).split()))
