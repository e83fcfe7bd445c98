"""How many categories there are among some occurrences, and whether a category is one that is known.

Two viewpoints of a car look less alike than a cow and a horse do, so likeness alone cannot say. But viewpoints
differ by which parts they show: along the direction from one to the other, an object's own parts lie far apart.
Between two kinds of thing, all the parts of an object lie on one side.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.cluster.hierarchy import ClusterNode, linkage, to_tree

from partgraph.category import Lesson, Union
from partgraph.learning.figure_ground import figure_shares
from partgraph.learning.folding import Finding
from partgraph.learning.subgraphs import Subgraph
from partgraph.scene import Array, unit

FEWEST_PHOTOS_APART = 4  # that show a kind, for it to be told from a similar one
MOST_ALIKE = 0.87  # the mean cosine between two kinds, against that within them
LEAST_GAP = 7.5  # between two kinds, in deviations of an object's parts along that direction
COMPANIONS = 0.7  # Objects in one photo with this cosine are taken for one kind, and count as one sample.


@dataclass(frozen=True)
class Kind:
    """Descriptors of whole objects, summed."""

    total: Array
    count: int

    @classmethod
    def of(cls, union: Union) -> "Kind":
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
    def leaders(self) -> Array:
        return np.array([look(sample[0]) for _, sample in self.samples], float)

    @property
    def kind(self) -> Kind:
        return Kind(self.leaders.sum(axis=0), len(self.samples))


def look(found: Subgraph) -> Array:
    return found.graph.descriptors[found.root]


def sort_into_kinds(findings: Sequence[Finding]) -> list[Group]:
    """Cut Ward's tree over the occurrences wherever its two branches are distinct; the commonest kind first."""
    samples = [(photo, sample) for photo, finding in enumerate(findings) for sample in _samples(finding.occurrences)]
    if len(samples) < 2 or not look(samples[0][1][0]).size:
        return [Group(samples)] if samples else []

    def under(node: ClusterNode) -> Group:
        return Group([samples[index] for index in sorted(node.pre_order())])

    def divide(node: ClusterNode) -> list[Group]:
        if under(node).photos < FEWEST_PHOTOS_APART:
            return [under(node)]
        large, small = sorted((node.left, node.right), key=lambda branch: -under(branch).photos)
        if under(small).photos < FEWEST_PHOTOS_APART:  # A few odd ones must not hide the kinds among the rest.
            return groups if len(groups := divide(large)) > 1 else [under(node)]
        if not distinct(under(large).kind, under(small).kind, under(node).occurrences):
            return [under(node)]
        return divide(large) + divide(small)

    kinds = np.array([group.kind.mean for group in divide(to_tree(linkage(Group(samples).leaders, "ward")))])
    nearest = (Group(samples).leaders @ kinds.T / np.linalg.norm(kinds, axis=1)).argmax(axis=1)
    groups = [Group([samples[index] for index in np.flatnonzero(nearest == kind)]) for kind in np.unique(nearest)]
    return sorted(groups, key=lambda group: -group.photos)


def distinct(one: Kind, other: Kind, occurrences: Sequence[Subgraph]) -> bool:
    """`occurrences`, of either kind, show how the parts of an object vary."""
    between, within = one.mean @ other.mean, (one.likeness + other.likeness) / 2
    if between > MOST_ALIKE * within:
        return False
    direction = (one.mean - other.mean) / np.linalg.norm(one.mean - other.mean)
    variances = [
        np.var(found.graph.descriptors[fine] @ direction) for found in occurrences if (fine := found.levels[:, 1]).any()
    ]
    return bool(2 * (within - between) >= LEAST_GAP**2 * np.mean(variances or [0]))


def claimed(findings: Sequence[Finding], own: Kind, rivals: Sequence[Kind], wary: bool) -> list[Finding]:
    """Without the occurrences that are more like a rival, nor, if `wary`, those of a kind that is not known yet."""
    if not own.total.size:
        return list(findings)
    wholes = unit(np.array([kind.total for kind in (own, *rivals)]))
    groups = sort_into_kinds(findings)
    kept = [
        found
        for group in groups
        if not (wary and group.photos >= FEWEST_PHOTOS_APART and distinct(own, group.kind, group.occurrences))
        for found in group.occurrences
        if (wholes @ look(found)).argmax() == 0
    ]
    return [only(finding, kept) for finding in findings]


def recognised(group: Group, known: Mapping[str, Kind]) -> str | None:
    """The known category that a group is no different from, if there is one."""
    if not known or not group.kind.total.size:
        return None
    name = max(known, key=lambda name: unit(known[name].total) @ group.kind.mean)
    return None if distinct(known[name], group.kind, group.occurrences) else name


def only(finding: Finding, kept: Sequence[Subgraph]) -> Finding:
    """A finding with some of its occurrences. The others are of another category: neither figure nor ground."""
    own = [found for found in finding.occurrences if any(found is other for other in kept)]
    if len(own) == len(finding.occurrences):
        return finding
    figure = np.any([np.zeros(len(finding.figure), bool), *(found.inside for found in own)], axis=0)
    known = figure_shares(finding.scene, figure | ~finding.figure) > 127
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
