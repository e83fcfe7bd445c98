"""Tokens and descriptors as the store keeps them: each vector's direction, in small whole numbers."""

import numpy as np

from partgraph.data.scene import Array, Patches, unit

STEPS = 127  # on each side of zero, for a vector's largest element; this keeps a cosine of 0.9999


def rounded(vectors: Array) -> Array:
    """The direction of each vector along the last axis, as int8."""
    return np.round(vectors * STEPS / np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)).astype(np.int8)


def directions(vectors: Array) -> Array:
    """The unit vectors that rounded ones stand for."""
    return unit(vectors.astype(np.float32))


def as_stored(patches: Patches) -> Patches:
    """The patches that a store would give back for these."""
    return Patches(directions(rounded(patches.tokens)), patches.salience.astype(np.float32))
