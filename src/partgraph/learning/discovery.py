"""Object discovery as graph matching (Ahuja and Todorovic, section 4.1).

Each photo offers a few candidates that look like objects. Their subgraphs are matched with those of the nearest
candidates in other photos, and within each photo the candidates compete for the support that they get from those. What
wins in many photos, and matches across them, is a category: grass recurs but is no object, and a bystander is an object
but does not recur.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array, Scene, saturated, unit
from partgraph.detection.candidates import (
    SMALLEST_OBJECT,
    Guess,
    Prompter,
    agreement,
    distinct,
    large_pieces,
    prompt_leaves,
    stacked,
    surroundings,
)
from partgraph.detection.outline import Outliner
from partgraph.detection.subgraphs import Subgraph, subgraph
from partgraph.ingest.segmentation_tree import project
from partgraph.matching.regions import match_objects
from partgraph.networks.mask_network import MaskNetwork

FEWEST_PHOTOS = 3  # that show an object, for it to recur
PROMPTS, BOXES = 32, 4  # in a photo: points where it is salient, and the boxes of its salient pieces
SAME_OBJECT = 0.6  # IoU from which the less meritorious of two candidates is dropped
SALIENT = 0.8  # of the photo's mean salience, that a candidate needs
CONTENDERS = 5  # candidates of each photo that are matched,
PARTNERS = 5  # each with so many others, so that the work is linear in photos
STEPS = 6  # of the competition within photos
LINKED = 0.25  # Two winners show the same thing if this share of their graphs matches,
LINKED_RELATIVE = 0.65  # and this share of what the closer partners of each reach.
LEAST_MERIT = 0.05  # the mean that a category needs; textures and scraps of the ground stay under it
UNMOVED = 0.88  # the cosine of two photos' tokens at one place, from which nothing has moved there
STILL = 0.03  # the salience that is left to what never moves before a fixed camera

type Mapper = Callable[..., Iterable]  # `map`, or the like of an executor's


@dataclass(frozen=True)
class Survey:
    """What may be an object in a photo, whatever its category. The most meritorious candidate comes first."""

    scene: Scene
    guesses: list[Guess]
    members: Array  # (candidates, leaves) bool
    merit: Array  # (candidates,) how much each is like an object that the photo is of
    looks: Array  # (candidates, width) unit vectors
    taken: Array  # (leaves,) bool: the objects that have a category

    def without(self, taken: Array) -> Survey:
        """Return the survey less the candidates that lie mostly on these leaves."""
        area, taken = self.scene.leaves.area, taken | self.taken
        free = (self.members & taken) @ area < self.members @ area / 2
        return replace(self, members=self.members[free], merit=self.merit[free], looks=self.looks[free], taken=taken)


class Surveyor:
    """A batch of photos. A survey takes longer than a search, so only those photos get one that are asked for."""

    def __init__(self, scenes: Sequence[Scene], network: MaskNetwork | None, mapper: Mapper = map) -> None:
        self.scenes, self._network, self._mapper, self._made = scenes, network, mapper, dict[int, Survey]()

    def surveys(self, places: Sequence[int], asked: Sequence[int]) -> list[Survey]:
        """Return the surveys of some photos. One that has never been `asked` for has no candidates."""
        if new := [place for place in asked if place not in self._made]:
            scenes, moving = ([each[place] for place in new] for each in (self.scenes, self._movement))
            self._made |= zip(new, self._mapper(partial(survey, self._network), scenes, moving), strict=True)
        return [self._made.get(place) or _unsurveyed(self.scenes[place]) for place in places]

    @cached_property
    def _movement(self) -> list[Array]:
        return movement(self.scenes)


def _unsurveyed(scene: Scene) -> Survey:
    none = stacked(scene.leaves, [])
    return Survey(scene, [], none, np.zeros(0), scene.patches.flat[:0], none.any(axis=0))


def movement(scenes: Sequence[Scene]) -> list[Array]:
    """Return (patches,) for each photo: 1, or STILL where most of the other photos from its camera look the same."""
    tokens, found = [unit(project(scene.patches.flat)) for scene in scenes], []
    for scene, own in zip(scenes, tokens, strict=True):
        grid = scene.patches.salience.shape
        others = [t for s, t in zip(scenes, tokens, strict=True) if s.patches.salience.shape == grid and t is not own]
        unmoved = np.array([np.vecdot(own, other) > UNMOVED for other in others]).reshape(-1, len(own))
        unmoved = unmoved[unmoved.mean(axis=1) > 0.5]
        found.append(np.where(2 * unmoved.sum(axis=0) > max(len(unmoved), FEWEST_PHOTOS - 1), STILL, 1))
    return found


def survey(network: MaskNetwork | None, scene: Scene, moving: Array) -> Survey:
    """Return a photo's candidates: its salient pieces, and the network's guesses wherever it is salient.

    Where several photos come from a fixed camera, only what is `moving` is salient.
    """
    leaves = scene.leaves
    salience = saturated(scene.spread @ (scene.patches.salience.ravel() * moving), leaves.area)
    pieces, guesses = large_pieces(leaves, Outliner(leaves)(salience))[:BOXES], []
    if network:
        prompter = Prompter(network, scene, np.ones(len(leaves), bool))
        guesses = prompter.at_points(prompt_leaves(scene, salience**2 + 0.01, PROMPTS)) + prompter.in_boxes(pieces)
    members = stacked(leaves, [*pieces, *(guess.inside for guess in guesses)])
    merit = _merit(scene, salience, members)
    if guesses:
        vouched = agreement(leaves, members, guesses).max(axis=1)
        merit *= vouched**0.5
        merit[: len(pieces)] *= vouched[: len(pieces)] < SAME_OBJECT  # A guess at the same lacks its halo of ground.
    order = np.argsort(-merit, kind="stable")[: np.count_nonzero(merit)]
    order = order[distinct(leaves, members[order], SAME_OBJECT)]
    looks = unit(scene.pool(members[order]))
    return Survey(scene, guesses, members[order], merit[order], looks, np.zeros(len(leaves), bool))


def _merit(scene: Scene, salience: Array, members: Array) -> Array:
    """An object is salient, holds much of what is, differs from its surroundings, and ends within the photo."""
    leaves = scene.leaves
    area, held, total = members @ leaves.area + 1e-9, members @ (salience * leaves.area), salience @ leaves.area
    outline, framed = (
        (members[:, leaves.edges[:, 0]] != members[:, leaves.edges[:, 1]]) @ leaves.border,
        members @ leaves.frame,
    )
    contrast = 1 - np.vecdot(unit(scene.pool(members)), unit(scene.pool(surroundings(leaves, members))))
    fair = (area >= 2 * SMALLEST_OBJECT) & (2 * framed <= leaves.frame.sum())
    fair &= held / area > total / leaves.area.sum() * SALIENT
    return fair * held / np.sqrt(area * total) * contrast.clip(0) * (outline / (outline + framed + 1)) ** 2


class Contenders:
    """Candidates' subgraphs and how well they match. Discovery asks again after each category, so both are kept."""

    def __init__(self, mapper: Mapper = map) -> None:
        self._mapper = mapper
        self._numbers: dict[tuple[str, bytes], int] = {}  # by photo and leaves
        self._likeness: dict[tuple[int, int], float] = {}
        self.graphs: list[Subgraph] = []

    def numbered(self, surveys: Sequence[Survey]) -> Array:
        """Return the place in `graphs` of each photo's best candidates, one photo after another."""
        wanted = [{(one.scene.key, inside.tobytes()): inside for inside in one.members[:CONTENDERS]} for one in surveys]
        new = [{key: inside for key, inside in own.items() if key not in self._numbers} for own in wanted]
        scenes, new = [one.scene for one in compress(surveys, new)], list(filter(None, new))
        for own, graphs in zip(new, self._mapper(_subgraphs, scenes, [list(own.values()) for own in new]), strict=True):
            self._numbers |= {key: number for number, key in enumerate(own, len(self.graphs))}
            self.graphs += graphs
        return np.array([self._numbers[key] for own in wanted for key in own])

    def likeness(self, pairs: Array) -> list[float]:
        """Return the `graph_likeness` of each of (pairs, 2) places in `graphs`."""
        wanted = [(one, other) for one, other in pairs.tolist()]
        new = [pair for pair in wanted if pair not in self._likeness]
        sides = ([self.graphs[pair[side]] for pair in new] for side in (0, 1))
        self._likeness |= zip(new, self._mapper(graph_likeness, *sides), strict=True)
        return [self._likeness[pair] for pair in wanted]


