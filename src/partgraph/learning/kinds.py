"""How many categories there are among some occurrences, and whether a category is one that is known.

Two viewpoints of a car look less alike than a cow and a horse do, so likeness alone cannot say. But viewpoints
differ by which parts they show: along the direction from one to the other, an object's own parts lie far apart.
Two similar kinds show the same parts, and all the parts of an object lie on one side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, compress

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage

from partgraph.data.category import Lesson, Union
from partgraph.data.scene import Array, unit
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.subgraphs import Subgraph
from partgraph.learning.folding import Finding

FEWEST_PHOTOS_APART = 4  # that show a kind, for it to be told from a similar one
CLUSTER = 6  # samples in each of the first clusters, on average
MOST_ALIKE = 0.88  # the mean cosine between two kinds that lie apart, against that within them
LEAST_GAP, SURE_GAP = 6.0, 9.0  # Between these, two groups are two kinds only if they show the same parts,
SAME_PARTS = 0.77  # this well, against how well each group's own objects do;
COMPARED = 12  # judged by so many objects of each.
RECOLOURED = 0.94  # Groups whose parts agree better than this differ only as clothes or paint do, and are one kind.
SIDE_BY_SIDE, LEAST_GAP_TOGETHER = 0.6, 3.5  # Light and viewpoint do not explain a gap within this share of the photos.
COMPANIONS = 0.85  # Objects in one photo with this cosine are taken for one kind, and count as one sample.


@dataclass(frozen=True)
class Kind:
    """Descriptors of whole objects, summed."""

    total: Array
    count: int

    @classmethod
    def of(cls, union: Union) -> Kind:
        return cls(union.descriptors[0], union.occurrences)

    @property
    def mean(self) -> Array:
        return self.total / self.count

    @property
    def likeness(self) -> float:
        """The mean cosine of two members."""
        return float((self.total @ self.total - self.count) / (self.count * (self.count - 1))) if self.count > 1 else 1


@dataclass(frozen=True)
class Group:
    """Occurrences of one kind, in samples that are independent of each other."""

    samples: list[tuple[int, list[Subgraph]]]  # each with the index of its photo

    @property
    def occurrences(self) -> list[Subgraph]:
        return [found for _, sample in self.samples for found in sample]

    @property
    def photos(self) -> int:
        return len({photo for photo, _ in self.samples})

    @property
    def looks(self) -> Array:
        return unit(np.array([sum(map(look, sample)) for _, sample in self.samples], float))

    @property
    def kind(self) -> Kind:
        return Kind(self.looks.sum(axis=0), len(self.samples))


def look(found: Subgraph) -> Array:
    return found.graph.descriptors[found.root]


def sort_into_kinds(findings: Sequence[Finding]) -> list[Group]:
    """Start from small clusters, and merge the nearest two that are not distinct until all are; the commonest first."""
    everything = Group([(photo, sample) for photo, f in enumerate(findings) for sample in _samples(f.occurrences)])
    samples, looks = everything.samples, everything.looks
    if len(samples) < 2 * FEWEST_PHOTOS_APART or not looks.size:
        return [everything] if samples else []
    labels = fcluster(linkage(looks, "ward"), -(-len(samples) // CLUSTER), "maxclust")

    def groups() -> dict[int, Group]:
        return {label: Group([samples[n] for n in np.flatnonzero(labels == label)]) for label in np.unique(labels)}

    while len(found := groups()) > 1:
        centres = dict(zip(found, unit((labels == np.c_[list(found)]) @ looks), strict=True))
        pairs = sorted(combinations(found, 2), key=lambda pair: -centres[pair[0]] @ centres[pair[1]])
        few = [pair for pair in pairs if min(found[label].photos for label in pair) < FEWEST_PHOTOS_APART]
        if not (same := next(chain(few, (p for p in pairs if not _two_kinds(found[p[0]], found[p[1]]))), None)):
            break
        labels[labels == same[0]] = same[1]
        if not few:  # Samples may move, now that the centres are sure.
            labels = (looks @ unit((labels == np.c_[np.unique(labels)]) @ looks).T).argmax(axis=1)
    return sorted(chain(*map(_halved, found.values())), key=lambda group: -group.photos)


def _halved(group: Group) -> list[Group]:
    """Merging can mix two kinds early on. So a group is also tried as two halves, along its main direction."""
    looks = group.looks
    if len(looks) < 2 * FEWEST_PHOTOS_APART:
        return [group]
    centred = looks - looks.mean(axis=0)
    side = centred @ np.linalg.svd(centred, full_matrices=False)[2][0] > 0
    halves = [Group(list(compress(group.samples, own))) for own in (side, ~side)]
    return halves if min(half.photos for half in halves) >= FEWEST_PHOTOS_APART and _two_kinds(*halves) else [group]


def distinct(known: Kind, group: Group) -> bool:
    """In doubt a group belongs to the known category, so that a later run makes no duplicate."""
    return _gap(known, group.kind, group.occurrences) >= SURE_GAP


def _two_kinds(one: Group, other: Group) -> bool:
    shared = {photo for photo, _ in one.samples} & {photo for photo, _ in other.samples}
    together = len(shared) >= SIDE_BY_SIDE * min(one.photos, other.photos)
    gap = _gap(one.kind, other.kind, one.occurrences + other.occurrences, 1 if together else MOST_ALIKE)
    if gap < (LEAST_GAP_TOGETHER if together else LEAST_GAP):
        return False
    left, right = ([_parts(sample[0]) for _, sample in group.samples[:COMPARED]] for group in (one, other))
    left, right = ([unit(parts - parts.mean(axis=0)) for parts in side] for side in (left, right))
    across, within = _shared(left, right) + _shared(right, left), _shared(left, left) + _shared(right, right)
    return across <= RECOLOURED * within and (together or gap >= SURE_GAP or across >= SAME_PARTS * within)


def _gap(one: Kind, other: Kind, occurrences: Sequence[Subgraph], most_alike: float = MOST_ALIKE) -> float:
    """The distance between two kinds, in deviations of an object's own parts along that direction."""
    between, within = one.mean @ other.mean, (one.likeness + other.likeness) / 2
    if between >= most_alike * within:
        return 0
    variance = np.mean([np.var(_parts(found) @ unit(one.mean - other.mean)) for found in occurrences])
    return float(np.sqrt(2 * (within - between) / (variance + 1e-12)))


