"""Reading a mask's compressed run lengths without making an array of the photo's full size."""

import numpy as np

from partgraph.detections import Mask
from partgraph.scene import Array

LONGEST = 30  # bits before a number's last five


def is_whole(mask: Mask) -> bool:
    """Whether the runs add up to the photo. pycocotools takes that on trust."""
    runs = _runs(mask.counts)
    return bool(runs) and min(runs) >= 0 and sum(runs) == mask.size[0] * mask.size[1]


def sampled(mask: Mask, like: Array) -> Array:
    """The mask at the size of an array of pixels, or at its own if that is smaller."""
    x, y = (
        ((np.arange(count) + 0.5) * full / count).astype(int)
        for full, count in zip(mask.size, np.minimum(mask.size, like.shape[1::-1]), strict=True)
    )
    return (np.searchsorted(np.cumsum(_runs(mask.counts)), x[:, None] * mask.size[1] + y, "right") & 1).T > 0


def _runs(counts: str) -> list[int]:
    """Empty, if the text is malformed. Each number after the third is a difference from the last but one."""
    runs: list[int] = []
    value = shift = 0
    for code in (ord(letter) - ord("0") for letter in counts):
        if not 0 <= code < 64 or shift > LONGEST:
            return []
        value, shift = value | (code & 31) << shift, shift + 5
        if code < 32:  # the last five bits of a number, the highest of which is its sign
            runs.append(value - ((code & 16) << shift >> 4) + (runs[-2] if len(runs) > 2 else 0))
            value = shift = 0
    return [] if shift else runs
