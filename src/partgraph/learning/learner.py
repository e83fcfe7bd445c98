"""Finding a category's occurrences in unlabelled photos.

The first ones are candidates that recur, or that are like the category. A trial model is learned from them and looked
for in every photo, and what it finds teaches the next. What is like the category and was not chosen is unknown, and
never ground: or each round would unlearn the objects that the one before had missed.
"""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from partgraph.data.category import Category, Evidence, Lesson
from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import large_pieces, stacked, surroundings
from partgraph.detection.figure_ground import adapted_belief, belief, figure_shares, fit, with_figure, with_photo
from partgraph.detection.model import Model
from partgraph.detection.outline import Outliner
from partgraph.detection.scoring import bar, typical_cosine
from partgraph.detection.search import FAINT, divide, find_objects, present
from partgraph.detection.selection import covered
from partgraph.detection.subgraphs import subgraph
from partgraph.learning.discovery import FEWEST_PHOTOS, Contenders, Mapper, Survey, discover
from partgraph.learning.folding import Finding, fold
from partgraph.networks.mask_network import MaskNetwork

ROUNDS = 2  # of learning a trial model and looking for it; only the last prompts the network, in every photo
ROUND_RIDGE = 1e-3  # stiffer than in detection, so that a round follows what the photos share and not each one's errors
LENIENCE = 0.07  # of a first trial's bar; each true object that it left out would make the next one stricter still
SUSPECT = 0.6  # of the typical cosine with the category, from which a candidate that was not chosen is unknown
BESIDE = 0.85  # the same of its cosine with the ground beside those that were
OVERLAP = 0.25  # of such a candidate, that may lie on one that was chosen
FRAMED = 0.25  # of the photo's edge, from which it is ground; a plain one takes on the look of what stands on it
FOCUS = 4  # the power of its cosine with the category by which a candidate's merit counts
MOST_OCCURRENCES = 8  # a photo, so that one crowd does not outvote the rest

type Choice = tuple[Scene, list[Array], Array]  # a photo, its objects, and the leaves that are unknown


def find_occurrences(
    category: Category, photos: Sequence[Survey], network: MaskNetwork | None, mapper: Mapper = map
) -> list[Finding]:
    """Return what each photo shows of a category or, for a blank category, of the dominant recurring object."""
    return _refined(category, photos, _first_choice(category, photos, Contenders(mapper)), network, mapper)


def discover_all(
    blank: Category, photos: Sequence[Survey], network: MaskNetwork | None, mapper: Mapper = map
) -> Iterator[list[Finding]]:
    """Yield the findings of the dominant recurring object, then those of the next among what is left, and so on."""
    contenders = Contenders(mapper)
    while True:
        first = _first_choice(blank, photos, contenders)
        if not any(objects for _, objects, _ in first):
            return
        yield (findings := _refined(blank, photos, first, network, mapper))
        photos = [
            photo.without(np.any([finding.figure, *objects], axis=0))
            for photo, finding, (_, objects, _) in zip(photos, findings, first, strict=True)
        ]


def find_known(
    network: MaskNetwork | None, models: Sequence[Model], photo: Survey, wanted: Collection[str]
) -> dict[str, Finding]:
    """Return what a photo shows of each `wanted` category, by name, from one search in which all of them compete."""
    scene, findings = photo.scene, {}
    found = find_objects(scene, models, network, FAINT, [model for model in models if model.name in wanted])
    for model in (model for model in models if model.name in wanted):
        objects = [one.inside for one in found if one.model is model and one.score >= THRESHOLD]
        unknown = covered(scene.leaves, found) | (belief(model.weights, scene) > 0.5)
        findings[model.name] = _taken_in(model, photo, objects, unknown)
    return findings


def _refined(
    category: Category, photos: Sequence[Survey], first: list[Choice], network: MaskNetwork | None, mapper: Mapper
) -> list[Finding]:
    findings = list(mapper(_found, *zip(*first, strict=True)))
    surveyed = [photo for photo in photos if photo.guesses or len(photo.merit)]
    for own, asked, lenience in [(surveyed, None, LENIENCE)] * (ROUNDS - 1) + [(list(photos), network, 0)]:
        trial, evidence = fold(category, [finding for finding in findings if finding.occurrences])
        given = {item.photo: item for item in evidence if len(evidence) > 1}
        if not trial.union.occurrences:
            return _nothing(photos)
        look = partial(_looked_for, Model(trial, ROUND_RIDGE, lenience), asked)
        findings = list(mapper(look, own, [given.get(photo.scene.key) for photo in own]))
    if not category.union.occurrences and sum(bool(finding.occurrences) for finding in findings) < FEWEST_PHOTOS:
        return _nothing(photos)
    return findings


def _nothing(photos: Sequence[Survey]) -> list[Finding]:
    return [_found(photo.scene, [], photo.taken) for photo in photos]


