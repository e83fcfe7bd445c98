"""Finding a category's occurrences in a batch of photos, with any degree of supervision.

Figures start from what labels say and from what recurs. A few rounds then fit figure against ground on all of them,
and outline each photo again within the bounds of its labels.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from partgraph.data.category import Category, Lesson
from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.figure_ground import adapted_belief, belief, figure_shares, fit, with_figure
from partgraph.detection.outline import Outliner, pieces
from partgraph.detection.proposals import propose
from partgraph.detection.scoring import score, typical_cosine
from partgraph.detection.subgraphs import subgraph
from partgraph.learning.counting import count_occurrences, instructive, looks_of
from partgraph.learning.discovery import FEWEST_PHOTOS, Mapper, Sighting, discover, recurring_belief
from partgraph.learning.folding import Finding
from partgraph.learning.supervision import Marks

ROUNDS = 3  # of outlining and refitting; each takes off some of the halo that salience has around an object
ROUND_RIDGE = 1e-3  # stiffer than in detection, so that a round follows what the photos share and not each one's errors
GUIDANCE = 0.45  # the say that the model so far has in a photo's first outline; it cannot start one alone
FAINTEST = 0.3  # A model of few photos is faint on new ones, so its belief is scaled up, from this peak at least.
LEAST_CONTRAST = 0.05  # in salience, of a figure against its ground
BOX_PRIOR = 0.15  # belief that lying in a box adds to standing out
FULLEST = 0.8  # This quantile of the belief within a box is taken to be on its object.


def find_occurrences(
    category: Category, photos: Sequence[Sighting], exemplars: Sequence[Sighting], mapper: Mapper = map
) -> list[Finding]:
    """The occurrences of a category in each photo or, for a blank category, those of the dominant recurring object.

    `exemplars` are photos that the category has already learned from.
    """
    scenes, outliners = [photo.scene for photo in photos], [Outliner(photo.scene.leaves) for photo in photos]
    recurrence = discover([*photos, *exemplars], len(exemplars), mapper)
    beliefs = [
        recurring_belief(photo, recurrence.get(index, np.zeros(len(photo.graph)))) for index, photo in enumerate(photos)
    ]
    tokens = category.union.descriptors.shape[1] > 0
    if tokens and category.union.occurrences:
        weights = fit(category.figure_ground, ROUND_RIDGE)
        beliefs = [_guided(values, belief(weights, scene)) for values, scene in zip(beliefs, scenes, strict=True)]
    figures = list(mapper(Outliner.__call__, outliners, beliefs))
    if not tokens:
        figures = [figure & _stands_out(scene, figure) for scene, figure in zip(scenes, figures, strict=True)]
    elif category.union.occurrences:  # Many photos of a lookalike must not talk each other in.
        figures = _conforming(category, scenes, figures, vote=False)
    for _ in range(ROUNDS if tokens else 0):
        proposed = _outlined_again(category, scenes, outliners, figures, [None] * len(scenes), mapper)
        figures = _conforming(category, scenes, proposed, vote=[figure.any() for figure in figures])
    if not category.union.occurrences and sum(figure.any() for figure in figures) < FEWEST_PHOTOS:
        figures = [np.zeros_like(figure) for figure in figures]
    return count_occurrences(category, scenes, figures, mapper)


def find_marked(
    category: Category, scenes: Sequence[Scene], marks: Sequence[Marks], mapper: Mapper = map
) -> list[Finding]:
    """The occurrences that labels give. An object that has only a box is outlined within it."""
    outliners = [Outliner(scene.leaves) for scene in scenes]
    # A start from the whole box would teach that the ground between an animal's legs is figure.
    figures = list(mapper(_bounded, [scene.salience + BOX_PRIOR for scene in scenes], outliners, marks))
    if any(item.complete and item.possible.any() for item in marks):
        for _ in range(ROUNDS):
            figures = _outlined_again(category, scenes, outliners, figures, marks, mapper)
    return list(mapper(_marked_finding, scenes, figures, marks))


def find_single_objects(
    category: Category, photos: Sequence[Sighting], masks: Sequence[Array | None], mapper: Mapper = map
) -> list[Finding]:
    """The one object in each photo: that of its mask, on the working copy, or else the one that stands out."""
    scenes, outliners = [photo.scene for photo in photos], [Outliner(photo.scene.leaves) for photo in photos]
    figures = [
        outliner(recurring_belief(photo, photo.salience)) if mask is None else photo.scene.leaves.under(mask)
        for photo, outliner, mask in zip(photos, outliners, masks, strict=True)
    ]
    for _ in range(ROUNDS if category.union.descriptors.shape[1] and any(mask is None for mask in masks) else 0):
        again = _outlined_again(category, scenes, outliners, figures, [None] * len(scenes), mapper)
        figures = [new if mask is None else old for old, new, mask in zip(figures, again, masks, strict=True)]
    findings = []
    for scene, figure, mask in zip(scenes, figures, masks, strict=True):
        if not figure.any() or (mask is None and scene.leaves.is_backdrop(figure)):
            findings.append(Finding(scene, figure, []))
        else:
            figure = pieces(scene.leaves, figure)[0] if mask is None else figure
            findings.append(Finding(scene, figure, [subgraph(scene, figure)]))
    return findings


def _stands_out(scene: Scene, figure: Array) -> bool:
    """Without tokens, the regions of a blank wall match those of anything."""
    if not figure.any() or scene.leaves.is_backdrop(figure):
        return False
    return bool(scene.salience[figure].mean() > scene.salience[~figure].mean() + LEAST_CONTRAST)


def _guided(recurring: Array, learned: Array) -> Array:
    """A keyboard recurs as well as a screen does; only what is already learned says which is meant."""
    learned = learned / max(np.quantile(learned, 0.99), FAINTEST)
    return (1 - GUIDANCE) * np.clip(recurring, 0, 1) + GUIDANCE * learned


def _outlined_again(
    category: Category,
    scenes: Sequence[Scene],
    outliners: Sequence[Outliner],
    figures: list[Array],
    marks: Sequence[Marks | None],
    mapper: Mapper,
) -> list[Array]:
    """One round: fit figure against ground on the figures so far, and outline every photo with it."""
    sums = category.figure_ground
    for scene, figure, item in zip(scenes, figures, marks, strict=True):
        if item or figure.any():
            sums = with_figure(sums, scene.patches, figure_shares(scene, figure), _known(scene, item) if item else None)
    if not sums.gram.any():
        return figures
    return list(mapper(partial(_outline, fit(sums, ROUND_RIDGE)), scenes, outliners, marks))


def _outline(weights: Array, scene: Scene, outliner: Outliner, marks: Marks | None) -> Array:
    values = adapted_belief(weights, scene)
    return outliner(values) if marks is None else _bounded(values, outliner, marks)


def _bounded(values: Array, outliner: Outliner, marks: Marks) -> Array:
    if not (marks.complete and marks.possible.any()):
        return marks.figure > 0.5
    for box in marks.boxes:  # A box has an object in it, however unlike the others that is.
        values = np.where(box, values + max(0, 0.8 - np.quantile(values[box], FULLEST)), values)
    return outliner(marks.bound(values)) & marks.possible | (marks.figure > 0.5)


def _conforming(category: Category, scenes: Sequence[Scene], figures: list[Array], vote: list | bool) -> list[Array]:
    """Empty each figure that does not look like the category's occurrences and the other figures that `vote`."""
    looks = looks_of(scenes, figures)
    voters = looks * np.reshape(vote, (-1, 1))
    total, count = category.union.descriptors[0] + voters.sum(axis=0), category.union.occurrences + voters.any(1).sum()
    typical = float(typical_cosine(total, max(count, 1)))
    fits = (unit(total - voters) * looks).sum(axis=1)
    return [figure & (score(fitting, typical) >= THRESHOLD) for figure, fitting in zip(figures, fits, strict=True)]


