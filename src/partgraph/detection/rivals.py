"""How the categories that may be in one photo stand to each other, by what each sees in the others' occurrences."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array
from partgraph.detection.model import Model

HOLDS = 0.8  # of its own foreground score, at least, that a person's model gives to shoes,
IS_HELD = 0.7  # and at most, that the shoes' gives to a person. They also have at most this share of a person's area.
AKIN = 0.15  # of its own foreground score, that a category gives to another's objects if the two share one figure


def holds(outer: Model, inner: Model) -> bool:
    """Whether the objects of one category lie within those of another."""
    within = outer.on(inner) >= HOLDS * outer.on(outer) and inner.on(outer) <= IS_HELD * inner.on(inner)
    return within and inner.usual_size <= IS_HELD * outer.usual_size


def layers(models: Sequence[Model]) -> list[list[Model]]:
    """Return the categories that lie within no other, then those within these, and so on. Each layer has its figure."""
    within = np.array([[holds(outer, inner) for inner in models] for outer in models])
    left, found = np.ones(len(models), bool), []
    while left.any():
        outer = left & ~within[left].any(axis=0)
        outer = outer if outer.any() else left.copy()
        found.append([models[place] for place in np.flatnonzero(outer)])
        left &= ~outer
    return found


def kindred(models: Sequence[Model]) -> list[tuple[list[Model], Array]]:
    """Return the groups of categories that take each other's objects for figure, each with one regression's weights.

    Those that were learned against each other each see a share of the figure, and add up. Those that were not each see
    all of it, and are averaged. Least squares on their occurrences finds both.
    """
    sees = np.array([[one.on(other) for other in models] for one in models])
    own = sees.diagonal()
    count, group = connected_components(sees > AKIN * own[:, None], directed=False)
    found = []
    for among in (np.flatnonzero(group == number) for number in range(count)):
        shares = nnls(sees[np.ix_(among, among)].T, own[among])[0] if len(among) > 1 else np.ones(1)
        found.append(([models[place] for place in among], shares @ np.array([models[n].weights for n in among])))
    return found
