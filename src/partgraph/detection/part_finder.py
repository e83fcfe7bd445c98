"""The parts of one outline. Its leaves vote, equal votes merge into regions, and one match says which parts it has."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from partgraph.data.category import Category
from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.cells import places_in
from partgraph.detection.cores import nearness
from partgraph.detection.layout import Outlook, match_parts
from partgraph.detection.part_graph import Parts
from partgraph.detection.part_votes import Regression, diffused, shared_with_kin

CLAIM = 0.01  # by which a learned part that has a name outvotes "no part", where its core is the nearest


@dataclass(frozen=True)
class FoundParts:
    """The parts that an outline has, at both levels, after the whole object."""

    parts: Array  # (found,) places in the model's parts, ascending
    members: Array  # (found, leaves) bool: all the pieces of each, and the parts that it contains
    likeness: Array  # (found,) in [0, 1]
    tiles: dict[str, Array]  # (leaves,) for each level: the leaf's part, as a place in the model's parts, or -1


class PartFinder:
    """Divides outlines among the parts of one category."""

    def __init__(self, category: Category, parts: Parts) -> None:
        self._category, self._parts = category, parts
        self._fine, self._coarse = (np.flatnonzero(parts.levels[level]) for level in ("fine", "coarse"))
        self._descriptors = unit(parts.union.descriptors)
        self._outlook = Outlook(
            parts.shares[self._fine], parts.heights[self._fine], parts.neighbours[np.ix_(self._fine, self._fine)]
        )

    def __call__(self, scene: Scene, inside: Array) -> FoundParts:
        """Return the parts of an outline. A part that the match leaves out has no leaf."""
        leaves, places = scene.leaves, places_in(scene, inside)[inside]
        votes = diffused(leaves, inside, shared_with_kin(scene, inside, places, self._votes(scene, inside, places)))
        matched = match_parts(self._outlook, leaves, inside, votes, places[:, 0])
        # Other leaves go to the best of the matched parts, as a second wheel does, or to no part.
        choices = np.append(matched, np.arange(len(self._fine), votes.shape[1]))
        fine = np.full(len(inside), -1)
        fine[inside] = np.append(self._fine, -1)[choices[votes[:, choices].argmax(axis=1)]]
        found = self._fine[matched]
        holder = np.full(len(self._parts.union) + 1, -1)
        holder[found] = self._holders(scene, found, fine == found[:, None])
        tiles = {"fine": fine, "coarse": holder[fine]}
        parts = np.unique([0, *found, *holder[found], *np.flatnonzero(self._within[:, found].any(axis=1))])
        members = (self._within[parts][:, fine] & (fine >= 0)) | (tiles["coarse"] == parts[:, None])
        members[0] = inside
        return FoundParts(parts, members, self._likeness(scene, parts, members), tiles)

    @cached_property
    def _regression(self) -> Regression:
        taught = self._parts.union.ids[self._parts.taught & self._parts.levels["fine"]]
        assert self._category.examples
        return Regression(self._category.examples, taught, self._category.sample)

    @cached_property
    def _within(self) -> Array:
        """(parts, parts): whether the column is the row, or a taught part that the row contains."""
        within = np.eye(len(self._parts.union), dtype=bool)
        for part in np.flatnonzero(self._parts.taught):
            above = part
            while above := self._parts.parent[above]:
                within[above, part] = True
        return within

    def _votes(self, scene: Scene, inside: Array, places: Array) -> Array:
        """(leaves inside, fine parts), and a column more for no part if the parts are taught."""
        parts, taught = self._parts, self._parts.taught[self._fine]
        if not taught.all():
            near = scene.spread[inside] @ nearness(scene.patches.flat, parts.prototypes)
            learned = np.column_stack([near[:, parts.owners == part].max(axis=1) for part in self._fine[~taught]])
            if not taught.any():
                return learned
        regressed = self._regression(scene, inside, places)
        votes = np.repeat(regressed[:, -1:], len(taught) + 1, axis=1)
        votes[:, np.flatnonzero(taught)] = regressed[:, :-1]
        if not taught.all():
            votes[:, np.flatnonzero(~taught)] += CLAIM + learned - near.max(axis=1, keepdims=True)
        return votes

    def _holders(self, scene: Scene, found: Array, members: Array) -> Array:
        """The coarse part of each fine one: itself, the taught part around it, or the one that it is most like."""
        holds = self._within[np.ix_(self._coarse, found)]
        alike = self._descriptors[self._coarse] @ unit(scene.pool(members)).T
        absent = np.isin(self._coarse, self._fine) & ~np.isin(self._coarse, found)
        return self._coarse[np.where(holds, np.inf, np.where(absent[:, None], -np.inf, alike)).argmax(axis=0)]

    def _likeness(self, scene: Scene, parts: Array, members: Array) -> Array:
        """The cosine with each part's descriptor or, without any, how near it is to its usual size."""
        if scene.patches.tokens.size:
            return np.vecdot(unit(scene.pool(members)), self._descriptors[parts]).clip(0, 1)
        union, area = self._parts.union, members @ scene.leaves.area
        ratio = area / area[0] / union.mean(union.area)[parts]
        return np.minimum(ratio, 1 / ratio)
