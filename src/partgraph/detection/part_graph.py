"""What users see of a graph-union: its established parts, as a tree with neighbours and two levels."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from partgraph.data.category import PartTree, Union, select
from partgraph.data.scene import Array, unit
from partgraph.detection.cores import merged

COVER = 0.78  # A level has the fewest parts that, on average, cover this share of what all its nodes do.
USUALLY = 0.25  # An edge is the model's if it held in this share of the occurrences of its rarer, or inner, end.
SELDOM = 0.15  # A part that no coarse part held in this share of its occurrences lies directly in the whole.


@dataclass(frozen=True)
class Parts(PartTree):
    cores: Array  # (parts of the fine level, width) the token that stands for each
    cored: bool  # whether the fine level is that of the cores


def part_graph(union: Union, named: Collection[int] = ()) -> Parts:
    """The fine parts that users have `named` stay in the fine level as the category grows."""
    union = select(union, union.established)
    area, support = union.mean(union.area), np.maximum(union.support, 1)
    coarse, fine = (_level(counts, area) for counts in union.levels.T)
    # A parent is a larger part of the coarse level, or else the whole, so there are no cycles.
    holds = union.contains / support * (area[:, None] > area)
    coarse &= holds[coarse].max(axis=0) < USUALLY
    holds *= coarse[:, None] & ~coarse
    holds[0] = SELDOM
    often = union.adjacent / np.minimum(support, support[:, None]) >= USUALLY
    neighbours = union.strength / np.maximum(union.adjacent, 1) * often
    levels = {"coarse": coarse, "fine": fine}
    looks = unit(union.descriptors[fine])
    if cored := bool(union.cores[:, -1].sum() > union.occurrences / 2):  # Those of format 2 have added none.
        cores = merged(union.cores, np.isin(union.ids, list(named)) & ~coarse)
        levels["fine"] = kept = cores[:, -1] > 0
        looks = cores[kept, :-1] / cores[kept, -1:]
    return Parts(union, holds.argmax(axis=0), neighbours, levels, looks, cored)


def _level(counts: Array, area: Array) -> Array:
    """The parts that were most often in a level; the whole object if none ever was."""
    order = np.argsort(-counts, kind="stable")
    covered = (counts * area)[order]
    chosen = np.zeros(len(counts), bool)
    chosen[order] = np.cumsum(covered) - covered < COVER * covered.sum()
    chosen[0] = not chosen.any()
    return chosen
