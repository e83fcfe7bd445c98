"""Findings into a category, and stored evidence into one again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partgraph.data.category import Category, Evidence, FigureGround, Lesson, Union
from partgraph.data.scene import Array, Patches, Scene
from partgraph.detection.cores import find_cores, with_cores
from partgraph.detection.figure_ground import figure_shares, with_photo
from partgraph.detection.subgraphs import Subgraph
from partgraph.learning.graph_union import add, establish, unite

MOST_LOOKALIKES = 512  # The latest are kept.


@dataclass(frozen=True)
class Finding:
    """What a photo shows of one category."""

    scene: Scene
    figure: Array  # (leaves,) bool, or the share of each leaf
    occurrences: list[Subgraph]
    lesson: Lesson | None = None


def fold(category: Category, findings: Sequence[Finding]) -> tuple[Category, list[Evidence]]:
    """Add findings to a category, one occurrence at a time."""
    union, sums, next_part, evidence = category.union, category.figure_ground, category.next_part, []
    for finding in findings:
        union, occurrences, next_part = unite(union, finding.occurrences, next_part)
        figure = figure_shares(finding.scene, finding.figure)
        evidence.append(Evidence(finding.scene.key, figure, tuple(occurrences), lesson=finding.lesson))
        sums = _with_lookalikes(with_photo(sums, finding.scene.patches, evidence[-1]), evidence[-1])
    union = establish(union)
    cores = find_cores(union, [(one.scene, [found.inside for found in one.occurrences]) for one in findings])
    evidence = [replace(item, cores=own) for item, own in zip(evidence, cores, strict=True)]
    return replace(category, union=with_cores(union, cores), figure_ground=sums, next_part=next_part), evidence


def refold(blank: Category, evidence: Iterable[tuple[Evidence, Patches | None]], parts: Sequence[int]) -> Category:
    """Build a category again from its evidence. The `parts` that it still supports keep their identity.

    A photo that comes without its patches is already counted in the regression of `blank`.
    """
    union, sums, cores = blank.union, blank.figure_ground, []
    for item, patches in evidence:
        cores.append(item.cores)
        sums = _with_lookalikes(with_photo(sums, patches, item) if patches else sums, item)
        for occurrence in item.occurrences:
            union = add(union, occurrence, spared=parts)
    established = union.established | np.isin(union.ids, parts)
    return replace(blank, union=replace(with_cores(union, cores), established=established), figure_ground=sums)


def unfold(category: Category, gone: Iterable[tuple[Evidence, Patches]], rest: Iterable[Evidence]) -> Category:
    """Take some evidence out. The regression's sums can be subtracted from; the union depends on its order."""
    union, sums = category.union, category.figure_ground
    for item, patches in gone:
        sums = with_photo(sums, patches, item, sign=-1)
    blank = Union.blank(union.ids[:1], union.descriptors.shape[1])
    emptied = replace(category, union=blank, figure_ground=replace(sums, lookalikes=sums.lookalikes[:0]))
    return refold(emptied, ((item, None) for item in rest), union.ids[union.established].tolist())


def _with_lookalikes(sums: FigureGround, evidence: Evidence) -> FigureGround:
    if evidence.lesson is None:
        return sums
    return replace(sums, lookalikes=np.concatenate([sums.lookalikes, evidence.lesson.lookalikes])[-MOST_LOOKALIKES:])
