"""Detection: matching a category's graph-union to the subgraphs of a new photo (Ahuja and Todorovic, section 5).

A figure may hold one object or a herd, so the union is matched again and again, to the proposals within it. One that
shows each part once, with the neighbours that the model expects, beats both its halves and the pair that it is in.
"""

import heapq
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.special import expit

from partgraph.category import Category
from partgraph.learning.figure_ground import adapted_belief, belief, fit
from partgraph.learning.graph_union import union_graph
from partgraph.learning.outline import Outliner, pieces
from partgraph.learning.part_graph import part_graph
from partgraph.learning.proposals import FRAGMENT_GAP, Proposals, census, propose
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
SCRAP = 0.25  # of an object; a larger piece of figure beside it is more likely another, mostly hidden
HIDDEN = 0.6  # against the root of its area, the widest gap that something in front can make in an object
LACKING = 0.03  # the coverage of parts that a scrap has to add, across such a gap
NEARLY = -2.0  # log-odds from which something in an empty photo is remembered as a lookalike
AGREEMENT_ODDS = 3.0  # log-odds of being one whole object, for each unit of matched edges a node
USUAL_AGREEMENT, MOST_AGREEMENT = 0.33, 0.6
HOPELESS = -5.0  # log-odds below which a proposal is not matched; its score would be under 0.01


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

    def census(self, scene: Scene, members: Array) -> tuple[Array, Array]:
        fine = self.parts.levels["fine"]
        return census(scene, self.graph.descriptors[fine], self.parts.union.area[fine], members)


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
    single: float  # log-odds that it is one whole object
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
    instances = []
    for group, values in figures(scene, plausible(scene, models)):
        proposals = propose(scene, outliner(values))
        instances += _with_scraps(scene, proposals.members.sum(axis=0) > 0, list(_split(scene, group, proposals)))
    return instances


def figures(scene: Scene, models: Sequence[Model]) -> Iterator[tuple[list[Model], Array]]:
    """Groups of models that see the same figure, each with its belief."""
    beliefs = np.array([belief(model.weights, scene) for model in models]).reshape(-1, len(scene.leaves))
    common = (beliefs > 0.5) * scene.leaves.area @ (beliefs > 0.5).T
    own = common.diagonal()
    count, group = connected_components(common > SAME_FIGURE * (own[:, None] + own - common), directed=False)
    for chosen in (np.flatnonzero(group == number).tolist() for number in range(count)):
        yield (
            [models[index] for index in chosen],
            adapted_belief(np.mean([models[index].weights for index in chosen], axis=0), scene),
        )


def _split(scene: Scene, models: Sequence[Model], proposals: Proposals) -> Iterator[Instance]:
    """The best proposal, then the best of those that it leaves room for. Only one that could be next is matched."""
    cosines = unit(scene.pool(proposals.members)) @ np.array([model.whole for model in models]).T
    ranked, counts = np.argsort(-cosines, axis=1, kind="stable"), np.zeros((2, len(cosines)))
    for number in np.unique(ranked[:, 0]):
        own = ranked[:, 0] == number
        counts[:, own] = models[number].census(scene, proposals.members[own])
    odds = proposals.odds_given(*counts)
    hopes = (odds + AGREEMENT_ODDS * (MOST_AGREEMENT - USUAL_AGREEMENT)).tolist()
    queue: list[tuple[float, int, Instance | None]] = sorted((-h, n, None) for n, h in enumerate(hopes) if h > HOPELESS)
    taken = np.zeros(len(scene.leaves), bool)
    while queue:
        _, index, instance = heapq.heappop(queue)
        if (taken & proposals.members[index]).any():
            continue
        if instance is None:
            instance = _named(scene, [models[n] for n in ranked[index, :RIVALS]], proposals.members[index], odds[index])
            heapq.heappush(queue, (-instance.single, index, instance))
        else:
            taken |= instance.inside
            yield instance


def _with_scraps(scene: Scene, figure: Array, instances: list[Instance]) -> list[Instance]:
    """A leg or a tail that no object claimed goes to the nearest one; a head behind a post too, if that lacks one."""
    leaves = scene.leaves
    if not (whole := [instance for instance in instances if instance.single >= 0]):
        return instances
    owner = np.array([instance.inside for instance in whole]).T @ np.arange(1, len(whole) + 1)
    area, claimed = np.bincount(owner, leaves.area), owner[owner > 0]
    nearest = KDTree(leaves.centre[owner > 0])
    for scrap in pieces(leaves, figure & (owner == 0)):
        gaps, places = nearest.query(leaves.centre[scrap])
        number = np.bincount(claimed[places[gaps <= gaps.min() + FRAGMENT_GAP / 2]]).argmax()
        if leaves.area @ scrap > SCRAP * area[number] or gaps.min() > max(FRAGMENT_GAP, HIDDEN * area[number] ** 0.5):
            continue
        _, coverage = whole[number - 1].model.census(scene, np.array([owner == number, (owner == number) | scrap]))
        if gaps.min() <= FRAGMENT_GAP or coverage[1] > coverage[0] + LACKING:
            owner[scrap] = number
    doubtful = [instance for instance in instances if instance.single < 0 and not owner[instance.inside].any()]
    return [replace(instance, inside=owner == number) for number, instance in enumerate(whole, 1)] + doubtful


def _named(scene: Scene, models: Sequence[Model], inside: Array, odds: float) -> Instance:
    """Of the models, which come in order of likeness, the first that accepts an outline, or else the nearest to it."""
    found, tried = subgraph(scene, inside), list[Instance]()
    for model in models:
        tried.append(verify(scene, model, found, odds))
        if tried[-1].kind >= 0:
            break
    return max(tried, key=lambda instance: instance.kind)


def with_lookalikes(model: Model, scene: Scene, marks: Marks) -> Marks:
    """Add what the model would report in a photo that is known to show none of the category."""
    if marks.figure.any() or marks.possible.any():
        return marks
    misleading = [found.inside for found in candidates(scene, [model]) if found.kind > NEARLY]
    return replace(marks, wrong=np.array(misleading, bool).reshape(-1, len(scene.leaves)))


def winners(instances: Sequence[Instance]) -> list[Instance]:
    """Categories compete for each object, and the closest fit wins. The best score comes first."""
    kept: list[Instance] = []
    for instance in sorted(instances, key=lambda instance: -instance.fit * instance.score):
        inside, area = instance.inside, instance.scene.leaves.area
        taken = np.any([other.inside for other in kept], axis=0)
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
    agreement = min(pairs.agreement.sum() / len(found.graph), MOST_AGREEMENT)
    single = odds + AGREEMENT_ODDS * (agreement - USUAL_AGREEMENT)
    return Instance(
        scene, model, found.inside, found, pairs, alike, fitting, min(fitting - bar(typical), lead) / SOFTNESS, single
    )
