"""Detection: matching a category's graph-union to the subgraphs of a new photo (Ahuja and Todorovic, section 5).

A figure may hold one object or a herd, so the union is matched again and again, to the proposals within it. One that
shows each part once, with the neighbours that the model expects, beats both its halves and the pair that it is in.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.special import expit

from partgraph.category import Category
from partgraph.learning.figure_ground import belief, fit
from partgraph.learning.graph_union import union_graph
from partgraph.learning.outline import Outliner
from partgraph.learning.part_graph import part_graph
from partgraph.learning.proposals import propose
from partgraph.learning.scoring import SOFTNESS, bar, typical_likeness
from partgraph.learning.subgraphs import Subgraph, subgraph
from partgraph.learning.supervision import Marks
from partgraph.matching.regions import likeness, match_objects
from partgraph.matching.replicator import Match
from partgraph.scene import Array, Scene, unit

FULL_COVERAGE = 0.6  # the share of the model that a whole object in any one view is expected to match
COVERAGE_POWER = 0.15  # how gently the fit falls below that, since objects are often partly hidden
PLAUSIBLE = 0.8  # of a category's bar; it is looked for only where some region is this like its whole
SAME_FIGURE = 0.4  # Categories whose figures overlap by this IoU see the same objects, and share one outline.
SAME_OBJECT = 0.5  # An instance is dropped if better ones have taken this share of it.
RIVALS = 2  # the categories most like a proposal, which are matched to it
NEARLY = -2.0  # log-odds from which something in an empty photo is remembered as a lookalike
HOPE = 0.0  # log-odds that a match may add to what a proposal's descriptor alone promises

# Log-odds of being one whole object, for a unit of each measure of the match; they add to the proposal's own.
ODDS = {"prior": -3.3, "fit": 7.0, "agreement": 6.0, "repeated": -10.0}


class Model:
    """A category, prepared for matching."""

    def __init__(self, category: Category) -> None:
        self.category = category
        self.parts = part_graph(category.union)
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
    found: Subgraph
    match: Match  # from the model's parts to the subgraph's nodes
    likeness: Array  # (pairs,)
    fit: float  # their weighted mean
    kind: float  # log-odds that it is of the category
    single: float  # log-odds that it is one whole object
    measures: dict[str, float]  # those behind `single`
    meta_regions: MetaRegions | None = None  # They stand in for the parts of an abstracted class.

    @property
    def score(self) -> float:
        return float(expit(-np.logaddexp(-self.kind, -self.single)))


def plausible(scene: Scene, models: Sequence[Model]) -> list[Model]:
    if not scene.patches.tokens.shape[2]:
        return list(models)
    regions = unit(scene.pool(scene.tree.members))
    return [model for model in models if (regions @ model.whole).max() >= PLAUSIBLE * bar(model.typical[0])]


def candidates(scene: Scene, models: Sequence[Model]) -> list[Instance]:
    """The objects in the figure of each model, whatever their scores. Those of different figures may overlap."""
    outliner = Outliner(scene.leaves)
    return [
        instance
        for group, values in figures(scene, plausible(scene, models))
        for instance in _split(scene, group, outliner(values))
    ]


def figures(scene: Scene, models: Sequence[Model]) -> Iterator[tuple[list[Model], Array]]:
    """Groups of models that see the same figure, each with its belief."""
    beliefs = np.array([belief(model.weights, scene) for model in models]).reshape(-1, len(scene.leaves))
    common = (beliefs > 0.5) * scene.leaves.area @ (beliefs > 0.5).T
    own = common.diagonal()
    count, group = connected_components(common > SAME_FIGURE * (own[:, None] + own - common), directed=False)
    for chosen in (np.flatnonzero(group == number).tolist() for number in range(count)):
        yield [models[index] for index in chosen], beliefs[chosen].mean(axis=0)


def _split(scene: Scene, models: Sequence[Model], figure: Array) -> Iterator[Instance]:
    """The best proposal, then the best of those that it leaves room for. Only one that could be next is matched."""
    proposals = propose(scene, figure)
    cosines = unit(scene.pool(proposals.members)) @ np.array([model.whole for model in models]).T
    promise = (cosines / [model.typical[0] for model in models]).max(axis=1)
    odds = proposals.odds
    hopes = odds + ODDS["prior"] + ODDS["fit"] * promise + HOPE if scene.patches.tokens.shape[2] else odds
    queue: list[tuple[float, int, Instance | None]] = sorted((-hope, n, None) for n, hope in enumerate(hopes.tolist()))
    taken = np.zeros(len(figure), bool)
    while queue:
        _, index, instance = heapq.heappop(queue)
        if (taken & proposals.members[index]).any():
            continue
        if instance is None:
            found = subgraph(scene, proposals.members[index])
            rivals = [verify(scene, models[n], found, odds[index]) for n in np.argsort(-cosines[index])[:RIVALS]]
            instance = next((rival for rival in rivals if rival.kind >= 0), max(rivals, key=lambda rival: rival.kind))
            heapq.heappush(queue, (-instance.single, index, instance))
        else:
            taken |= instance.found.inside
            yield instance


def with_lookalikes(model: Model, scene: Scene, marks: Marks) -> Marks:
    """Add what the model would report in a photo that is known to show none of the category."""
    if marks.figure.any() or marks.possible.any():
        return marks
    misleading = [found.found.inside for found in candidates(scene, [model]) if found.kind > NEARLY]
    return replace(marks, wrong=np.array(misleading, bool).reshape(-1, len(scene.leaves)))


def winners(instances: Sequence[Instance]) -> list[Instance]:
    """Categories compete for each object, and the closest fit wins. The best score comes first."""
    kept: list[Instance] = []
    for instance in sorted(instances, key=lambda instance: -instance.fit * instance.score):
        inside, area = instance.found.inside, instance.scene.leaves.area
        taken = np.any([other.found.inside for other in kept], axis=0)
        if area @ (inside & taken) < SAME_OBJECT * (area @ inside):
            kept.append(instance)
    return sorted(kept, key=lambda instance: -instance.score)


def verify(scene: Scene, model: Model, found: Subgraph, odds: float) -> Instance:
    """Match a subgraph, whose `odds` of being one object are known, and judge it by how much matches and how well."""
    pairs = match_objects(model.graph, 0, found.graph, found.root)
    alike, weights = likeness(model.graph, found.graph)[pairs.left, pairs.right], model.importance[pairs.left]
    covered = min(1, weights.sum() / model.importance.sum() / FULL_COVERAGE)
    fitting = np.average(alike, weights=weights) * covered**COVERAGE_POWER
    typical = np.average(model.typical[pairs.left], weights=weights)
    whole = found.graph.descriptors[found.root]
    lead = whole @ model.whole - (model.category.figure_ground.lookalikes @ whole).max(initial=-1)
    measures = {
        "prior": 1,
        "fit": fitting / typical,
        "agreement": pairs.agreement.sum() / len(found.graph),
        "repeated": _repetition(scene, model, found.inside),
    }
    single = odds + sum(weight * measures[name] for name, weight in ODDS.items())
    return Instance(
        scene, model, found, pairs, alike, fitting, min(fitting - bar(typical), lead) / SOFTNESS, single, measures
    )


def _repetition(scene: Scene, model: Model, inside: Array) -> float:
    """How far each part is strewn over a set of leaves, against the whole set: 1 if it is everywhere."""
    parts = model.graph.descriptors[model.parts.levels["fine"]]
    if len(parts) < 2 or not parts.shape[1]:
        return 0.5
    area, centre = scene.leaves.area[inside], scene.leaves.centre[inside]
    votes = scene.spread[inside] @ (scene.patches.flat @ unit(parts - parts.mean(axis=0)).T)
    shares = np.eye(len(parts))[(votes - area @ votes / area.sum()).argmax(axis=1)].T * area
    centre = centre - area @ centre / area.sum()
    between = ((shares @ centre) ** 2).sum(axis=1) @ (1 / (shares.sum(axis=1) + 1e-9))
    return float(1 - between / (area @ (centre**2).sum(axis=1) + 1e-9))
