"""Which categories can be present in a scene, judged before their models are read."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import logit

from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.model import Model
from partgraph.detection.scoring import SOFTNESS, bar, typical_cosine

PLAUSIBLE = 0.8  # of a category's bar; it is looked for only where some region is this like its whole


@dataclass(frozen=True)
class Prospect:
    """A root of the taxonomy. Its fields are those of the category's `Model`, as far as they concern the whole."""

    name: str
    whole: Array  # (width,)
    typical: Array  # (1,)

    @classmethod
    def of(cls, name: str, summed: Array, occurrences: int) -> Prospect:
        return cls(name, unit(summed).astype(np.float32), typical_cosine(summed[None], occurrences))


def plausible[Sought: Model | Prospect](
    scene: Scene, sought: Sequence[Sought], threshold: float = THRESHOLD
) -> list[Sought]:
    """Every search begins with this test, so to leave the others unread changes no result."""
    if not sought or not scene.patches.tokens.shape[2]:
        return list(sought)
    return [item for item in sought if (scene.looks @ item.whole).max() >= least_likeness(item, threshold)]


def least_likeness(sought: Model | Prospect, threshold: float = THRESHOLD) -> float:
    return min(PLAUSIBLE * bar(sought.typical[0]), bar(sought.typical[0]) + SOFTNESS * logit(threshold))