def _parts(found: Subgraph) -> Array:
    return found.graph.descriptors[found.levels[:, 1]] if found.levels[:, 1].any() else look(found)[None]


def _shared(these: Sequence[Array], those: Sequence[Array]) -> float:
    """How well, on average, a part of one object is found in another."""
    return float(np.mean([(one @ other.T).max(axis=1).mean() for one in these for other in those if one is not other]))


def claimed(findings: Sequence[Finding], own: Kind, rivals: Sequence[Kind], wary: bool) -> list[Finding]:
    """Without the occurrences that are more like a rival, nor, if `wary`, those of a kind that is not known yet."""
    if not own.total.size:
        return list(findings)
    wholes = unit(np.array([kind.total for kind in (own, *rivals)]))
    groups = sort_into_kinds(findings)
    kept = [
        found
        for group in groups
        if not (wary and group.photos >= FEWEST_PHOTOS_APART and distinct(own, group))
        for found in group.occurrences
        if (wholes @ look(found)).argmax() == 0
    ]
    return [only(finding, kept) for finding in findings]


def recognised(group: Group, known: Mapping[str, Kind]) -> str | None:
    """The known category that a group is no different from, if there is one."""
    if not known or not group.kind.total.size:
        return None
    name = max(known, key=lambda name: unit(known[name].total) @ group.kind.mean)
    return None if distinct(known[name], group) else name


def only(finding: Finding, kept: Sequence[Subgraph]) -> Finding:
    """A finding with some of its occurrences. The others are of another category: neither figure nor ground."""
    own = [found for found in finding.occurrences if any(found is other for other in kept)]
    if len(own) == len(finding.occurrences):
        return finding
    figure = np.any([np.zeros(len(finding.figure), bool), *(found.inside for found in own)], axis=0)
    known = figure_shares(finding.scene, figure | ~finding.figure) > 127
    known &= finding.lesson.known if finding.lesson else True
    lesson = Lesson(np.zeros(0, np.uint8), known, finding.scene.patches.flat[:0])
    return replace(finding, figure=figure, occurrences=own, lesson=lesson)


def _samples(occurrences: Sequence[Subgraph]) -> list[list[Subgraph]]:
    samples: list[list[Subgraph]] = []
    for found in occurrences:
        alike = [sample for sample in samples if not look(found).size or look(found) @ look(sample[0]) >= COMPANIONS]
        if alike:
            alike[0].append(found)
        else:
            samples.append([found])
    return samples
