"""Dividing the figures of unlabelled photos into occurrences.

Parts are needed to tell one object from two, and occurrences to learn parts. So a first division goes by the photos
alone, and each further one by a census of the parts that the one before gave.
"""

from collections.abc import Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice

import numpy as np

from partgraph.data.category import Category
from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.census import USUAL_REPETITION
from partgraph.detection.odds import division
from partgraph.detection.part_graph import Parts, part_graph
from partgraph.detection.proposals import Proposals, propose
from partgraph.detection.subgraphs import Subgraph, subgraph
from partgraph.learning.discovery import Mapper
from partgraph.learning.folding import Finding
from partgraph.learning.graph_union import establish, unite

LEAST_SHARE = 0.25  # of a photo's largest object; smaller ones show too little detail to teach parts
MOST_OCCURRENCES = 6  # a photo, so that one crowd does not outvote the rest
RECOUNTS = 2
WARINESS = 1.5  # Repeated parts count this much more than in detection: a pair taken for one would blur the parts.
KEPT = 0.7  # of the first division's area. A crowd falls into objects; a plain thing, such as a screen, into crumbs.
ENOUGH = 100  # occurrences, for the parts of a census


def count_occurrences(
    category: Category, scenes: Sequence[Scene], figures: Sequence[Array], mapper: Mapper
) -> list[Finding]:
    proposals = list(mapper(propose, scenes, figures))

    @cache
    def found(photo: int, proposal: int) -> Subgraph:
        return subgraph(scenes[photo], proposals[photo].members[proposal])

    def occurrences(chosen: list[list[int]]) -> Iterator[list[Subgraph]]:
        for photo, own in enumerate(chosen):
            yield [found(photo, own[place]) for place in instructive(scenes[photo], proposals[photo].members[own])]

    whole = unit(category.union.descriptors[0] + looks_of(scenes, figures).sum(axis=0))
    chosen = first = [
        _sure(own, USUAL_REPETITION, unit(scene.pool(own.members)) @ whole)
        for scene, own in zip(scenes, proposals, strict=True)
    ]
    for _ in range(RECOUNTS if whole.size else 0):
        sample = islice(chain.from_iterable(occurrences(chosen)), max(0, ENOUGH - category.union.occurrences))
        parts = part_graph(establish(unite(category.union, sample, category.next_part)[0]))
        before, chosen = chosen, list(mapper(partial(_recount, parts), scenes, proposals, first))
        if chosen == before or category.union.occurrences >= ENOUGH:
            break
    return list(map(Finding, scenes, figures, occurrences(chosen), strict=False))


def instructive(scene: Scene, objects: Array) -> Array:
    """The places of those of a photo's objects that are to be learned from."""
    area = objects @ scene.leaves.area
    largest = np.argsort(-area, kind="stable")[:MOST_OCCURRENCES]
    return largest[area[largest] >= LEAST_SHARE * area.max(initial=0)]


def looks_of(scenes: Sequence[Scene], figures: Sequence[Array]) -> Array:
    return np.array([unit(scene.pool(figure[None])[0]) for scene, figure in zip(scenes, figures, strict=True)])


def _recount(parts: Parts, scene: Scene, proposals: Proposals, first: list[int]) -> list[int]:
    repetition, coverage = parts.census(scene, proposals.members)
    chosen = _sure(proposals, WARINESS * repetition, coverage)
    area = proposals.members @ scene.leaves.area
    return chosen if area[chosen].sum() >= KEPT * area[first].sum() else first


def _sure(proposals: Proposals, repetition: Array | float, coverage: Array) -> list[int]:
    merit, odds = proposals.judged(repetition, coverage)
    chosen = division(proposals.parent, merit)
    return [index for index in chosen if odds[index] >= min(0, odds[chosen].max())]
