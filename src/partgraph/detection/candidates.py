"""Whole-object guesses, as sets of leaves: pieces of a figure, and the mask network's answers to prompts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from partgraph.data.scene import Array, Leaves, Scene, bilinear
from partgraph.detection.cores import nearness
from partgraph.detection.outline import pieces
from partgraph.ingest.leaves import SEED_STEP
from partgraph.ingest.segmentation_tree import project
from partgraph.networks.mask_network import GRID, MaskNetwork

SMALLEST_OBJECT = 225  # working pixels; about one patch
MARGIN = 0.1  # of its size, that the network is shown around what it is asked about
LEAVES_PER_PROMPT = 5  # at least; about a patch
PLACE_WEIGHT = 4  # against a unit of distance between tokens, the side of a square as large as all that is prompted
RING = 3  # leaves, the width of an object's surroundings
ROUNDS = 8  # of k-means, which places the prompts


@dataclass(frozen=True)
class Guess:
    """One mask of the network."""

    inside: Array  # (leaves,) bool
    confidence: float  # the IoU that the network expects of it
    logits: Array  # on a grid over `window`
    window: Array  # (2, 2) the top left and the bottom right of what the network saw, as shares of the photo


class Prompter:
    """The mask network, looking closely at the part of a photo that holds some leaves."""

    def __init__(self, network: MaskNetwork, scene: Scene, around: Array) -> None:
        leaves, size = scene.leaves, np.array(scene.pixels.shape[:2])
        centre, shape = leaves.centre[around], np.array(leaves.labels.shape)
        middle, extent = (centre.min(axis=0) + centre.max(axis=0)) / 2, np.ptp(centre, axis=0)
        half = np.maximum(extent, extent.max() / 2) * (0.5 + MARGIN) + 2 * SEED_STEP  # The network sees a square.
        top, left = low = np.floor((middle - half) / shape * size).clip(0, size - 1).astype(int)
        bottom, right = high = np.ceil((middle + half) / shape * size).clip(low + 1, size).astype(int)
        self._window, self._embedding = np.array([low, high]) / size, network(scene.pixels[top:bottom, left:right])
        self._places = (leaves.places - self._window[0]) * size / (high - low)
        self._half_leaf = SEED_STEP / 2 / shape * size / (high - low)
        self._seen = ((self._places >= 0) & (self._places <= 1)).all(axis=1)
        self._to_leaves = bilinear(self._places, (4 * GRID, 4 * GRID))

    def at_points(self, leaves: Array) -> list[Guess]:
        """Return the guesses at what each of these leaves lies on."""
        return self._guesses(*self._embedding.at_points(self._places[leaves]))

    def in_boxes(self, outlines: Sequence[Array]) -> list[Guess]:
        """Return the guesses at what fills the box of each set of leaves that is in view."""
        places = [self._places[inside] for inside in outlines if self._seen[inside].all()]
        corners = [[own.min(axis=0) - self._half_leaf, own.max(axis=0) + self._half_leaf] for own in places]
        return self._guesses(*self._embedding.in_boxes(np.clip(corners, 0, 1))) if corners else []

    def _guesses(self, logits: Array, expected: Array) -> list[Guess]:
        logits = logits.reshape(expected.size, *logits.shape[2:])
        inside = ((self._to_leaves @ logits.reshape(expected.size, -1).T).T > 0) & self._seen
        return [Guess(*own, self._window) for own in zip(inside, expected.flat, logits.astype(np.float16), strict=True)]


def prompt_leaves(scene: Scene, weights: Array, count: int) -> Array:
    """Return up to `count` leaves that stand for those with a weight, by k-means over their places and tokens."""
    leaves, own = scene.leaves, np.flatnonzero(weights)
    count, mass = max(1, min(count, len(own) // LEAVES_PER_PROMPT)), (weights * leaves.area)[own]
    places = PLACE_WEIGHT * leaves.centre[own] / np.sqrt(leaves.area[own].sum())
    features = np.column_stack([places, scene.spread[own] @ project(scene.patches.flat)]).astype(np.float32)
    means = features[np.random.default_rng(0).choice(len(own), count, replace=False, p=mass / mass.sum())]
    for _ in range(ROUNDS):
        members = (nearness(features, means).argmax(axis=1) == np.c_[:count]) * mass
        means = (members @ features + 1e-6 * means) / (members.sum(axis=1, keepdims=True) + 1e-6)
    return own[np.unique(nearness(means, features).argmax(axis=1))]


def large_pieces(leaves: Leaves, figure: Array) -> list[Array]:
    """Return the connected pieces of a figure that are large enough to be an object, largest first."""
    return [piece for piece in pieces(leaves, figure) if leaves.area @ piece >= SMALLEST_OBJECT]


def stacked(leaves: Leaves, outlines: Sequence[Array]) -> Array:
    """Return (outlines, leaves) bool, even of none."""
    return np.array(outlines, bool).reshape(-1, len(leaves))


def surroundings(leaves: Leaves, members: Array) -> Array:
    """Return (outlines, leaves) bool: the ring around each outline."""
    touching = sparse.coo_array((np.ones(len(leaves.edges), np.float32), leaves.edges.T), (len(leaves),) * 2)
    around = members
    for _ in range(RING):
        around = around @ (touching + touching.T) > 0
    return around & ~members


def shared_area(leaves: Leaves, these: Array, those: Array) -> Array:
    """Return (these, those): the working pixels that two sets of leaves have in common."""
    return (these * leaves.area.astype(np.float32)) @ those.T.astype(np.float32)


def ious(leaves: Leaves, these: Array, those: Array) -> Array:
    """Return (these, those): the intersection over the union of two sets of leaves."""
    common = shared_area(leaves, these, those)
    return common / ((these @ leaves.area)[:, None] + those @ leaves.area - common + 1e-9)


def distinct(leaves: Leaves, members: Array, most: float) -> list[int]:
    """Return the places of the outlines that have an IoU under `most` with every earlier one that is kept."""
    overlaps, kept = ious(leaves, members, members), list[int]()
    for place, row in enumerate(overlaps):
        if row[kept].max(initial=0) < most:
            kept.append(place)
    return kept


def agreement(leaves: Leaves, members: Array, guesses: Sequence[Guess]) -> Array:
    """Return (outlines, guesses): how far each guess vouches for each outline, as its IoU times its confidence."""
    confidence = np.array([guess.confidence for guess in guesses])
    return ious(leaves, members, stacked(leaves, [guess.inside for guess in guesses])) * confidence
