"""What users see of a graph-union: its established parts, as a tree with neighbours and two levels."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partgraph.data.category import Category, Cells, PartTree, Union, select
from partgraph.data.scene import Array, unit
from partgraph.detection.cores import core_heights, grouped, merged

COVER = 0.78  # A level has the fewest parts that, on average, cover this share of what all its nodes do.
USUALLY = 0.25  # An edge is the model's if it held in this share of the occurrences of its rarer, or inner, end.
SELDOM = 0.15  # A part that no coarse part held in this share of its occurrences lies directly in the whole.
ENCLOSED = 0.5  # One taught part contains another if it did in more than this share of the occurrences of both.
BARE = 0.1  # With less of it outside the parts that it contains, a taught part leaves the fine level to those.


@dataclass(frozen=True)
class Parts(PartTree):
    cores: Array  # (cores, width) the few tokens that candidates are scored by
    cored: bool  # whether the learned fine level is that of the cores
    prototypes: Array  # (prototypes, width) the tokens that stand for the learned fine parts, one or more for each
    owners: Array  # (prototypes,) the part of each
    shares: Array  # (parts,) of an object, that a fine part usually has
    heights: Array  # (parts, 2) the mean and the variance of its height, in radii of gyration below the centroid
    taught: Array  # (parts,) bool


def parts_of(category: Category) -> Parts:
    """Return a category's parts. Taught ones, if it has any, are its levels, with the learned ones that have names."""
    parts = part_graph(category.union, category.part_names, category.heirs, category.sample)
    union, examples = parts.union, category.examples
    if examples is None or not (taught := np.isin(union.ids, category.taught)).any():
        return parts
    area, support = union.mean(union.area), np.maximum(union.support, 1)
    # Sizes are compared over all occurrences, which keeps cycles out.
    holds = union.contains / union.together.clip(1) * np.outer(taught, taught) * (area[:, None] > area)
    holds[0] = ENCLOSED
    parent = np.where(taught, holds.argmax(axis=0), np.where(taught[parts.parent], 0, parts.parent))
    named = parts.levels["fine"] & np.isin(union.ids, list(category.part_names)) & ~taught & parts.cored
    own = examples.parts == union.ids[:, None]
    heights = np.where(taught[:, None], _moments(own, examples.places[:, 0].astype(float)), parts.heights)
    bare = area - (union.contains * taught) @ area / support
    filled = ((bare < BARE * area) & np.isin(np.arange(len(union)), parent[taught])) | ~own.any(axis=1)
    levels = {"coarse": (taught & (parent == 0)) | named, "fine": (taught & ~filled) | named}
    shares = np.where(taught, np.maximum(bare, BARE * area), parts.shares)
    return replace(parts, parent=parent, levels=levels, shares=shares, heights=heights, taught=taught)


def part_graph(
    nodes: Union, named: Collection[int] = (), heirs: Mapping[int, int] | None = None, sample: Sequence[Cells] = ()
) -> Parts:
    """Return the learned parts. Fine parts that are `named` stay in the fine level as the category grows."""
    union = select(nodes, nodes.established)
    area, support = union.mean(union.area), np.maximum(union.support, 1)
    coarse, fine = (_level(counts, area) for counts in union.levels.T)
    # A parent is a larger part of the coarse level, or else the whole, so there are no cycles.
    holds = union.contains / support * (area[:, None] > area)
    coarse &= holds[coarse].max(axis=0) < USUALLY
    holds *= coarse[:, None] & ~coarse
    holds[0] = SELDOM
    often = union.adjacent / np.minimum(support, support[:, None]) >= USUALLY
    neighbours = union.strength / np.maximum(union.adjacent, 1) * often
    tree, looks = (union, holds.argmax(axis=0), neighbours), unit(union.descriptors[fine])
    flat, untaught = np.zeros((len(union), 2)), np.zeros(len(union), bool)
    # A part that was joined to another is no part any more, and its core stands for that one.
    ids = np.array([(heirs or {}).get(part, part) for part in nodes.ids.tolist()])
    used = (nodes.cores[:, -1] > 0) & np.isin(ids, union.ids)
    if (mass := nodes.cores[used, -1]).sum() <= union.occurrences / 2:  # Those of format 2 have added no cores.
        levels = {"coarse": coarse, "fine": fine}
        return Parts(*tree, levels, looks, False, looks, np.flatnonzero(fine), area, flat, untaught)
    means, place = nodes.cores[used, :-1] / mass[:, None], np.searchsorted(union.ids, ids[used])
    heights = core_heights(means, sample)
    # Joining may make a part coarse, and its cores still lead their groups.
    wide = coarse[place] & ~np.isin(ids[used], list((heirs or {}).values()))
    leading = np.isin(ids[used], list(named)) & ~wide
    owners = place[grouped(means, mass, heights, np.arange(len(mass)) + len(mass) * wide, leading)]
    held = (owners == np.c_[: len(union)]) * mass / mass.sum()
    levels, usual = {"coarse": coarse, "fine": held.any(axis=1)}, (held.sum(axis=1), _moments(held, heights))
    return Parts(*tree, levels, merged(nodes.cores[used]), True, means, owners, *usual, untaught)


def _moments(weights: Array, values: Array) -> Array:
    """(rows, 2) the mean and the variance of the values, by each row of weights."""
    mean, square = (weights @ np.column_stack([values, values**2])).T / weights.sum(axis=1).clip(1e-9)
    return np.column_stack([mean, square - mean**2])


def _level(counts: Array, area: Array) -> Array:
    """The parts that were most often in a level; the whole object if none ever was."""
    order = np.argsort(-counts, kind="stable")
    covered = (counts * area)[order]
    chosen = np.zeros(len(counts), bool)
    chosen[order] = np.cumsum(covered) - covered < COVER * covered.sum()
    chosen[0] = not chosen.any()
    return chosen
