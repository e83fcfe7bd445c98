"""Finding a category's occurrences in photos that have labels: masks, boxes, masks of whole classes, or none at all."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from partgraph.data.category import Category, Lesson
from partgraph.data.scene import Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import Prompter, prompt_leaves, stacked
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.model import Model
from partgraph.detection.outline import Outliner
from partgraph.detection.search import PROMPTS, Judge, find_objects
from partgraph.detection.selection import shared_out
from partgraph.detection.subgraphs import subgraph
from partgraph.learning.discovery import Mapper
from partgraph.learning.folding import Finding, fold
from partgraph.learning.supervision import Marks
from partgraph.networks.mask_network import MaskNetwork

BOX_PRIOR = 0.15  # the foreground score that lying in a box adds to standing out, where there is no mask network
NEARLY = 0.25  # the score from which something in an empty photo is remembered as a lookalike


def find_marked(
    category: Category,
    scenes: Sequence[Scene],
    marks: Sequence[Marks],
    network: MaskNetwork | None,
    mapper: Mapper = map,
) -> list[Finding]:
    """Return the occurrences that labels give. A box is outlined, and a mask of a class is divided by a trial model."""
    if category.union.occurrences and any(item.empty for item in marks):
        marks = list(mapper(partial(_with_lookalikes, Model(category), network), scenes, marks))
    marks = list(mapper(partial(_outlined, network), scenes, marks))
    findings = list(mapper(_finding, scenes, marks))
    if network and any(item.undivided.any() for item in marks):
        # Each half of the photos is divided by a model of the other, since a pair would vouch for itself.
        for own, others in permutations([slice(0, None, 2), slice(1, None, 2)]):
            trial = fold(category, findings[others])[0]
            trial = trial if trial.union.occurrences else fold(category, findings)[0]
            marks[own] = mapper(partial(_divided, Model(trial), network), scenes[own], marks[own])
        findings = list(mapper(_finding, scenes, marks))
    return findings


def _with_lookalikes(model: Model, network: MaskNetwork | None, scene: Scene, marks: Marks) -> Marks:
    """Add what the model would report in a photo that is known to show none of the category."""
    if not marks.empty:
        return marks
    return replace(
        marks, wrong=stacked(scene.leaves, [one.inside for one in find_objects(scene, [model], network, NEARLY)])
    )


def _outlined(network: MaskNetwork | None, scene: Scene, marks: Marks) -> Marks:
    """With an outline in place of each box."""
    if not len(marks.boxes):
        return marks
    if network:
        prompter = Prompter(network, scene, marks.boxes.any(axis=0))
        outlines = [prompter.in_boxes([box])[0].inside for box in marks.boxes]  # The first is the network's own choice.
    else:
        outlines = [Outliner(scene.leaves)(np.where(box, scene.salience + BOX_PRIOR, 0)) for box in marks.boxes]
    found = np.array([own & box if (own & box).any() else box for own, box in zip(outlines, marks.boxes, strict=True)])
    objects, undivided = np.concatenate([marks.objects, found]), np.pad(marks.undivided, (0, len(found)))
    return replace(marks, objects=objects, undivided=undivided, figure=np.maximum(marks.figure, found.any(axis=0)))


def _divided(model: Model, network: MaskNetwork, scene: Scene, marks: Marks) -> Marks:
    """With the objects that the model finds in each piece of a class's mask, which they share whole."""
    if not marks.undivided.any():
        return marks
    pieces, objects = list(marks.objects[marks.undivided]), list(marks.objects[~marks.undivided])
    figure = np.any(pieces, axis=0)
    prompter = Prompter(network, scene, figure)
    guesses = prompter.at_points(prompt_leaves(scene, figure, PROMPTS)) + prompter.in_boxes(pieces)
    for piece in pieces:
        found = [
            one for one in Judge(scene, [model], figure * 1.0, piece).chosen([piece], guesses) if one.score >= THRESHOLD
        ]
        objects += [one.inside & piece for one in shared_out(scene.leaves, found, piece, np.inf)] or [piece]
    return replace(marks, objects=np.array(objects), undivided=np.zeros(len(objects), bool))


def _finding(scene: Scene, marks: Marks) -> Finding:
    known = figure_shares(scene, ~marks.others) > 127
    lesson = Lesson(np.frombuffer(marks.digest, np.uint8), known, unit(scene.pool(marks.wrong)))
    largest = np.argsort(-(marks.objects @ scene.leaves.area), kind="stable")
    occurrences = [subgraph(scene, inside) for inside in marks.objects[largest]]
    return Finding(scene, marks.figure, occurrences, lesson, parts=marks.parts)