def discover(surveys: Sequence[Survey], contenders: Contenders) -> dict[int, int]:
    """Return the photos that show the dominant recurring object, each with the place of its candidate."""
    if sum(bool(len(one.merit)) for one in surveys) < FEWEST_PHOTOS:
        return {}
    numbers = contenders.numbered(surveys)
    graphs = [contenders.graphs[number] for number in numbers]
    photo, place = np.array([(n, k) for n, one in enumerate(surveys) for k in range(len(one.merit[:CONTENDERS]))]).T
    merit, likeness = np.concatenate([one.merit[:CONTENDERS] for one in surveys]) + 1e-9, np.zeros((len(graphs),) * 2)
    signatures = np.array([_signature(graph) for graph in graphs])
    cosines = signatures @ signatures.T

    def compare(among: Array) -> None:
        pairs = among[shortlist(cosines[np.ix_(among, among)] * merit[among] ** 0.25, photo[among])]
        one, other = pairs.T
        likeness[one, other] = likeness[other, one] = contenders.likeness(numbers[pairs])

    compare(np.arange(len(graphs)))
    share = merit / np.bincount(photo, merit)[photo]
    for _ in range(STEPS):
        share = merit**2 * (likeness**2 @ np.sqrt(share) + 1e-9)
        share /= np.bincount(photo, share)[photo]
    compare(winners := np.array([np.argmax(share * (photo == number)) for number in np.unique(photo)]))
    among = likeness[np.ix_(winners, winners)]
    best = np.sort(among, axis=1)[:, -2:].mean(axis=1)
    _, group = connected_components(among >= np.maximum(LINKED, LINKED_RELATIVE * np.maximum(best[:, None], best)))
    enclosed = np.concatenate([_enclosed(one) for one in surveys])
    worth = np.bincount(group, best * (merit * enclosed)[winners]) * (np.bincount(group) >= FEWEST_PHOTOS)
    chosen = winners[group == worth.argmax()]
    if not worth.any() or merit[chosen].mean() < LEAST_MERIT:
        return {}
    return {int(photo[n]): int(place[n]) for n in chosen}


