"""What the numbers of YOLO lines are. A line seldom shows it alone, so all lines of a data set are judged together.

After the class come a box, a box with keypoints, or a polygon; then perhaps a confidence; then perhaps a track id.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from partgraph.data.scene import Array
from partgraph.errors import LabelError

OVERHANG = 0.5  # of the photo's size; a number further out than this is in pixels
SURE = 4  # lines; so many do not all end in a whole number by chance
HELD = 0.85  # of the keypoints lie in their box


@dataclass(frozen=True)
class Line:
    path: Path
    number: int
    kind: int
    values: tuple[float, ...]
    words: tuple[str, ...]  # the values as they are written


def shapes(lines: Sequence[Line], task: str, keypoints: int | None) -> list[tuple[Array, float]]:
    """For each line its pairs of numbers, of which a box has two, and its confidence.

    `task` and `keypoints`, the number of columns that they take, are what the data set's YAML states.
    """
    if keypoints is None and task != "segment" and _flagged(lines):
        keypoints = (len(lines[0].values) - 4) // 3 * 3
    if keypoints is not None or task in ("detect", "pose"):
        return [
            (np.reshape(line.values[:4], (2, 2)), _score(line.values[4 + (keypoints or 0) :][:2])) for line in lines
        ]
    tracked = _tracked(lines, task)
    rows = [line.values[:-1] if tracked and _ends_in_id(line) else line.values for line in lines]
    if not task and (keypoints := _keypoints(lines, rows)):
        return shapes(lines, task, keypoints)
    if not task and all(len(row) == 6 and row[4].is_integer() and _is_box(row) for row in rows):  # id, confidence
        return [(np.reshape(row[:4], (2, 2)), row[5]) for row in rows]
    return [(np.reshape(row[: len(row) // 2 * 2], (-1, 2)), row[-1] if len(row) % 2 else 1.0) for row in rows]


def _score(extras: Sequence[float]) -> float:
    return next((value for value in extras if 0 < value < 1), 1.0)


def _is_box(row: Sequence[float]) -> bool:
    x, y, across, down = row[:4]
    return min(across, down) > 0 and max(abs(x - 0.5) + across / 2, abs(y - 0.5) + down / 2) < 0.55


def _ends_in_id(line: Line) -> bool:
    last = line.values[-1]
    whole = line.words[-1].lstrip("-").isdecimal() or (last.is_integer() and (last > 1 or len(line.values) == 6))
    return len(line.values) > 4 and whole


def _tracked(lines: Sequence[Line], task: str) -> bool:
    """Whether the whole numbers that end lines are track ids. A corner on the photo's edge is 0 or 1 too."""
    ending = [line for line in lines if _ends_in_id(line)]
    if any(abs(line.values[-1] - 0.5) > 0.5 + OVERHANG for line in ending):
        return True
    if not ending or any(len(line.values) > 5 and not _ends_in_id(line) for line in lines):
        return False
    if all(len(line.values) <= 6 for line in ending):
        return task != "segment" and all(_is_box(line.values) for line in ending)
    if task == "obb" or all(len(line.values) % 2 for line in ending):
        return all(len(line.values) > 8 or task != "obb" for line in ending)
    if task == "segment" or any(line.values[-1] != 1 for line in ending):
        return False
    if all(len(line.values) == 10 and _is_parallelogram(line.values) for line in ending):
        return True
    if all(sum(word in ("0", "1") for word in line.words[1::2]) > 1 for line in ending):  # It runs along the edge.
        return False
    if len(ending) < SURE:
        raise _ambiguous(
            ending[0], "ends in a corner on the photo's edge or in a confidence and a track id", "take those two off"
        )
    return True


def _flagged(lines: Sequence[Line]) -> bool:
    """Whether every line is a box and the same number of keypoints, each with its visibility of 0, 1 or 2."""
    return len({len(line.values) for line in lines}) == 1 and all(
        len(line.values) >= 7
        and (len(line.values) - 4) % 3 == 0
        and set(line.values[6::3]) <= {0, 1, 2}
        and _is_box(line.values)
        for line in lines
    )


def _keypoints(lines: Sequence[Line], rows: Sequence[Sequence[float]]) -> int:
    """The number of columns after the box that hold keypoints, or 0 if the lines are no poses."""
    if len({len(row) for row in rows}) != 1 or len(rows[0]) < 6 or not all(map(_is_box, rows)):
        return 0
    table = np.array(rows)
    for step in 3, 2:
        columns = (table.shape[1] - 4) // step * step
        if not columns or table.shape[1] - 4 - columns > 1:
            continue
        points = table[:, 4 : 4 + columns].reshape(len(table), -1, step)[..., :2]
        offsets = ((points - table[:, None, :2]) / table[:, None, 2:4])[points.any(axis=2)]
        if not len(offsets) or (abs(offsets).max(axis=1) <= 0.55).mean() < HELD:
            continue
        polygons = table[:, : table.shape[1] // 2 * 2].reshape(len(table), -1, 2)
        if table.shape[1] in (8, 9) and all(map(_is_parallelogram, rows)):
            return 0
        spread = np.ptp(offsets, axis=0).max() > 0.3
        if spread and np.mean([_crosses(polygon) for polygon in polygons[:100]]) >= 0.5 and not _traced(polygons):
            return columns
        around = (offsets.min(axis=0) < -0.1).all() and (offsets.max(axis=0) > 0.1).all()
        if polygons.shape[1] < 7 and not _traced(polygons) and (around or table.shape[1] - 4 == step):
            raise _ambiguous(lines[0], "is a polygon or a box with keypoints", "state its `kpt_shape`")
    return 0


def _traced(polygons: Array) -> bool:
    """Whether the first two pairs are neighbours on an outline, as a box's centre and its size are only by chance."""
    return bool(abs(polygons[:, 0] - polygons[:, 1]).max() < 0.02)


def _is_parallelogram(row: Sequence[float]) -> bool:
    a, b, c, d = np.reshape(row[:8], (4, 2))
    return bool(abs(a + c - b - d).max() < 0.005)


def _crosses(polygon: Array) -> bool:
    """Whether two edges cut each other."""
    edges, ways = np.roll(polygon, -1, axis=0) - polygon, polygon[None] - polygon[:, None]
    sides = edges[:, None, 0] * ways[..., 1] - edges[:, None, 1] * ways[..., 0]
    parted = sides * np.roll(sides, -1, axis=1) < -1e-12
    return bool((parted & parted.T).any())


def _ambiguous(line: Line, readings: str, otherwise: str) -> LabelError:
    return LabelError(
        f"{line.path} does not show whether line {line.number} {readings}; "
        f"add `task: segment` to the data set's YAML for polygons, or else {otherwise}."
    )
