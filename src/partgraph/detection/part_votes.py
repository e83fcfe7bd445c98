"""How much each leaf of an object looks like each part: by the cores of learned parts, or by examples of taught ones.

One taught part can look many ways, so it has no mean. A kernel ridge regression is fitted to its examples, on their
tokens and their places in the object, and then again with the category's other occurrences, labelled by the first fit.
"""

from collections.abc import Sequence

import numpy as np
from scipy import sparse
from scipy.linalg import solve

from partgraph.data.category import REST, Cells, Examples
from partgraph.data.scene import Array, Leaves, Scene, unit
from partgraph.detection.cells import TOKEN_STEP

PLACE = (0.3, 0.2)  # what a radius of gyration down, and one from the middle to either side, weigh against a token
COLOUR_UNIT = 1 / 40  # Without a backbone, CIELAB stands in for the token, at this scale.
WIDTH = 2.0  # the squared distance at which the kernel falls to 1 / e; that of two unrelated tokens
RIDGE, UNLABELLED_RIDGE = 0.1, 0.3  # the error that is expected of a label, and of the first fit's guess
UNLABELLED_CELLS = 768  # at most; time grows with the cube of all examples
RARITY = 0.1  # The regression shrinks a part with few examples, so votes are divided by this power of their number.
KINSHIP, KIN_WIDTH = 0.5, 1 / 6  # what like leaves of the same object weigh against a leaf's own vote, and their kernel
KIN_COLOUR, KIN_PLACE = 0.03, 0.2  # what a CIELAB unit and a radius of gyration weigh in that kernel
MOST_KIN = 1000  # leaves that are asked, so that time grows no faster than the object
DIFFUSION_STEPS = 16  # Votes spread this many leaves through a plain surface, so that parts end at the photo's edges.
FAINT_EDGE = 2.5  # CIELAB units a pixel, at which a border lets a quarter through; panels of one colour have such
OWN_VOTE = 0.15  # what a leaf's own vote weighs at each step, in pixels of open border


class Regression:
    """From a leaf's look and place to the taught `parts`, and to a last column for what is in none of them."""

    def __init__(self, examples: Examples, parts: Array, unlabelled: Sequence[Cells]) -> None:
        targets = (examples.parts[:, None] == np.append(parts, REST)).astype(np.float32)
        self._points = _features(examples.looks.astype(np.float32), examples.places)
        counts = targets[:, :-1].sum(axis=0)
        self._scale = np.r_[(counts / counts.mean()) ** -RARITY, 1].astype(np.float32)
        ridge = np.full(len(targets), RIDGE)
        self._fit(targets, ridge)
        if unlabelled:
            more = np.concatenate([_features(unit(one.tokens * TOKEN_STEP), one.centre) for one in unlabelled])
            more = more[:: -(-len(more) // UNLABELLED_CELLS)]
            guessed = np.eye(len(parts) + 1, dtype=np.float32)[self._votes(more).argmax(axis=1)]
            self._points = np.concatenate([self._points, more])
            self._fit(np.concatenate([targets, guessed]), np.append(ridge, np.full(len(more), UNLABELLED_RIDGE)))

    def __call__(self, scene: Scene, inside: Array, places: Array) -> Array:
        """Return (leaves inside, parts + 1) about 1 for a leaf's part, and 0 for the others."""
        return self._votes(_features(looks_of(scene, inside), places))

    def _fit(self, targets: Array, ridge: Array) -> None:
        gram = _kernel(self._points, self._points, WIDTH) + np.diag(ridge.astype(np.float32))
        self._weights = solve(gram, targets, assume_a="pos", check_finite=False) * self._scale

    def _votes(self, features: Array) -> Array:
        return _kernel(features, self._points, WIDTH) @ self._weights


def looks_of(scene: Scene, chosen: Array) -> Array:
    """Return the token of each chosen leaf as a unit vector or, without a backbone, its colour."""
    if not scene.patches.tokens.size:
        return (COLOUR_UNIT * scene.leaves.colour[chosen]).astype(np.float32)
    return unit(scene.spread[chosen] @ scene.patches.flat)


def shared_with_kin(scene: Scene, inside: Array, places: Array, votes: Array) -> Array:
    """Return the votes, mixed with those of the object's like leaves: a garment is of one cloth, whatever its folds."""
    columns = looks_of(scene, inside), KIN_COLOUR * scene.leaves.colour[inside], KIN_PLACE * places
    kin, area = np.column_stack(columns).astype(np.float32), scene.leaves.area[inside].astype(np.float32)
    asked = slice(None, None, step := -(-len(kin) // MOST_KIN))
    weights = _kernel(kin, kin[asked], KIN_WIDTH) * area[asked]
    own = area[:, None] * (1 - 1 / step) / step  # A leaf that is like none of those asked keeps its vote.
    mixed = (weights @ votes[asked] + own * votes) / (weights.sum(axis=1)[:, None] + own)
    return (1 - KINSHIP) * votes + KINSHIP * mixed


def diffused(leaves: Leaves, inside: Array, votes: Array) -> Array:
    """Return the votes of the leaves `inside`, evened out across faint borders."""
    inner = inside[leaves.edges].all(axis=1)
    openness = leaves.border[inner] / (1 + (leaves.gradient[inner] / FAINT_EDGE) ** 2) ** 2
    links = sparse.coo_array((openness, (np.cumsum(inside) - 1)[leaves.edges[inner]].T), (len(votes),) * 2).tocsr()
    links, spread = links + links.T, votes
    total = links.sum(axis=1)[:, None] + OWN_VOTE
    for _ in range(DIFFUSION_STEPS):
        spread = (links @ spread + OWN_VOTE * votes) / total
    return spread


def _features(looks: Array, places: Array) -> Array:
    return np.column_stack([looks, PLACE[0] * places[:, 0], PLACE[1] * abs(places[:, 1])]).astype(np.float32)


def _kernel(these: Array, those: Array, width: float) -> Array:
    return np.exp((2 * these @ those.T - np.vecdot(these, these)[:, None] - np.vecdot(those, those)) / width)
