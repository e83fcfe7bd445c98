"""Findings into a category, and stored evidence into one again."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np

from partgraph.data.category import Category, Cells, Details, Evidence, FigureGround, Lesson, Palette, PartLabels, Union
from partgraph.data.scene import Array, Patches, Scene
from partgraph.detection.cells import cells_of, packed
from partgraph.detection.cores import find_cores, with_cores
from partgraph.detection.figure_ground import figure_shares, with_photo
from partgraph.detection.palette import with_palette
from partgraph.detection.part_finder import PartFinder
from partgraph.detection.part_graph import parts_of
from partgraph.detection.subgraphs import Subgraph
from partgraph.learning.graph_union import add, assign, establish, joined, with_nodes
from partgraph.learning.taught import draw_examples, identified, labelled_parts, part_tree, pooled, with_parts

MOST_LOOKALIKES = 512  # The latest are kept.
SAMPLE = 64  # occurrences whose cells a model keeps, at 30 kB each
SPARE = 3  # Evidence keeps only the cells that would be in a sample so many times as large, should others be forgotten.
SAMPLED_IN_PHOTO = 8  # those that one photo offers


@dataclass(frozen=True)
class Finding:
    """What a photo shows of one category."""

    scene: Scene
    figure: Array  # (leaves,) bool, or the share of each leaf
    occurrences: list[Subgraph]
    lesson: Lesson | None = None
    parts: PartLabels | None = None
    details: Details | None = None
    palette: Palette | None = None


def fold(category: Category, findings: Sequence[Finding]) -> tuple[Category, list[Evidence]]:
    """Add findings to a category, one occurrence at a time.

    An occurrence has the taught parts that are labelled in it or, without any, those that the category finds in it.
    """
    category = identified(category, [finding.parts for finding in findings if finding.parts])
    union, sums, next_part, evidence = category.union, category.figure_ground, category.next_part, []
    labelled = [
        [labelled_parts(category, one.scene, one.parts, found.inside) for found in one.occurrences] for one in findings
    ]
    taught = np.union1d(
        category.taught, np.array([part for own in labelled for one in own for part in one], int)
    ).tolist()
    apart, recognised = [*taught, *category.heirs], _recogniser(category)
    worst = SPARE * max(map(_lot, category.sample)) if len(category.sample) == SAMPLE else np.inf
    for finding, own in zip(findings, labelled, strict=True):
        scene, occurrences, examples = finding.scene, [], []
        for found, given in zip(finding.occurrences, own, strict=True):
            occurrence = assign(union, found, next_part, apart)
            next_part = max(next_part, int(occurrence.parts.max()) + 1)
            if masks := given or recognised(scene, found.inside):
                ids, tree = part_tree(scene.leaves.area, found.inside, masks)
                occurrence = with_parts(occurrence, scene, ids, tree)
                examples += [draw_examples(scene, ids, tree, finding.figure < 0.5)] if given else []
            union = add(union, occurrence, spared=apart)
            occurrences.append(occurrence)
        item = Evidence(
            scene.key,
            figure_shares(scene, finding.figure),
            tuple(occurrences),
            lesson=finding.lesson,
            cells=tuple(cells for cells in sampled_cells(_seen(finding)) if _lot(cells) <= worst),
            parts=finding.parts,
            taught_as={name: category.taught_as[name] for name in finding.parts.names} if finding.parts else {},
            examples=pooled(examples, {}),
            details=finding.details,
            palette=finding.palette,
        )
        evidence.append(item)
        sums = _with_lookalikes(with_photo(sums, scene.patches, item), item)
    union = establish(union, taught)
    cores = find_cores(union, [_seen(finding) for finding in findings], taught)
    evidence = [replace(item, cores=own) for item, own in zip(evidence, cores, strict=True)]
    grown = replace(category, union=with_cores(union, cores), figure_ground=sums, next_part=next_part)
    return reduce(_with_samples, evidence, grown), evidence


def refold(blank: Category, evidence: Iterable[tuple[Evidence, Patches | None]], parts: Sequence[int]) -> Category:
    """Build a category again from its evidence. The `parts` that it still supports keep their identity.

    A photo that comes without its patches is already counted in the regression of `blank`.
    """
    category, sums, cores, heirs = blank, blank.figure_ground, [], blank.heirs
    union = with_nodes(blank.union, np.array(list(heirs), int))  # A part that is joined to another keeps its core.
    for item, patches in evidence:
        cores.append(item.cores)
        category = _with_samples(category, item)
        sums = _with_lookalikes(with_photo(sums, patches, item) if patches else sums, item)
        for occurrence in item.occurrences:
            union = add(union, joined(occurrence, heirs), spared=[*parts, *heirs])
    established = (union.established | np.isin(union.ids, parts)) & ~np.isin(union.ids, list(heirs))
    union = replace(with_cores(union, cores), established=established)
    return replace(category, union=union, figure_ground=sums)


def unfold(category: Category, gone: Iterable[tuple[Evidence, Patches]], rest: Iterable[Evidence]) -> Category:
    """Take some evidence out. The regression's sums can be subtracted from; the union depends on its order."""
    union, sums = category.union, category.figure_ground
    for item, patches in gone:
        sums = with_photo(sums, patches, item, sign=-1)
    blank = Union.blank(union.ids[:1], union.descriptors.shape[1])
    sums = replace(sums, lookalikes=sums.lookalikes[:0], palette=None)
    emptied = replace(category, union=blank, sample=(), examples=None, figure_ground=sums)
    return refold(emptied, ((item, None) for item in rest), union.ids[union.established].tolist())


