"""Learning from a batch of photos: discover the occurrences, settle their outlines, and fold them into a category."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from partgraph.category import Category, Evidence
from partgraph.learning.discovery import FEWEST_PHOTOS, Mapper, Sighting, discover, recurring_belief
from partgraph.learning.figure_ground import belief, figure_shares, fit, with_photo
from partgraph.learning.graph_union import add, assign, establish
from partgraph.learning.outline import Outliner, pieces
from partgraph.learning.proposals import objects
from partgraph.learning.scoring import score, typical_cosine
from partgraph.learning.subgraphs import Subgraph, subgraph
from partgraph.scene import Array, Patches, Scene, unit
from partgraph.vocabulary import THRESHOLD

ROUNDS = 3  # of outlining and refitting; each takes off some of the halo that salience has around an object
ROUND_RIDGE = 1e-3  # stiffer than in detection, so that a round follows what the photos share and not each one's errors
LEAST_SHARE = 0.25  # of a photo's largest object; smaller ones show too little detail to teach parts
MOST_OCCURRENCES = 6  # a photo, so that one crowd does not outvote the rest


@dataclass(frozen=True)
class Finding:
    """What a photo shows of one category."""

    scene: Scene
    figure: Array  # (leaves,) bool
    occurrences: list[Subgraph]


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
    figures = list(mapper(Outliner.__call__, outliners, beliefs))
    tokens = category.union.descriptors.shape[1] > 0
    if not tokens:
        figures = [
            figure & (not scene.leaves.is_backdrop(figure)) for scene, figure in zip(scenes, figures, strict=True)
        ]
    elif category.union.occurrences:  # Many photos of a lookalike must not talk each other in.
        figures = _conforming(category, scenes, figures, vote=False)
    for _ in range(ROUNDS if tokens else 0):
        proposed = _outlined_again(category, scenes, outliners, figures, mapper)
        figures = _conforming(category, scenes, proposed, vote=[figure.any() for figure in figures])
    if not category.union.occurrences and sum(figure.any() for figure in figures) < FEWEST_PHOTOS:
        figures = [np.zeros_like(figure) for figure in figures]
    whole = unit(category.union.descriptors[0] + _looks(scenes, figures).sum(axis=0))
    return list(mapper(partial(_finding, whole), scenes, figures))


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
        again = _outlined_again(category, scenes, outliners, figures, mapper)
        figures = [new if mask is None else old for old, new, mask in zip(figures, again, masks, strict=True)]
    findings = []
    for scene, figure, mask in zip(scenes, figures, masks, strict=True):
        if not figure.any() or (mask is None and scene.leaves.is_backdrop(figure)):
            findings.append(Finding(scene, figure, []))
        else:
            figure = pieces(scene.leaves, figure)[0] if mask is None else figure
            findings.append(Finding(scene, figure, [subgraph(scene, figure)]))
    return findings


def fold(category: Category, findings: Iterable[Finding]) -> tuple[Category, list[Evidence]]:
    """Add findings to a category, one occurrence at a time."""
    union, sums, next_part, evidence = category.union, category.figure_ground, category.next_part, []
    for finding in findings:
        occurrences = []
        for found in finding.occurrences:
            occurrences.append(assign(union, found, next_part))
            union = add(union, occurrences[-1])
            next_part = max(next_part, int(occurrences[-1].parts.max()) + 1)
        figure = figure_shares(finding.scene, finding.figure)
        sums = with_photo(sums, finding.scene.patches, figure) if occurrences else sums
        evidence.append(Evidence(finding.scene.key, figure, tuple(occurrences)))
    return replace(category, union=establish(union), figure_ground=sums, next_part=next_part), evidence


def refold(blank: Category, evidence: Iterable[tuple[Evidence, Patches]], parts: Sequence[int]) -> Category:
    """Build a category again from evidence with occurrences. The `parts` that it still supports keep their identity."""
    union, sums = blank.union, blank.figure_ground
    for item, patches in evidence:
        sums = with_photo(sums, patches, item.figure)
        for occurrence in item.occurrences:
            union = add(union, occurrence, spared=parts)
    established = union.established | np.isin(union.ids, parts)
    return replace(blank, union=replace(union, established=established), figure_ground=sums)


def _outlined_again(
    category: Category, scenes: Sequence[Scene], outliners: Sequence[Outliner], figures: list[Array], mapper: Mapper
) -> list[Array]:
    """One round: fit figure against ground on the figures so far, and outline every photo with it."""
    sums = category.figure_ground
    for scene, figure in zip(scenes, figures, strict=True):
        sums = with_photo(sums, scene.patches, figure_shares(scene, figure)) if figure.any() else sums
    if not sums.gram.any():
        return figures
    return list(mapper(Outliner.__call__, outliners, map(partial(belief, fit(sums, ROUND_RIDGE)), scenes)))


def _looks(scenes: Sequence[Scene], figures: Sequence[Array]) -> Array:
    return np.array([unit(scene.pool(figure[None])[0]) for scene, figure in zip(scenes, figures, strict=True)])


def _conforming(category: Category, scenes: Sequence[Scene], figures: list[Array], vote: list | bool) -> list[Array]:
    """Empty each figure that does not look like the category's occurrences and the other figures that `vote`."""
    looks = _looks(scenes, figures)
    voters = looks * np.reshape(vote, (-1, 1))
    total, count = category.union.descriptors[0] + voters.sum(axis=0), category.union.occurrences + voters.any(1).sum()
    typical = float(typical_cosine(total, max(count, 1)))
    fits = (unit(total - voters) * looks).sum(axis=1)
    return [figure & (score(fitting, typical) >= THRESHOLD) for figure, fitting in zip(figures, fits, strict=True)]


def _finding(whole: Array, scene: Scene, figure: Array) -> Finding:
    found, area = objects(scene, figure, whole)[:MOST_OCCURRENCES], scene.leaves.area
    large = [inside for inside in found if area @ inside >= LEAST_SHARE * (area @ found[0])]
    return Finding(scene, figure, [subgraph(scene, inside) for inside in large])
