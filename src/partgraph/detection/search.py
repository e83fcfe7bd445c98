"""Detection (Ahuja and Todorovic, section 5): a figure, candidates within it, one match for each, and a choice."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
from scipy.special import expit, logit

from partgraph.data.scene import Array, Leaves, Scene
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.candidates import (
    SMALLEST_OBJECT,
    Guess,
    Prompter,
    agreement,
    distinct,
    ious,
    large_pieces,
    prompt_leaves,
    stacked,
)
from partgraph.detection.clumps import divided
from partgraph.detection.cores import strangeness
from partgraph.detection.figure_ground import adapted_belief, belief
from partgraph.detection.model import Correspondence, Instance, Model
from partgraph.detection.outline import Outliner
from partgraph.detection.palette import coloured_shares
from partgraph.detection.rivals import kindred
from partgraph.detection.scoring import USUAL_CONFIDENCE, outline_odds, structure_odds
from partgraph.detection.screening import plausible
from partgraph.detection.selection import covered, reconciled, rejoined, select, shared_out
from partgraph.networks.mask_network import MaskNetwork

STRANGE = 1.5  # the foreground score lost by what is like no part, such as something in front of the object
SEASONED = 10  # occurrences; to a model of fewer, much of a true object is strange
SAME_OUTLINE = 0.88  # IoU from which two candidates are one
SETTLED = structure_odds(0.85, 0)  # A piece of figure that matches this well needs no prompt,
SCRAPS = 0.1  # and nor does the rest, if it is under this share of the figure.
PROMPTS, BOXES = 32, 8  # points for a whole figure, and boxes in each of two rounds
FEWEST_PROMPTS, PATCHES_PER_PROMPT = 4, 6  # for a small figure
NUDGE = 0.25  # the foreground score that a chosen candidate adds, and that is taken from all else
PRESENT = 0.35  # the foreground score that a category has to give some leaf, to be looked for
TINGED = 0.2  # the share of a leaf that needs a category's colours, where those are trusted
FAINT = 0.25  # A second figure lies this much lower. What is found in it alone also scores under this.


@dataclass(frozen=True)
class Division:
    """A figure, divided into objects."""

    instances: list[Instance]  # the best score first; those that pass have their share of the figure
    figure: Array
    guesses: list[Guess]  # all that the mask network has given


class Judge:
    """Scores outlines within one figure. Each is matched once, however often it is offered."""

    def __init__(self, scene: Scene, models: Sequence[Model], foreground: Array, figure: Array) -> None:
        self.scene, self.models, self.foreground, self.figure = scene, models, foreground.clip(0, 1), figure
        self._matched: dict[bytes, tuple[Model, Correspondence]] = {}

    def chosen(self, outlines: Sequence[Array], guesses: Sequence[Guess]) -> list[Instance]:
        """Return the best selection from the hierarchy's outlines and the network's guesses."""
        leaves, ranked = self.scene.leaves, sorted(guesses, key=lambda guess: -guess.confidence)
        members = stacked(leaves, [*outlines, *(guess.inside for guess in ranked)])
        area, vouched = members @ leaves.area, agreement(leaves, members, ranked)
        confidence = vouched.max(axis=1, initial=0)
        unasked = members & ~stacked(leaves, [guess.inside for guess in ranked]).any(axis=0)
        confidence = np.maximum(confidence, USUAL_CONFIDENCE * (unasked @ leaves.area > area / 2))
        large = area >= SMALLEST_OBJECT
        kept = np.flatnonzero(large & ((members & self.figure) @ leaves.area > area / 2))
        kept = kept[distinct(leaves, members[kept], SAME_OUTLINE)]
        members, area = members[kept], area[kept]
        outline = members[:, leaves.edges[:, 0]] != members[:, leaves.edges[:, 1]]
        length, through = (outline @ np.array([leaves.border, leaves.border * self.figure[leaves.edges].all(1)]).T).T
        foreground = members @ (self.foreground * leaves.area) / area
        odds = outline_odds(confidence[kept], foreground, through / (length + 1), area)
        found = [self._instance(inside, own) for inside, own in zip(members, odds, strict=True)]
        return [replace(one, guess=self._agreeing(one, ranked)) for one in select(leaves, found, self.figure)]

    def _instance(self, inside: Array, odds: float) -> Instance:
        if (key := np.packbits(inside).tobytes()) not in self._matched:
            rivals = self.models
            if len(rivals) > 1:
                mean = self.scene.pool(inside[None])[0]
                alike = np.array([model.claim(mean) for model in rivals])
                rivals = [rivals[place] for place in np.flatnonzero(alike == alike.max())]
            tried = [(model, model.match(self.scene, inside)) for model in rivals]
            self._matched[key] = max(tried, key=lambda pair: pair[1].kind)
        model, found = self._matched[key]
        return Instance(self.scene, model, inside, found, odds + found.structure)

    def _agreeing(self, one: Instance, guesses: Sequence[Guess]) -> Guess | None:
        leaves = self.scene.leaves
        overlaps = ious(leaves, one.inside[None], stacked(leaves, [guess.inside for guess in guesses]))[0]
        return next((guess for guess, iou in zip(guesses, overlaps, strict=True) if iou >= SAME_OUTLINE), None)


def find_objects(
    scene: Scene, models: Sequence[Model], network: MaskNetwork | None, least: float, wanted: Collection[Model] = ()
) -> list[Instance]:
    """Return the instances that score at least `least`, best first: of all models, or the `wanted` and their kin."""
    models = present(scene, models, least)
    groups = [
        [one for one in _of_kin(scene, kin, weights, network, least) if one.score >= least]
        for kin, weights in (kindred(models) if models else [])
        if not wanted or any(model in wanted for model in kin)
    ]
    return reconciled(list(chain(*groups)))


def present(scene: Scene, models: Sequence[Model], least: float = THRESHOLD) -> list[Model]:
    """Return the models that a scene resembles, and that see some figure in it."""
    faint = min(PRESENT, 0.5 - FAINT) if least < FAINT else PRESENT
    return [model for model in plausible(scene, models, least) if belief(model.weights, scene).max() > faint]


def _of_kin(
    scene: Scene, models: Sequence[Model], weights: Array, network: MaskNetwork | None, least: float
) -> list[Instance]:
    """The instances of categories that share one figure."""
    if colours := [model.colours for model in models if model.colours is not None]:
        return _by_colour(scene, models, weights, np.mean(colours, axis=0))
    foreground = adapted_belief(weights, scene)
    if sum(model.parts.union.occurrences for model in models) >= SEASONED and all(m.parts.cored for m in models):
        foreground -= STRANGE * strangeness(scene, np.concatenate([model.parts.cores for model in models]))
    found = divide(scene, models, foreground, outliner := Outliner(scene.leaves), network)
    if least >= FAINT:
        return found.instances
    faint = outliner(foreground + FAINT)
    apart = [piece for piece in large_pieces(scene.leaves, faint) if not (piece & found.figure).any()]
    weak = Judge(scene, models, foreground, faint).chosen(apart, [])
    return found.instances + [replace(one, whole=logit(FAINT * expit(one.whole))) for one in weak]


def _by_colour(scene: Scene, models: Sequence[Model], weights: Array, colours: Array) -> list[Instance]:
    """A graph cut would drop what is thin, and the mask network takes each leaf of a plant for an object."""
    filled, usual = coloured_shares(colours, scene), float(np.mean([model.usual_size for model in models]))
    figure = (filled > TINGED) & (belief(weights, scene) > PRESENT / 2)
    outlines = [one for piece in large_pieces(scene.leaves, figure) for one in divided(scene, piece, filled, usual)]
    return Judge(scene, models, figure * 1.0, figure).chosen(outlines, [])


def divide(
    scene: Scene,
    models: Sequence[Model],
    foreground: Array,
    outliner: Outliner,
    network: MaskNetwork | None,
    guesses: Sequence[Guess] = (),
) -> Division:
    """Return the objects in a photo's figure. The network is asked only about what other candidates explain badly."""
    leaves, figure, guesses = scene.leaves, outliner(foreground), list(guesses)
    judge, pieces = Judge(scene, models, foreground, figure), large_pieces(leaves, figure)
    chosen = judge.chosen(pieces, [])
    open_, share = _unsettled(leaves, figure, chosen)
    if guesses and share > SCRAPS:
        open_, share = _unsettled(leaves, figure, chosen := judge.chosen(pieces, guesses))
    if network and share > SCRAPS:
        rest = np.any(open_, axis=0)
        count = min(PROMPTS * share**0.5, FEWEST_PROMPTS + scene.patches_in(rest) / PATCHES_PER_PROMPT)
        prompter, count = Prompter(network, scene, rest), round(count / (1 + bool(guesses)))
        guesses += prompter.at_points(prompt_leaves(scene, rest, count)) + prompter.in_boxes(open_[:BOXES])
        chosen = judge.chosen(pieces, guesses)
        # A box gives a better outline than a point, and what the objects so far leave may be one that they hide.
        passing = [one for one in chosen if one.whole > 0]
        hidden = large_pieces(leaves, figure & ~covered(leaves, passing))[:BOXES]
        guesses += prompter.in_boxes([*hidden, *(one.inside for one in passing[:BOXES])])
        chosen = judge.chosen(pieces + hidden, guesses)
    passing = rejoined(leaves, [one for one in chosen if one.score >= THRESHOLD], pieces)
    if guesses and passing:
        figure = outliner(foreground + NUDGE * (2 * covered(leaves, passing) - 1))
    return Division(shared_out(leaves, passing, figure) + chosen[len(passing) :], figure, guesses)


def _unsettled(leaves: Leaves, figure: Array, chosen: Sequence[Instance]) -> tuple[list[Array], float]:
    """The pieces of a figure that no candidate matches well, and their share of it."""
    open_ = large_pieces(leaves, figure & ~covered(leaves, [one for one in chosen if one.match.fit >= SETTLED]))
    return open_, float(leaves.area @ stacked(leaves, open_).any(axis=0) / max(leaves.area @ figure, 1))
