"""Finding a category's occurrences in photos that have labels: masks, boxes, masks of whole classes, or none at all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress, permutations

import numpy as np

from partgraph.data.category import Category, Lesson, Palette
from partgraph.data.scene import Array, Photo, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import Prompter, prompt_leaves, stacked
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.model import Model
from partgraph.detection.outline import Outliner
from partgraph.detection.palette import palette_of
from partgraph.detection.search import PROMPTS, Judge, find_objects
from partgraph.detection.selection import shared_out
from partgraph.ingest.views import Camera
from partgraph.learning.close_ups import occurrences_of
from partgraph.learning.discovery import Mapper
from partgraph.learning.folding import Finding, fold
from partgraph.learning.supervision import Marks, drawn
from partgraph.networks.mask_network import MaskNetwork

BOX_PRIOR = 0.15  # the foreground score that lying in a box adds to standing out, where there is no mask network
NEARLY = 0.25  # the score from which something in an empty photo is remembered as a lookalike


def find_marked(
    category: Category,
    scenes: Sequence[Scene],
    marks: Sequence[Marks],
    network: MaskNetwork | None,
    mapper: Mapper = map,
    cameras: Sequence[Callable[[], Camera]] = (),
) -> list[Finding]:
    """Return the occurrences that labels give. A box is outlined, and a mask of a class is divided by a trial model."""
    if category.union.occurrences and any(item.empty for item in marks):
        marks = list(mapper(partial(_with_lookalikes, Model(category), network), scenes, marks))
    marks = list(mapper(partial(_outlined, network), scenes, marks))
    if network and any(item.undivided.any() for item in marks):
        findings = list(mapper(_finding, scenes, marks))
        # Each half of the photos is divided by a model of the other, since a pair would vouch for itself.
        for own, others in permutations([slice(0, None, 2), slice(1, None, 2)]):
            trial = fold(category, findings[others])[0]
            trial = trial if trial.union.occurrences else fold(category, findings)[0]
            marks[own] = mapper(partial(_divided, Model(trial), network), scenes[own], marks[own])
    return list(mapper(_finding, scenes, marks, cameras or [None] * len(scenes)))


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
    figure, masks = np.maximum(marks.figure, found.any(axis=0)), marks.masks + (None,) * len(found)
    return replace(marks, objects=objects, masks=masks, undivided=undivided, figure=figure)


def _divided(model: Model, network: MaskNetwork, scene: Scene, marks: Marks) -> Marks:
    """With the objects that the model finds in each piece of a class's mask, which they share whole."""
    if not marks.undivided.any():
        return marks
    pieces, objects = list(marks.objects[marks.undivided]), list(marks.objects[~marks.undivided])
    figure = np.any(pieces, axis=0)
    prompter = Prompter(network, scene, figure)
    guesses = prompter.at_points(prompt_leaves(scene, figure, PROMPTS)) + prompter.in_boxes(pieces)
    masks = list(compress(marks.masks, ~marks.undivided))
    for piece, mask in zip(pieces, compress(marks.masks, marks.undivided), strict=True):
        found = [
            one for one in Judge(scene, [model], figure * 1.0, piece).chosen([piece], guesses) if one.score >= THRESHOLD
        ]
        objects += [one.inside & piece for one in shared_out(scene.leaves, found, piece, np.inf)] or [piece]
        masks += [None] * len(found) if len(found) > 1 else [mask]
    return replace(marks, objects=np.array(objects), masks=tuple(masks), undivided=np.zeros(len(objects), bool))


def _finding(scene: Scene, marks: Marks, opened: Callable[[], Camera] | None = None) -> Finding:
    known = figure_shares(scene, ~marks.others) > 127
    lesson = Lesson(np.frombuffer(marks.digest, np.uint8), known, unit(scene.pool(marks.wrong)))
    if not len(marks.objects):
        return Finding(scene, marks.figure, [], lesson)
    camera = opened() if opened else Camera(Photo(scene.key, "", marks.size, scene.pixels))
    found, details = occurrences_of(camera, scene, marks)
    found.sort(key=lambda one: -scene.leaves.area @ one.inside)
    return Finding(
        scene, marks.figure, found, lesson, marks.parts, details, _palette(scene, camera.photo.pixels, marks)
    )


def _palette(scene: Scene, pixels: Array, marks: Marks) -> Palette | None:
    figure, unknown = np.zeros((2, *pixels.shape[:2]), bool)
    for label in (*marks.own, *marks.foreign):
        plane = figure if label.mask and label in marks.own else unknown
        plane |= drawn(label.mask or label.box, np.array([(0, 0), marks.size]), pixels) > 0.5
    return palette_of(scene.leaves, pixels, figure, unknown) if figure.any() else None