def find_single_objects(category: Category, scenes: Sequence[Scene], masks: Sequence[Array | None]) -> list[Finding]:
    """Return the one object in each photo: that of its mask, on the working copy, or else the one that stands out."""
    outliners = [Outliner(scene.leaves) for scene in scenes]
    figures = [
        outliner(scene.salience) if mask is None else scene.leaves.under(mask)
        for scene, outliner, mask in zip(scenes, outliners, masks, strict=True)
    ]
    unmasked = [place for place, mask in enumerate(masks) if mask is None]
    for _ in range(ROUNDS + 1 if category.union.descriptors.size and unmasked else 0):  # Salience has a halo.
        sums = category.figure_ground
        for scene, figure in zip(scenes, figures, strict=True):
            sums = with_figure(sums, scene.patches, figure_shares(scene, figure))
        weights = fit(sums, ROUND_RIDGE)
        for place in unmasked:
            figures[place] = outliners[place](adapted_belief(weights, scenes[place]))
    for place in unmasked:
        leaves = scenes[place].leaves
        largest = [] if leaves.is_backdrop(figures[place]) else large_pieces(leaves, figures[place])[:1]
        figures[place] = stacked(leaves, largest).any(axis=0)
    return [
        Finding(scene, figure, [subgraph(scene, figure)] if figure.any() else [])
        for scene, figure in zip(scenes, figures, strict=True)
    ]


def _first_choice(category: Category, photos: Sequence[Survey], contenders: Contenders) -> list[Choice]:
    """Each photo's scene, its one best candidate if any is like the category, and the leaves that are unknown."""
    total, count = category.union.descriptors[0], category.union.occurrences
    chosen = {} if count else discover(photos, contenders)
    for place, winner in chosen.items():
        total, count = total + photos[place].looks[winner], count + 1
    typical, first = float(typical_cosine(total, max(count, 1))), []
    for place, photo in enumerate(photos):
        own = [chosen[place]] if place in chosen else []
        cosines = photo.looks @ unit(total - photo.looks[own].sum(axis=0))
        if total.size:
            worth = photo.merit * cosines**FOCUS * (cosines >= bar(typical))
            own = [n for n in own if worth[n]] or ([int(worth.argmax())] if worth.any() else [])
        objects = list(photo.members[own])
        first.append((photo.scene, objects, _suspects(photo, unit(total), typical, objects) if own else photo.taken))
    return first


def _looked_for(model: Model, network: MaskNetwork | None, photo: Survey, given: Evidence | None) -> Finding:
    """The figure is that of the other photos, without what this one has `given`, so that no mistake confirms itself."""
    if not present(scene := photo.scene, [model]):
        return _found(scene, [], photo.taken)
    sums = model.category.figure_ground
    weights = fit(with_photo(sums, scene.patches, given, -1), ROUND_RIDGE) if given else model.weights
    foreground = adapted_belief(weights, scene)
    found = divide(scene, [model], foreground, Outliner(scene.leaves), network, photo.guesses)
    return _taken_in(model, photo, [one.inside for one in found.instances if one.score >= THRESHOLD], found.figure)


def _taken_in(model: Model, photo: Survey, objects: list[Array], unknown: Array) -> Finding:
    """The finding of those objects that no other category has."""
    scene, area = photo.scene, photo.scene.leaves.area
    if not (free := [inside for inside in objects if area @ (inside & photo.taken) < area @ inside / 2]):
        return _found(scene, [], photo.taken)
    finding = _found(scene, free[:MOST_OCCURRENCES], unknown | _suspects(photo, model.whole, model.typical, objects))
    return replace(finding, figure=stacked(scene.leaves, free).any(axis=0))


def _suspects(photo: Survey, whole: Array, typical: float, objects: list[Array]) -> Array:
    """The leaves of the regions and the guesses that are rather like the category, and lie apart from its objects.

    The ground beside an object takes on some of its look. So no region reaches into it, and what is more like it
    than like the category stays known.
    """
    scene, leaves = photo.scene, photo.scene.leaves
    chosen = stacked(leaves, objects).any(axis=0)
    ring = surroundings(leaves, chosen[None])
    finest = np.bincount(scene.tree.parent, minlength=len(scene.tree)) == 0
    members = stacked(leaves, [*(scene.tree.members[finest] & ~ring), *(guess.inside for guess in photo.guesses)])
    apart = (members & chosen) @ leaves.area < OVERLAP * (members @ leaves.area)
    apart &= members @ leaves.frame < FRAMED * leaves.frame.sum()
    looks, beside = unit(scene.pool(members)), unit(scene.pool(ring))[0]
    return members[apart & (looks @ whole > np.maximum(SUSPECT * typical, BESIDE * looks @ beside))].any(axis=0)


def _found(scene: Scene, objects: list[Array], unknown: Array) -> Finding:
    figure = stacked(scene.leaves, objects).any(axis=0)
    lesson = Lesson(np.zeros(0, np.uint8), figure_shares(scene, unknown & ~figure) < 128, scene.patches.flat[:0])
    return Finding(scene, figure, [subgraph(scene, inside) for inside in objects], lesson)
