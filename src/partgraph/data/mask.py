"""A mask as COCO run lengths, which are read and written without an array of the photo's full size."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from pycocotools import mask as coco

from partgraph.data.drawable import Drawable
from partgraph.data.scene import Array

LONGEST = 30  # bits before a number's last five


@dataclass(frozen=True)
class Mask(Drawable):
    size: tuple[int, int]  # the photo's width and height
    counts: str = field(repr=False)  # COCO's compressed run lengths
    area: int  # pixels
    box: tuple[int, int, int, int]  # x, y, width and height

    @classmethod
    def from_rle(cls, rle: dict[str, Any]) -> Self:
        """The mask that pycocotools encoded."""
        x, y, across, down = map(int, coco.toBbox(rle))
        return cls((rle["size"][1], rle["size"][0]), rle["counts"].decode(), int(coco.area(rle)), (x, y, across, down))

    @classmethod
    def from_array(cls, array: Array) -> Self:
        """The mask of the true pixels of a (height, width) array."""
        return cls.from_rle(coco.encode(np.asfortranarray(array, bool).view(np.uint8)))

    @property
    def rle(self) -> dict[str, Any]:
        """The mask as pycocotools takes it."""
        return {"size": [self.size[1], self.size[0]], "counts": self.counts}

    def to_array(self) -> Array:
        """(height, width) bool."""
        return coco.decode(self.rle).view(bool)

    def crop(self) -> Array:
        """The mask within its box."""
        (x, y, across, down), height = self.box, self.size[1]
        ends = np.clip(np.cumsum(_lengths(self.counts)) - x * height, 0, across * height)
        columns = np.repeat(np.arange(len(ends)) % 2 == 1, np.diff(ends, prepend=0)).reshape(across, height)
        return columns[:, y : y + down].T.copy()


def is_whole(mask: Mask) -> bool:
    """Whether the runs add up to the photo. pycocotools takes that on trust."""
    runs = _lengths(mask.counts)
    return bool(runs) and min(runs) >= 0 and sum(runs) == mask.size[0] * mask.size[1]


def sampled(mask: Mask, like: Array) -> Array:
    """The mask at the size of an array of pixels, or at its own if that is smaller."""
    x, y = (
        ((np.arange(count) + 0.5) * full / count).astype(int)
        for full, count in zip(mask.size, np.minimum(mask.size, like.shape[1::-1]), strict=True)
    )
    return (np.searchsorted(np.cumsum(_lengths(mask.counts)), x[:, None] * mask.size[1] + y, "right") & 1).T > 0


def runs(tiles: Array, corner: tuple[int, int], height: int) -> tuple[Array, Array]:
    """Where the runs of a crop start, counted down the columns of the whole photo, and their values."""
    padded = np.pad(tiles, ((1, 1), (0, 0)))
    y, x = np.divmod(np.flatnonzero(padded[1:] != padded[:-1]), tiles.shape[1])
    order = np.argsort(x, kind="stable")  # Sorting the few starts is faster than turning all the pixels.
    return ((x + corner[0]) * height + y + corner[1])[order], padded[y + 1, x][order]


def encode(starts: Array, chosen: Array, size: tuple[int, int]) -> Mask:
    """The mask of the chosen runs. No array of the photo's size is made."""
    width, height = size
    flips, times = np.unique(starts[np.diff(chosen, prepend=False)], return_counts=True)
    flips = flips[(times % 2 == 1) & (flips < width * height)]  # A run may end a column and go on in the next.
    counts = np.diff(flips, prepend=0, append=width * height).tolist()
    return Mask.from_rle(coco.frPyObjects({"size": [height, width], "counts": counts}, height, width))


def _lengths(counts: str) -> list[int]:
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
