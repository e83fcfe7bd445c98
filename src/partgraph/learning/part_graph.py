"""What users see of a graph-union: its established parts, as a tree with neighbours and two levels."""

from dataclasses import dataclass

import numpy as np

from partgraph.category import Union
from partgraph.learning.graph_union import select
from partgraph.scene import Array

LEVELS = {"coarse": 0.45, "fine": 0.2}  # the largest share of the object that a part of each level has
USUALLY = 0.3  # An edge is the model's if it held in this share of the occurrences that had both its ends.


@dataclass(frozen=True)
class PartGraph:
    union: Union  # of the established parts alone
    parent: Array  # (parts,) the whole is its own parent
    neighbours: Array  # (parts, parts) mean strength, or 0
    levels: dict[str, Array]  # (parts,) bool for each of LEVELS; no part of a level contains another


def part_graph(union: Union) -> PartGraph:
    union = select(union, union.established)
    area, together = union.mean(union.area), union.together + 0.5
    # Only a larger part can be a parent, so there are no cycles.
    holds = union.contains / together * (area[:, None] > area)
    inner = holds.copy()
    inner[0] = USUALLY
    parent = inner.argmax(axis=0)
    neighbours = union.strength / np.maximum(union.adjacent, 1) * (union.adjacent / together >= USUALLY)
    nested = holds > USUALLY / 2
    return PartGraph(union, parent, neighbours, {name: _level(union, nested, most) for name, most in LEVELS.items()})


def _level(union: Union, nested: Array, most: float) -> Array:
    """Parts that are large and well supported, none within another; the whole object if there are none."""
    area = union.mean(union.area)
    chosen = np.zeros(len(union), bool)
    for part in np.argsort(-union.support * np.sqrt(area), kind="stable"):
        chosen[part] = area[part] <= most and not (chosen & (nested[part] | nested[:, part])).any()
    chosen[0] = not chosen.any()
    return chosen