def _marked_finding(scene: Scene, figure: Array, marks: Marks) -> Finding:
    drawn = marks.figure > 0.5
    objects = np.array([*marks.objects, *(_in_box(scene, figure & ~drawn, box) for box in marks.boxes)], bool)
    objects = objects.reshape(-1, len(figure))
    lesson = Lesson(np.frombuffer(marks.digest, np.uint8), _known(scene, marks), unit(scene.pool(marks.wrong)))
    shares = np.maximum(marks.figure, figure & ~drawn)
    return Finding(scene, shares, [subgraph(scene, inside) for inside in objects[instructive(scene, objects)]], lesson)


def _in_box(scene: Scene, figure: Array, box: Array) -> Array:
    """Of the objects that reach into a box, the one that fills it from side to side."""
    if not (figure & box).any():
        return box
    if not len(members := propose(scene, figure & box).members):
        return figure & box
    extents = np.array([np.ptp(scene.leaves.centre[inside], axis=0).prod() for inside in members])
    area = members @ scene.leaves.area
    return members[np.argmin(np.where(extents >= 0.8 * extents.max(), area, np.inf))]


def _known(scene: Scene, marks: Marks) -> Array:
    """(patches,) those that labels speak of."""
    said = ~marks.others if marks.complete else (marks.figure > 0.5) | ~marks.possible
    return figure_shares(scene, said) > 127
