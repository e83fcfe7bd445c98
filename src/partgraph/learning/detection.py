"""Detection: matching a category's graph-union to the subgraphs of a new photo (Ahuja and Todorovic, section 5)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partgraph.category import Category
from partgraph.learning.figure_ground import belief, fit
from partgraph.learning.graph_union import union_graph
from partgraph.learning.outline import Outliner
from partgraph.learning.part_graph import part_graph
from partgraph.learning.proposals import objects
from partgraph.learning.scoring import score, typical_likeness
from partgraph.learning.subgraphs import Subgraph, subgraph
from partgraph.matching.regions import likeness, match_objects
from partgraph.matching.replicator import Match
from partgraph.scene import Array, Scene, unit

FULL_COVERAGE = 0.6  # the share of the model that a whole object in any one view is expected to match
COVERAGE_POWER = 0.15  # how gently the fit falls below that, since objects are often partly hidden
REGION_VOTE = 0.03  # what lying in a part's matched region adds to a leaf's cosine with that part
TRACE = 0.3  # of its usual size; an unmatched part that wins less of an instance is missing
SAME_OBJECT = 0.5  # An instance is dropped if better ones have taken this share of it.


class Model:
    """A category, prepared for matching."""

    def __init__(self, category: Category, meta_regions: int = 0) -> None:
        self.category, self.meta_regions = category, meta_regions
        self.parts = part_graph(category.union)
        self.graph = union_graph(self.parts.union)
        self.weights = fit(category.figure_ground)
        self.typical = typical_likeness(self.parts.union)
        self.importance = self.parts.union.support * np.sqrt(self.graph.area)


@dataclass(frozen=True)
class Instance:
    """A subgraph of a scene that has been matched with a model."""

    model: Model
    found: Subgraph
    match: Match  # from the model's parts to the subgraph's nodes
    likeness: Array  # (pairs,)
    score: float
    meta_regions: Array | None = None  # of an abstracted class, on the photo's pixels; they stand in for parts


def candidates(scene: Scene, models: Sequence[Model]) -> list[Instance]:
    """Every subgraph that a model's figure covers, whatever its score."""
    outliner = Outliner(scene.leaves)
    return [
        verify(model, subgraph(scene, inside))
        for model in models
        for inside in objects(scene, outliner(belief(model.weights, scene)), model.graph.descriptors[0])
    ]


def winners(scene: Scene, instances: Sequence[Instance]) -> list[Instance]:
    """Categories compete for each object; best first."""
    area = scene.leaves.area
    kept, taken = [], np.zeros(len(area), bool)
    for instance in sorted(instances, key=lambda instance: -instance.score):
        inside = instance.found.inside
        if area @ (inside & taken) < SAME_OBJECT * (area @ inside):
            kept.append(instance)
            taken |= inside
    return kept


def verify(model: Model, found: Subgraph) -> Instance:
    """Score a subgraph by how alike its matched regions and their parts are, and by how much of the model matches."""
    pairs = match_objects(model.graph, 0, found.graph, found.root)
    alike, weights = likeness(model.graph, found.graph)[pairs.left, pairs.right], model.importance[pairs.left]
    coverage = min(1, weights.sum() / model.importance.sum() / FULL_COVERAGE)
    fitting = np.average(alike, weights=weights) * coverage**COVERAGE_POWER
    return Instance(model, found, pairs, alike, score(fitting, np.average(model.typical[pairs.left], weights=weights)))


def tile(scene: Scene, instance: Instance, level: str) -> Array:
    """(leaves,) the place in one level of the part that each leaf of an instance belongs to, or -1 outside it.

    Matched regions need not cover the instance, so each leaf weighs the region that it lies in with its own look.
    """
    model, inside, pairs = instance.model, instance.found.inside, instance.match
    area, centre = scene.leaves.area[inside], scene.leaves.centre[inside]
    votes = model.graph.descriptors @ unit(scene.spread[inside] @ scene.patches.flat).T
    for part, members in zip(pairs.left, instance.found.members[pairs.right][:, inside], strict=True):
        distance = np.linalg.norm(centre - centre[members].mean(axis=0), axis=1) / np.sqrt(area.sum())
        votes[part] += REGION_VOTE * members + 1e-3 / (1 + distance)  # Without descriptors, nearness decides.
    offered = np.flatnonzero(model.parts.levels[level])
    won = np.bincount(votes[offered].argmax(axis=0), area, len(offered)) / area.sum()
    offered = offered[np.isin(offered, pairs.left) | (won >= TRACE * model.graph.area[offered]) | (won == won.max())]
    tiles = np.full(len(inside), -1)
    tiles[inside] = (np.cumsum(model.parts.levels[level]) - 1)[offered[votes[offered].argmax(axis=0)]]
    return tiles
