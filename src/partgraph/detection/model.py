"""A category prepared for matching, and a subgraph of a photo that has been matched with it."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from partgraph.data.category import Category
from partgraph.data.scene import Array, Scene
from partgraph.detection.figure_ground import fit
from partgraph.detection.part_graph import part_graph
from partgraph.detection.scoring import SOFTNESS, bar, typical_likeness
from partgraph.detection.subgraphs import Subgraph
from partgraph.matching.regions import likeness, match_objects, union_graph
from partgraph.matching.replicator import Match

FULL_COVERAGE = 0.6  # the share of the model that a whole object in any one view is expected to match
COVERAGE_POWER = 0.15  # how gently the fit falls below that, since objects are often partly hidden
NEARER = 0.6  # A lookalike wins below this share of the distance to the category: one thing proves less than many.


class Model:
    """A category, prepared for matching."""

    def __init__(self, category: Category) -> None:
        self.category = category
        self.parts = part_graph(category.union, category.part_names)
        self.graph = union_graph(self.parts.union)
        self.weights = fit(category.figure_ground)
        self.typical = typical_likeness(self.parts.union)
        self.importance = self.parts.union.support * np.sqrt(self.graph.area)
        self.whole = self.graph.descriptors[0]


@dataclass(frozen=True)
class MetaRegions:
    tiles: Array  # on the photo's pixels
    count: int  # that the class has


@dataclass(frozen=True)
class Instance:
    """A subgraph of a scene that has been matched with a model."""

    scene: Scene
    model: Model
    inside: Array  # (leaves,) the subgraph, and any scraps of figure that it has taken in
    found: Subgraph
    match: Match  # from the model's parts to the subgraph's nodes
    likeness: Array  # (pairs,)
    fit: float  # their weighted mean
    kind: float  # log-odds that it is of the category
    single: float = np.inf  # log-odds that it is one whole object
    meta_regions: MetaRegions | None = None  # They stand in for the parts of an abstracted class.

    @property
    def agreement(self) -> float:
        """Matched edges for each node."""
        return float(self.match.agreement.sum() / len(self.found.graph))

    @property
    def score(self) -> float:
        return float(expit(-np.logaddexp(-self.kind, -self.single)))


def verify(scene: Scene, model: Model, found: Subgraph) -> Instance:
    """Match a subgraph, and judge it by how much matches and how well."""
    pairs = match_objects(model.graph, 0, found.graph, found.root)
    alike, weights = likeness(model.graph, found.graph)[pairs.left, pairs.right], model.importance[pairs.left]
    covered = min(1, weights.sum() / model.importance.sum() / FULL_COVERAGE)
    fitting = np.average(alike, weights=weights) * covered**COVERAGE_POWER
    typical = np.average(model.typical[pairs.left], weights=weights)
    whole = found.graph.descriptors[found.root]
    lookalike = (model.category.figure_ground.lookalikes @ whole).max(initial=-1)
    lead = (1 - lookalike) - NEARER * (1 - whole @ model.whole)
    kind = min(fitting - bar(typical), lead) / SOFTNESS
    return Instance(scene, model, found.inside, found, pairs, alike, fitting, kind)
