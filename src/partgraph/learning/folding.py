"""Findings into a category, and stored evidence into one again."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from partgraph.data.category import Category, Cells, Evidence, FigureGround, Lesson, Union
from partgraph.data.scene import Array, Patches, Scene
from partgraph.detection.cells import cells_of, packed
from partgraph.detection.cores import find_cores, with_cores
from partgraph.detection.figure_ground import figure_shares, with_photo
from partgraph.detection.subgraphs import Subgraph
from partgraph.learning.graph_union import add, establish, unite

MOST_LOOKALIKES = 512  # The latest are kept.
SAMPLE = 64  # occurrences whose cells a model keeps, at 30 kB each
SAMPLED_IN_PHOTO = 4  # those that one photo offers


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
        cells = sampled_cells(finding.scene, [found.inside for found in finding.occurrences])
        evidence.append(Evidence(finding.scene.key, figure, tuple(occurrences), lesson=finding.lesson, cells=cells))
        sums = _with_lookalikes(with_photo(sums, finding.scene.patches, evidence[-1]), evidence[-1])
    union = establish(union)
    cores = find_cores(union, [(one.scene, [found.inside for found in one.occurrences]) for one in findings])
    evidence = [replace(item, cores=own) for item, own in zip(evidence, cores, strict=True)]
    grown = replace(category, union=with_cores(union, cores), figure_ground=sums, next_part=next_part)
    return replace(grown, sample=with_cells(category.sample, evidence)), evidence


def refold(blank: Category, evidence: Iterable[tuple[Evidence, Patches | None]], parts: Sequence[int]) -> Category:
    """Build a category again from its evidence. The `parts` that it still supports keep their identity.

    A photo that comes without its patches is already counted in the regression of `blank`.
    """
    union, sums, cores, sample = blank.union, blank.figure_ground, [], blank.sample
    for item, patches in evidence:
        cores.append(item.cores)
        sample = with_cells(sample, [item])
        sums = _with_lookalikes(with_photo(sums, patches, item) if patches else sums, item)
        for occurrence in item.occurrences:
            union = add(union, occurrence, spared=parts)
    established = union.established | np.isin(union.ids, parts)
    union = replace(with_cores(union, cores), established=established)
    return replace(blank, union=union, figure_ground=sums, sample=sample)


def unfold(category: Category, gone: Iterable[tuple[Evidence, Patches]], rest: Iterable[Evidence]) -> Category:
    """Take some evidence out. The regression's sums can be subtracted from; the union depends on its order."""
    union, sums = category.union, category.figure_ground
    for item, patches in gone:
        sums = with_photo(sums, patches, item, sign=-1)
    blank = Union.blank(union.ids[:1], union.descriptors.shape[1])
    emptied = replace(category, union=blank, sample=(), figure_ground=replace(sums, lookalikes=sums.lookalikes[:0]))
    return refold(emptied, ((item, None) for item in rest), union.ids[union.established].tolist())


def sampled_cells(scene: Scene, outlines: Sequence[Array]) -> tuple[Cells, ...]:
    """Return the packed cells of a photo's largest occurrences; none if it has no descriptors."""
    largest = sorted(outlines, key=lambda inside: -scene.leaves.area @ inside)[:SAMPLED_IN_PHOTO]
    return tuple(packed(cells_of(scene, inside)[0]) for inside in largest if scene.patches.tokens.size)


def with_cells(sample: Sequence[Cells], evidence: Iterable[Evidence]) -> tuple[Cells, ...]:
    """Return a sample with more evidence. A checksum draws the lots, so the order of the photos does not matter."""
    every = [*sample, *(cells for item in evidence for cells in item.cells)]
    return tuple(sorted(every, key=lambda cells: zlib.crc32(cells.tokens.tobytes()))[:SAMPLE])


def _with_lookalikes(sums: FigureGround, evidence: Evidence) -> FigureGround:
    if evidence.lesson is None:
        return sums
    return replace(sums, lookalikes=np.concatenate([sums.lookalikes, evidence.lesson.lookalikes])[-MOST_LOOKALIKES:])
