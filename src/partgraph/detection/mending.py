"""Giving back to objects what a division took off them: a wing, a leg, or a head beyond a post."""

from dataclasses import replace

import numpy as np
from scipy.spatial.distance import cdist

from partgraph.data.scene import SAME_OBJECT_ODDS, Array, Scene
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.census import USUAL_REPETITION
from partgraph.detection.model import Instance
from partgraph.detection.outline import pieces
from partgraph.detection.proposals import FRAGMENT_GAP

SCRAP = 0.25  # of an object; a larger piece of figure beside it is more likely another, mostly hidden
HIDDEN = 0.6  # against the root of its area, the widest gap that something in front can make in an object
LACKING = 0.02  # the coverage of parts that a scrap has to add, across such a gap
LIMB = 0.5  # A scrap with a lower coverage of the parts is no object by itself.
HEAD = 0.65  # The same across a gap, where a piece may be a head with its neck, and must also add what is lacking.
BOUND = 1.0  # log-odds, by their binding, that two things are one object


def mended(scene: Scene, figure: Array, instances: list[Instance]) -> list[Instance]:
    """Small objects join larger ones that they are a piece of, and then so does the rest of the figure."""
    if not scene.patches.binding.shape[2]:
        return instances
    objects: list[Instance] = []
    for one in sorted(instances, key=lambda one: -scene.leaves.area @ one.inside):
        if one.score >= THRESHOLD and not _join(objects, one.inside, reported=True):
            objects.append(one)
    if not objects:
        return instances
    for scrap in pieces(scene.leaves, figure & ~_claimed(objects)):
        _join(objects, scrap, reported=False)
    return objects + [one for one in instances if not (one.inside & _claimed(objects)).any()]


def _claimed(objects: list[Instance]) -> Array:
    return np.logical_or.reduce([one.inside for one in objects])


def _join(objects: list[Instance], piece: Array, reported: bool) -> bool:
    """Add a piece to the object that it is most bound to, if that takes it. A `reported` one passed for an object."""
    if not objects:
        return False
    scene = objects[0].scene
    weights = np.array([piece, *(one.inside for one in objects)]) * scene.leaves.area
    bindings = weights @ scene.binding / weights.sum(axis=1, keepdims=True)
    bonds = SAME_OBJECT_ODDS - ((bindings[1:] - bindings[0]) ** 2).sum(axis=1)
    host = objects[place := int(bonds.argmax())]
    if taken := _takes(host, piece, reported, bool(bonds[place] > BOUND)):
        objects[place] = replace(host, inside=host.inside | piece)
    return taken


def _takes(host: Instance, piece: Array, reported: bool, bound: bool) -> bool:
    leaves = host.scene.leaves
    area, gap = leaves.area @ host.inside, cdist(leaves.centre[host.inside], leaves.centre[piece]).min()
    small, touches = bool(leaves.area @ piece <= SCRAP * area), gap <= FRAGMENT_GAP
    if touches and not reported:
        return small or bound
    if not (bound if touches else small and gap <= HIDDEN * area**0.5):
        return False
    repetition, coverage = host.model.parts.census(host.scene, np.array([host.inside, host.inside | piece, piece]))
    if touches:  # Another object would repeat its parts.
        return bool((small and coverage[2] < LIMB) or repetition[1] < min(repetition[0], USUAL_REPETITION))
    return bool(coverage[1] > coverage[0] + LACKING and (coverage[2] < HEAD or not reported))
