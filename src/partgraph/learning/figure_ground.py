"""Figure against ground: a ridge regression on patch tokens, kept as sums so that photos can be added in any order.

It proposes outlines. It cannot say "nothing here", nor name parts: that is the graph-union's job.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import solve

from partgraph.category import Evidence, FigureGround
from partgraph.scene import Array, Patches, Scene

RIDGE = 2e-4  # against a mean squared token length of 1


def figure_shares(scene: Scene, inside: Array) -> Array:
    """(patches,) how much of each patch lies on the leaves `inside`, in 255ths."""
    (height, width), (rows, columns) = scene.leaves.labels.shape, scene.patches.salience.shape
    patch = (np.arange(height)[:, None] * rows // height * columns + np.arange(width) * columns // width).ravel()
    covered, pixels = (np.bincount(patch, w, rows * columns) for w in (inside[scene.leaves.labels].ravel(), None))
    return np.round(255 * covered / np.maximum(pixels, 1)).astype(np.uint8)


def with_photo(sums: FigureGround, patches: Patches, evidence: Evidence, sign: int = 1) -> FigureGround:
    """Count a photo in or, with a `sign` of -1, out. One with neither occurrences nor labels says nothing."""
    if not evidence.occurrences and not evidence.labels:
        return sums
    return with_figure(sums, patches, evidence.figure, evidence.lesson.known if evidence.lesson else None, sign)


def with_figure(
    sums: FigureGround, patches: Patches, figure: Array, known: Array | None = None, weight: float = 1
) -> FigureGround:
    """`figure` is in 255ths of each patch, and `known` chooses the patches that count."""
    rows = np.column_stack([patches.flat, np.ones(len(figure), np.float32)])
    if known is not None:
        rows, figure = rows[known], figure[known]
    return replace(sums, gram=sums.gram + weight * (rows.T @ rows), moment=sums.moment + weight * (figure @ rows / 255))


def fit(sums: FigureGround, ridge: float = RIDGE) -> Array:
    """(width + 1,) weights, the bias last."""
    return solve(sums.gram + ridge * sums.gram[-1, -1] * np.eye(len(sums.gram)), sums.moment, assume_a="pos")


def belief(weights: Array, scene: Scene) -> Array:
    """(leaves,) about 1 on the figure and 0 on the ground. Without tokens, the figure is whatever stands out."""
    if len(weights) == 1:
        return scene.salience * (not scene.leaves.is_backdrop(scene.salience > 0.5))
    return scene.spread @ (scene.patches.flat @ weights[:-1].astype(np.float32)) + weights[-1]
