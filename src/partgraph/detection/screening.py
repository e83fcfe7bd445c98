"""Which categories can be present in a scene, judged before their models are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.model import Model
from partgraph.detection.scoring import typical_cosine

PLAUSIBLE = 0.66  # of the square of a category's typical cosine; it is looked for only where some region has so much


@dataclass(frozen=True)
class Prospect:
    """A root of the taxonomy. Its fields are those of the category's `Model`, as far as they concern the whole."""

    name: str
    whole: Array  # (width,)
    typical: float

    @classmethod
    def of(cls, name: str, summed: Array, occurrences: int) -> Self:
        return cls(name, unit(summed).astype(np.float32), float(typical_cosine(summed, occurrences)))


def plausible[T: Model | Prospect](scene: Scene, sought: Sequence[T], threshold: float = THRESHOLD) -> list[T]:
    """Return those that a scene may show. Every search begins so, and to leave the others unread changes no result."""
    if not sought or not scene.patches.tokens.shape[2]:
        return list(sought)
    return [item for item in sought if (scene.looks @ item.whole).max() >= least_likeness(item, threshold)]


def least_likeness(sought: Model | Prospect, threshold: float = THRESHOLD) -> float:
    """Return the cosine with its whole that a region needs for a category to be looked for."""
    return float(PLAUSIBLE * sought.typical**2 * min(1, threshold / THRESHOLD) ** 0.125)
