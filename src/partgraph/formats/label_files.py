"""What the formats of labels share: their errors, their lines, and masks as polygons and back.

In YOLO's and LabelMe's polygons, corners are pixels and the outline belongs to the mask. Neither format has holes, and
YOLO has one polygon for an object. So rings are joined by seams: edges that the outline runs along there and back, and
that enclose nothing.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco
from scipy import ndimage
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree
from scipy.spatial import KDTree
from skimage import measure

from partgraph.data.annotations import Annotation, Size
from partgraph.data.mask import Mask
from partgraph.data.scene import Array
from partgraph.errors import LabelError

NAME_LISTS = ("classes.txt", "class_names.txt", "labels.txt", "_darknet.labels", "obj.names", "*.names")
LABEL_MAP = "labelmap.txt"
OVERSHOOT = 1.05  # times the photo's size; how far a hand may draw past its edge

SLACK = 0.015  # of area over perimeter; how far an edge may stray, which costs under 0.01 of IoU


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


def filled(polygons: Iterable[Array], size: Size) -> Mask:
    """The union of polygons, each (corners, 2) whole x and y. Seams leave no line."""
    width, height = size
    rles = []
    for polygon in polygons:
        corners = [(x, y) for x, y in polygon.tolist()]
        edges, lines = set(pairwise(corners + corners[:1])), Image.new("1", size)
        draw = ImageDraw.Draw(lines)
        draw.point(corners, 1)
        for start, end in edges:
            if (end, start) not in edges:
                draw.line([start, end], 1)
        rles += [Mask.from_array(np.asarray(lines)).rle, *coco.frPyObjects([(polygon + 0.5).ravel()], height, width)]
    return Mask.from_rle(coco.merge(rles))


def outlines(mask: Mask) -> list[Array]:
    """A polygon through the outer pixels of each piece of a mask, with the piece's holes."""
    return _polygons(mask, _ring)


def borders(mask: Mask) -> list[Array]:
    """The same around the outer pixels, as COCO has it, where a pixel's centre is at a half."""
    return _polygons(mask, lambda _, contour: contour[:-1, ::-1] + 0.5)


def _polygons(mask: Mask, ring: Callable[[Array, Array], Array]) -> list[Array]:
    pieces, _ = ndimage.label(mask.crop(), np.ones((3, 3)))
    polygons = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
        piece = np.pad(pieces[rows, columns] == number, 1)
        rings = [ring(piece, contour) for contour in measure.find_contours(piece, 0.5, fully_connected="high")]
        slack = SLACK * piece.sum() / sum(map(len, rings))
        polygons.append(_simplified(joined(rings), slack) + mask.box[:2] + (columns.start - 1, rows.start - 1))
    return polygons


def joined(rings: list[Array]) -> Array:
    """One polygon through all rings, by the shortest seams that connect them."""
    if len(rings) == 1:
        return rings[0]
    gaps, at = np.zeros((len(rings),) * 2), np.zeros((len(rings),) * 2, int)  # the row's corner nearest to the column
    for one, tree in enumerate(map(KDTree, rings)):
        for other in range(one):
            distances, nearest = tree.query(rings[other])
            at[one, other], at[other, one] = nearest[distances.argmin()], distances.argmin()
            gaps[other, one] = distances.min() + 1  # A weight of 0 would be no edge.
    order, parents = breadth_first_order(minimum_spanning_tree(gaps), 0, directed=False)
    tours: dict[int, Array] = {}  # of each ring and all that hang from it, from its own seam and back
    for ring in reversed(order.tolist()):
        stops = [[corner[None]] for corner in rings[ring]]
        for child in np.flatnonzero(parents == ring).tolist():
            stop = stops[at[ring, child]]
            stop += [tours.pop(child), stop[0]]
        first = at[ring, parents[ring]] if ring else 0
        tours[ring] = np.vstack([part for stop in stops[first:] + stops[:first] for part in stop] + [stops[first][0]])
    return tours[0][:-1]


def _ring(piece: Array, contour: Array) -> Array:
    """The pixels along a contour, which runs between them and the ground."""
    low, high = np.floor(contour[:-1]).astype(int), np.ceil(contour[:-1]).astype(int)
    pixels = np.where(piece[tuple(low.T)][:, None], low, high)[:, ::-1]
    moves = (pixels != np.roll(pixels, 1, axis=0)).any(axis=1)
    return pixels[moves] if moves.any() else pixels[:1]


def _simplified(polygon: Array, slack: float) -> Array:
    """Fewer corners, but at least three. One that is passed twice stays, or a thin line would read as a seam."""
    _, place, visits = np.unique(polygon, axis=0, return_inverse=True, return_counts=True)
    twice = visits[place.ravel()] > 1
    if slack < 1:
        turns = (2 * polygon != np.roll(polygon, 1, axis=0) + np.roll(polygon, -1, axis=0)).any(axis=1)
        kept = polygon[turns | twice] if turns.any() else polygon
    else:
        closed, stops = np.vstack([polygon, polygon[:1]]), sorted({0, *np.flatnonzero(twice), len(polygon)})
        kept = np.vstack([measure.approximate_polygon(closed[a : b + 1], slack)[:-1] for a, b in pairwise(stops)])
    return np.resize(kept, (max(3, len(kept)), 2))
