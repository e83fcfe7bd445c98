"""Context: how often, and in what layout, categories occur together (Ahuja and Todorovic, section 1).

Everything is a sum over photos, so a photo can be counted and uncounted without a look at the others.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence

Box = Sequence[int]  # x, y, width and height
Layout = Mapping[str, Sequence[Box]]  # for each category that a photo was searched for, the instances found
Sums = dict[tuple[str, str], dict[str, float]]

OVERLAPPING = 0.5  # the share of the smaller box that lies in the other, as a rider's or a wheel's does
STEP = 2**-10  # Measures are multiples of it, so their sums are exact in any order and can be taken back.


def count(sums: Sums, layout: Layout, sign: int = 1) -> None:
    """Add a photo to the sums of each ordered pair of categories, or take it away."""
    for one, boxes in layout.items():
        for other, others in layout.items() if boxes else ():
            if other != one:
                own = sums.setdefault((one, other), defaultdict(float))
                own["photos"] += sign
                own["together"] += sign * bool(others)
                for box in boxes if others else ():
                    for name, value in placement(box, min(others, key=lambda near: abs(_apart(box, near)))).items():
                        own[name] += sign * round(value / STEP) * STEP


def placement(box: Box, other: Box) -> dict[str, float]:
    """Where `other` lies, as seen from `box`. Lengths are in the square root of that box's area, and y points down."""
    areas = box[2] * box[3] or 1, other[2] * other[3] or 1
    offset = _apart(box, other) / math.sqrt(areas[0])
    common = math.prod(
        max(0, min(box[at] + box[at + 2], other[at] + other[at + 2]) - max(box[at], other[at])) for at in (0, 1)
    )
    if common >= OVERLAPPING * min(areas):
        side = "overlapping"
    elif abs(offset.real) * (box[3] + other[3]) >= abs(offset.imag) * (box[2] + other[2]):
        side = "beside"
    else:
        side = "below" if offset.imag > 0 else "above"
    measures = {"sum_x": offset.real, "sum_y": offset.imag, "sum_distance": abs(offset)}
    return {"pairs": 1, side: 1, **measures, "sum_scale": math.log2(areas[1] / areas[0]) / 2}


def _apart(box: Box, other: Box) -> complex:
    """From the centre of one box to that of the other."""
    return complex(*(other[at] - box[at] + (other[at + 2] - box[at + 2]) / 2 for at in (0, 1)))
