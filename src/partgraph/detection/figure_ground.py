"""Figure against ground: a ridge regression on patch tokens, kept as sums so that photos can be added in any order.

It proposes outlines. It cannot say "nothing here", nor name parts: that is the graph-union's job.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.ndimage import uniform_filter

from partgraph.data.category import Evidence, FigureGround
from partgraph.data.scene import Array, Patches, Scene, saturated
from partgraph.detection.cells import TOKEN_STEP

RIDGE = 2e-4  # against a mean squared token length of 1
LABELLED = 4  # photos that one with labels counts as, so that what merely stands out beside the object is outvoted
SALIENCE = 0.1  # belief that a patch gains by standing out
UNSURE = 0.125  # Further than this from one half, a patch's belief is taken as a label for the photo's other patches,
ADAPTING_RIDGE = 3e-2  # in a regression so stiff that only what many patches share counts.
SHARPENING = 0.7
OWN_BELIEF = 0.8  # the mean on a category's own occurrences, at least


def figure_shares(scene: Scene, inside: Array) -> Array:
    """(patches,) how much of each patch lies on the leaves `inside`, in 255ths."""
    return np.round(255 * (inside @ scene.overlap) / np.maximum(scene.overlap.sum(axis=0), 1)).astype(np.uint8)


def with_photo(sums: FigureGround, patches: Patches, evidence: Evidence, sign: int = 1) -> FigureGround:
    """Count a photo in or, with a `sign` of -1, out."""
    if not evidence.teaches:
        return sums
    known = evidence.lesson.known if evidence.lesson else None
    weight = sign * (LABELLED if evidence.labels else 1)
    if close := evidence.details:
        own = Patches(close.tokens[None] * np.float32(TOKEN_STEP), close.figure[None])
        sums = with_figure(sums, own, close.figure, None, weight)
    return with_figure(sums, patches, evidence.figure, known, weight)


def with_figure(
    sums: FigureGround, patches: Patches, figure: Array, known: Array | None = None, weight: float = 1
) -> FigureGround:
    """`figure` is in 255ths of each patch, and `known` chooses the patches that count."""
    rows = _rows(patches)
    if known is not None:
        rows, figure = rows[known], figure[known]
    return replace(sums, gram=sums.gram + weight * (rows.T @ rows), moment=sums.moment + weight * (figure @ rows / 255))


def fit(sums: FigureGround, ridge: float = RIDGE) -> Array:
    """(width + 1,) weights, the bias last. Least squares is timid about what is rare or thin, so they are scaled up."""
    weights = _ridge(sums.gram, sums.moment, ridge)
    own = weights @ sums.moment / sums.moment[-1] if len(weights) > 1 and sums.moment[-1] > 0 else OWN_BELIEF
    return weights * max(1, OWN_BELIEF / own)


def belief(weights: Array, scene: Scene) -> Array:
    """(leaves,) about 1 on the figure and 0 on the ground. Without tokens, the figure is whatever stands out."""
    if len(weights) == 1:
        return scene.salience * (not scene.leaves.is_backdrop(scene.salience > 0.5))
    return scene.spread @ (scene.patches.flat @ weights[:-1].astype(np.float32)) + weights[-1]


def adapted_belief(weights: Array, scene: Scene) -> Array:
    """The belief, fitted to one photo: to what stands out, and to what its sure patches look like."""
    if len(weights) == 1:
        return belief(weights, scene)
    patches, rows = scene.patches, _rows(scene.patches)
    values = rows @ weights.astype(np.float32) + SALIENCE * saturated(patches.salience.ravel(), np.float32(1))
    errors = np.clip(0.5 + (values - 0.5) / (2 * UNSURE), 0, 1) - values
    values += rows @ _ridge(rows.T @ rows, errors @ rows, ADAPTING_RIDGE)
    grid = values.reshape(patches.salience.shape)  # Tokens bleed into their neighbours, which blurs legs and wings.
    return scene.spread @ (grid + SHARPENING * (grid - uniform_filter(grid, 3))).ravel()


def _rows(patches: Patches) -> Array:
    return np.column_stack([patches.flat, np.ones(patches.salience.size, np.float32)])


def _ridge(gram: Array, moment: Array, ridge: float) -> Array:
    stiff = gram + ridge * gram[-1, -1] * np.eye(len(gram), dtype=gram.dtype)
    return cho_solve(cho_factor(stiff, check_finite=False), moment, check_finite=False)