def sampled_cells(objects: Sequence[tuple[Scene, Array]]) -> tuple[Cells, ...]:
    """Return the packed cells of some of a photo's occurrences, of all sizes; none if it has no descriptors."""
    ranked = sorted(objects, key=lambda seen: -seen[0].patches_in(seen[1]) / seen[0].density)
    chosen = [ranked[n] for n in np.linspace(0, len(ranked) - 1, min(len(ranked), SAMPLED_IN_PHOTO), dtype=int)]
    return tuple(packed(cells_of(scene, inside)[0]) for scene, inside in chosen if scene.patches.tokens.size)


def _seen(finding: Finding) -> list[tuple[Scene, Array]]:
    """Each occurrence in the scene that shows it best."""
    return [found.close_up or (finding.scene, found.inside) for found in finding.occurrences]


def with_cells(sample: Sequence[Cells], evidence: Iterable[Evidence]) -> tuple[Cells, ...]:
    """Return a sample with more evidence. A checksum draws the lots, so the order of the photos does not matter."""
    every = [*sample, *(cells for item in evidence for cells in item.cells)]
    return tuple(sorted(every, key=_lot)[:SAMPLE])


def _lot(cells: Cells) -> int:
    return zlib.crc32(cells.tokens.tobytes())


def _with_samples(category: Category, item: Evidence) -> Category:
    """With what a model keeps of single occurrences: their cells, and the examples and names of their parts."""
    examples = pooled([category.examples, item.examples], category.heirs) if item.examples else category.examples
    taught_as = item.taught_as | category.taught_as
    return replace(category, sample=with_cells(category.sample, [item]), examples=examples, taught_as=taught_as)


def _recogniser(category: Category) -> Callable[[Scene, Array], dict[int, Array]]:
    """A function from an outline to the leaves of each taught part that the category finds in it, by id."""
    if not category.taught.size:
        return lambda scene, inside: {}
    parts = parts_of(category)
    find = PartFinder(category, parts)

    def recognised(scene: Scene, inside: Array) -> dict[int, Array]:
        found = find(scene, inside)
        taught = parts.taught[found.parts]
        return dict(zip(parts.union.ids[found.parts[taught]].tolist(), found.members[taught], strict=True))

    return recognised


def _with_lookalikes(sums: FigureGround, evidence: Evidence) -> FigureGround:
    if evidence.lesson is None:
        return sums
    sums = replace(sums, palette=with_palette(sums.palette, evidence.palette))
    return replace(sums, lookalikes=np.concatenate([sums.lookalikes, evidence.lesson.lookalikes])[-MOST_LOOKALIKES:])
