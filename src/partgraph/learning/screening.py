"""Which categories can be present in a scene, judged before their models are read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import numpy as np

from partgraph.learning.detection import plausible
from partgraph.learning.scoring import typical_cosine
from partgraph.scene import Array, Scene, unit


@dataclass(frozen=True)
class Prospect:
    """A root of the taxonomy. Its fields are those of the category's `Model`, as far as they concern the whole."""

    name: str
    whole: Array  # (width,)
    typical: Array  # (1,)

    @classmethod
    def of(cls, name: str, summed: Array, occurrences: int) -> "Prospect":
        return cls(name, unit(summed).astype(np.float32), typical_cosine(summed[None], occurrences))


def possible(scene: Scene, prospects: Sequence[Prospect]) -> list[str]:
    """The test is the one with which the search itself begins, so to leave out the others changes no result."""
    passed: list[Any] = plausible(scene, cast(Any, prospects))
    return [prospect.name for prospect in passed]
