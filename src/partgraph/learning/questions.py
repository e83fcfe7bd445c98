"""Which question to ask first: the one whose answer would settle the most doubt, in itself and in what is like it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from partgraph.data.mask import Mask
from partgraph.data.scene import Array, Patches, saturated, unit

NEAR_MISS = 0.02  # the least score at which something is still worth asking about
THINNEST = 0.012  # of the root of the photo's area: an outline that is nowhere so far from its edge is thin,
SLENDER = 0.18  # and a sliver if that is also under this share of the root of its own area, as for a bar of 1 by 8,
SPECK = 3  # or under so many pixels
COARSE = 256  # pixels along the outline's box, at which that is measured
SHARED = 4  # the power of the cosine of two things, which is how much an answer on one says of the other
LEAST_DOUBT = 0.05  # The model may be sure and wrong.


class Summary(NamedTuple):
    """A photo, as far as the choice of the next needs it."""

    look: Array  # the descriptor of its figure
    doubt: float  # the patches' worth of it that may be figure or ground


def is_sliver(mask: Mask) -> bool:
    """Whether an outline is too thin or too small for anyone to judge."""
    step = max(1, max(mask.box[2:]) // COARSE)
    depth = step * ndimage.distance_transform_edt(np.pad(mask.crop()[::step, ::step], 1)).max()
    return bool(depth < min(THINNEST * np.sqrt(np.prod(mask.size)), max(SLENDER * np.sqrt(mask.area), SPECK)))


def by_worth(scores: Array, looks: Array, limit: int | None = None) -> list[int]:
    """The places of the first `limit` detections, in the order in which to ask about them."""
    return _greedy(LEAST_DOUBT + 4 * scores * (1 - scores), looks, len(scores) if limit is None else limit)


def photo_summary(patches: Patches, weights: Sequence[Array]) -> Summary:
    """`weights` are those of each category's figure. Without any, the figure is what stands out."""
    beliefs = [patches.flat @ own[:-1] + own[-1] for own in weights if len(own) > 1]
    figure = np.max(beliefs, axis=0).clip(0, 1) if beliefs else saturated(patches.salience.ravel(), np.float32(1))
    return Summary(unit(figure**2 @ patches.flat), float((4 * figure * (1 - figure)) ** 2 @ np.ones(len(figure))))


def most_telling(asked: Sequence[Summary], known: Sequence[Summary]) -> int:
    """The place of the photo to label next, given those that are complete."""
    looks, doubt = np.array([one.look for one in asked]), np.sqrt([one.doubt for one in asked])
    for one in known:
        doubt = doubt * (1 - _shared(looks, one.look[None])[:, 0] / 2)
    return _greedy(doubt, looks, 1)[0]


def _greedy(doubt: Array, looks: Array, count: int) -> list[int]:
    """Each choice settles the most doubt that the earlier ones have left, so that twins do not follow each other."""
    if not len(doubt):
        return []
    shared, left, chosen = _shared(looks, looks), doubt.astype(np.float32), list[int]()
    np.fill_diagonal(shared, 1)
    for _ in range(min(count, len(doubt))):
        worth = left * (shared @ left)
        worth[chosen] = -1
        chosen.append(int(worth.argmax()))
        left = left * (1 - shared[chosen[-1]] / 2)
    return chosen


def _shared(these: Array, those: Array) -> Array:
    return (these @ those.T).clip(0, 1).astype(np.float32) ** SHARED
