"""Findings made from a photo's stored evidence, so that it can be corrected or moved to another category."""

from collections.abc import Sequence

import numpy as np

from partgraph.data.category import Evidence, Lesson
from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.subgraphs import subgraph
from partgraph.learning.folding import Finding
from partgraph.learning.supervision import Marks

SAME_OBJECT = 0.5  # An outline gives way to others that cover this share of it.
TOUCHED = 60  # 255ths of a patch


def corrected(scene: Scene, before: Evidence | None, marks: Marks) -> Finding:
    """A photo's evidence with verdicts applied. What they do not touch stays as it was."""
    rejected = (marks.wrong.sum(axis=0) > 0) & (marks.objects.sum(axis=0) == 0)
    earlier = [before] if before else []
    objects = _objects(scene, earlier, list(marks.objects), rejected)
    figure, known = _figure(scene, earlier, objects)
    # A file's digest stays, so that learning from the same file again does not undo the verdicts.
    labels = np.frombuffer((before and before.labels) or marks.digest, np.uint8)
    # A wrong outline may hold a true object, or be a piece of one, so it is not taken for ground.
    known &= figure_shares(scene, rejected & ~figure) <= TOUCHED
    lesson = Lesson(labels, known, unit(scene.pool(marks.wrong)))
    return Finding(scene, figure, [subgraph(scene, inside) for inside in objects], lesson)


def found_again(scene: Scene, evidence: Sequence[Evidence]) -> Finding:
    """What several categories found in a photo, as one. Their lookalikes are dropped: each may be the other."""
    objects = _objects(scene, evidence, [], np.zeros(len(scene.leaves), bool))
    figure, known = _figure(scene, evidence, objects)
    lesson = Lesson(np.frombuffer(max(item.labels for item in evidence), np.uint8), known, scene.patches.flat[:0])
    return Finding(scene, figure, [subgraph(scene, inside) for inside in objects], lesson)


def _objects(scene: Scene, evidence: Sequence[Evidence], objects: list[Array], rejected: Array) -> list[Array]:
    area = scene.leaves.area
    for occurrence in (occurrence for item in evidence for occurrence in item.occurrences):
        inside = np.unpackbits(occurrence.outline, count=len(area)).astype(bool)
        if area @ (inside & np.any([rejected, *objects], axis=0)) < SAME_OBJECT * (area @ inside):
            objects.append(inside)
    return objects


def _figure(scene: Scene, evidence: Sequence[Evidence], objects: Sequence[Array]) -> tuple[Array, Array]:
    """The leaves of the objects, and the patches that are either on them or were known to be ground."""
    figure = np.any([np.zeros(len(scene.leaves), bool), *objects], axis=0)
    known = figure_shares(scene, figure) > 127
    counted = [item for item in evidence if item.teaches]
    ground = [(item.figure < 128) & (item.lesson.known if item.lesson else True) for item in counted]
    return figure, known | (np.all(ground, axis=0) if ground else False)
