"""Findings made from a photo's stored labels and evidence, so that it can be corrected or moved to another category."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from partgraph.data.annotations import Annotation
from partgraph.data.category import Category, Details, Evidence, Lesson
from partgraph.data.labelling import Labelling, nested
from partgraph.data.mask import Mask
from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import stacked
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.model import Model
from partgraph.detection.search import find_objects
from partgraph.detection.selection import covered
from partgraph.detection.subgraphs import subgraph
from partgraph.ingest.views import Camera
from partgraph.learning.close_ups import occurrences_of
from partgraph.learning.folding import Finding
from partgraph.learning.labelled import find_marked
from partgraph.learning.learner import MOST_OCCURRENCES, SUSPECT
from partgraph.learning.questions import NEAR_MISS
from partgraph.learning.supervision import mark
from partgraph.learning.taught import together
from partgraph.networks.mask_network import MaskNetwork

SAME_OBJECT = 0.5  # An outline gives way to others that cover this share of it.
TOUCHED = 60  # 255ths of a patch
CORRECTED = b"corrected"  # in place of the digest of a label file


def corrected(
    category: Category,
    scene: Scene,
    camera: Camera,
    said: Labelling,
    others: Sequence[Annotation],
    look: Evidence | None,
    digest: bytes,
    network: MaskNetwork | None,
) -> Finding:
    """What a photo teaches, given its labels and those of `others`.

    Unless it is complete, what the category's own `look` had found stays as far as nothing touches it. A label file's
    `digest` stays too, so that learning from the same file again does not undo the corrections.
    """
    # A wrong outline on a labelled object is a piece of it, or several; as a lookalike it would reject the object too.
    unlike = [mask for mask in (*said.wrong, *said.passed) if not any(nested(label, mask) for label in said.labels)]
    size = camera.photo.size
    marks = replace(mark(scene.leaves, size, said.labels, others), empty=False)
    (found,) = find_marked(category, [scene], [marks], network, cameras=[lambda: camera])
    signed = np.frombuffer(digest or CORRECTED, np.uint8)
    lesson = Lesson(signed, figure_shares(scene, ~marks.others) > 127, _lookalikes(camera, scene, unlike))
    if said.complete:
        return replace(found, lesson=lesson)
    earlier, given = [look] if look else [], [one.inside for one in found.occurrences]
    rejected = mark(scene.leaves, size, (), wrong=said.wrong).wrong.any(axis=0) & (found.figure <= 0.5)
    objects = _objects(scene, earlier, list(given), rejected)
    figure, known = _figure(scene, earlier, [found.figure > 0.5, *objects])
    if found.occurrences:
        shares = figure_shares(scene, figure)
        unlike_them = _unlike(scene.patches.flat, figure_shares(scene, found.figure))
        known = (shares > 127) | (unlike_them & (known if look and look.teaches else True))
    # A wrong outline may hold a true object, so it is not taken for ground.
    known &= lesson.known & (figure_shares(scene, rejected & ~figure) <= TOUCHED)
    if not said.labels and not said.verdicts:
        signed = np.frombuffer(look.labels if look else b"", np.uint8)
    occurrences = [*found.occurrences, *(subgraph(scene, inside) for inside in objects[len(given) :])]
    lesson, details = replace(lesson, labels=signed, known=known), found.details and _certain(found.details)
    # The colours beside a label may be those of an object that has none yet.
    return replace(found, figure=figure, occurrences=occurrences, lesson=lesson, details=details, palette=None)


def _lookalikes(camera: Camera, scene: Scene, masks: Sequence[Mask]) -> Array:
    """The descriptors of wrong outlines. A small one's is from a closer view, in which it was found."""
    marks = mark(scene.leaves, camera.photo.size, [Annotation.of("", mask) for mask in masks])
    found = [one.graph.descriptors[one.root] for one in occurrences_of(camera, scene, marks)[0]]
    return unit(np.array(found, np.float32).reshape(len(found), scene.patches.flat.shape[1]))


def _unlike(tokens: Array, figure: Array) -> Array:
    """The patches that can be taken for ground while some objects may lack labels. `figure` is in 255ths.

    They are unlike the labelled objects, or more like the rest of the picture than like them.
    """
    if not tokens.size:
        return np.ones(len(figure), bool)
    tokens, share = unit(tokens.astype(np.float32)), figure / 255
    alike, rest = (tokens @ unit(weights @ tokens) for weights in (share, 1 - share))
    return alike < np.maximum(SUSPECT * (share @ alike) / max(share.sum(), 1e-9), rest)


def _certain(details: Details) -> Details:
    """Without the patches that may be of objects that have no label yet."""
    kept = (details.figure > TOUCHED) | _unlike(details.tokens, details.figure)
    return Details(details.tokens[kept], details.figure[kept])


def looked_again(
    models: Sequence[Model], network: MaskNetwork | None, scene: Scene, before: Mapping[str, Evidence]
) -> dict[str, Finding]:
    """By name, what each category finds in an unlabelled photo when all compete, in place of what it had `before`.

    Whatever any of them nearly finds, and what it once found itself, is neither figure nor ground.
    """
    found, findings = find_objects(scene, models, network, NEAR_MISS), {}
    for model in models:
        objects = [one.inside for one in found if one.model is model and one.score >= THRESHOLD]
        figure = stacked(scene.leaves, objects).any(axis=0)
        known = figure_shares(scene, covered(scene.leaves, found)) < 128
        if earlier := before.get(model.name):
            if earlier.labels:
                continue
            known &= (earlier.figure < 128) & (earlier.lesson.known if earlier.lesson else True)
        lesson = Lesson(np.zeros(0, np.uint8), known | (figure_shares(scene, figure) > 127), scene.patches.flat[:0])
        occurrences = [subgraph(scene, inside) for inside in objects[:MOST_OCCURRENCES]]
        findings[model.name] = Finding(scene, figure, occurrences, lesson)
    return findings


def found_again(scene: Scene, evidence: Sequence[Evidence]) -> Finding:
    """What several categories found in a photo, as one. Their lookalikes are dropped: each may be the other."""
    objects = _objects(scene, evidence, [], np.zeros(len(scene.leaves), bool))
    figure, known = _figure(scene, evidence, objects)
    lesson = Lesson(np.frombuffer(max(item.labels for item in evidence), np.uint8), known, scene.patches.flat[:0])
    parts = together(item.parts for item in evidence)
    return Finding(scene, figure, [subgraph(scene, inside) for inside in objects], lesson, parts=parts)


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
