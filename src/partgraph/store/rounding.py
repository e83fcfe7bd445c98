"""Tokens and descriptors as the store keeps them: each vector's direction, in small whole numbers."""

import zlib

import numpy as np

from partgraph.data.scene import Array, Patches, unit

STEPS = 127  # on each side of zero, for a vector's largest element; this keeps a cosine of 0.9999
TOKEN_STEPS = 31  # Tokens are most of a store. This keeps a cosine of 0.999, in two thirds of the room.


def rounded(vectors: Array, steps: int = STEPS) -> Array:
    """The direction of each vector along the last axis, as int8."""
    return np.round(vectors * steps / np.abs(vectors).max(axis=-1, keepdims=True, initial=1e-9)).astype(np.int8)


def directions(vectors: Array) -> Array:
    """The unit vectors that rounded ones stand for."""
    return unit(vectors.astype(np.float32))


def squeezed(tokens: Array) -> Array:
    """The bytes of a grid of tokens. Each is like the one to its left, and the differences have no runs to look for."""
    differences = np.diff(rounded(tokens, TOKEN_STEPS), axis=1, prepend=np.int8(0))
    coder = zlib.compressobj(memLevel=9, strategy=zlib.Z_HUFFMAN_ONLY)
    return np.frombuffer(coder.compress(differences.tobytes()) + coder.flush(), np.uint8)


def expanded(content: Array, grid: tuple[int, ...]) -> Array:
    """The rounded tokens that `squeezed` was given, on a grid of so many rows and columns."""
    differences = np.frombuffer(zlib.decompress(content.tobytes()), np.int8)
    return differences.reshape(*grid, differences.size // np.prod(grid)).cumsum(axis=1, dtype=np.int8)


def as_stored(patches: Patches) -> Patches:
    """The patches that a store would give back for these."""
    return Patches(directions(rounded(patches.tokens, TOKEN_STEPS)), patches.salience.astype(np.float32))