def _enclosed(photo: Survey) -> Array:
    """1 for each contender that the frame does not cut. A building that recurs behind people matches itself best."""
    leaves, members = photo.scene.leaves, photo.members[:CONTENDERS]
    return np.exp(-(members @ leaves.frame) / np.sqrt(members @ leaves.area))


def shortlist(similarity: Array, photo: Array) -> Array:
    """Return (pairs, 2): each candidate with the most similar one in each of a few other photos."""
    pairs = set()
    for one, order in enumerate(np.argsort(-similarity, axis=1, kind="stable")):
        order = order[photo[order] != photo[one]]
        for other in order[np.sort(np.unique(photo[order], return_index=True)[1])[:PARTNERS]].tolist():
            pairs.add((min(one, other), max(one, other)))
    return np.array(sorted(pairs))


def graph_likeness(one: Subgraph, other: Subgraph) -> float:
    """Return how much of two subgraphs matches, and how well, from 0 to 1."""
    found = match_objects(one.graph, one.root, other.graph, other.root)
    left, right = np.sqrt(one.graph.area), np.sqrt(other.graph.area)
    return float(found.affinity @ np.sqrt(left[found.left] * right[found.right]) / np.sqrt(left.sum() * right.sum()))


def _subgraphs(scene: Scene, outlines: Sequence[Array]) -> list[Subgraph]:
    return [subgraph(scene, inside) for inside in outlines]


def _signature(found: Subgraph) -> Array:
    """One vector, by which partners are shortlisted."""
    graph = found.graph
    return graph.descriptors[found.root] if graph.descriptors.size else unit(graph.area @ (graph.properties - 0.5))
