"""How the categories that may be in one photo stand to each other, by what each sees in the others' occurrences."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import nnls
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array
from partgraph.detection.model import Model

HOLDS = 0.4  # by which the share of its foreground score that a person gives to shoes exceeds their share of its area
IS_HELD = 0.7  # of its foreground score, at most, that a shoe gives to a person
AKIN = 0.15  # of its own foreground score, that each of two categories gives to the other if they share a figure


def holds(outer: Model, inner: Model) -> bool:
    """Whether the objects of one category lie within those of another."""
    share = inner.usual_size / outer.usual_size
    return (
        share < 1
        and outer.on(inner) >= (HOLDS + share) * outer.on(outer)
        and inner.on(outer) <= IS_HELD * inner.on(inner)
    )


def nesting(models: Sequence[Model]) -> Array:
    """Return (models, models): whether the objects of the row hold those of the column. A model may be given often."""
    distinct = list(dict.fromkeys(models))
    within = np.array([[holds(outer, inner) for inner in distinct] for outer in distinct], bool)
    places = np.array([distinct.index(model) for model in models], int)
    return within.reshape(len(distinct), len(distinct))[np.ix_(places, places)]


def depths(models: Sequence[Model]) -> Array:
    """Return for each the length of the longest chain of others that it lies within. Each is smaller than the last."""
    within, depth = nesting(models), np.zeros(len(models), int)
    for place in np.argsort([-model.usual_size for model in models]):
        depth[place] = (depth[within[:, place]] + 1).max(initial=0)
    return depth


def kindred(models: Sequence[Model]) -> list[tuple[list[Model], Array]]:
    """Return the groups of categories that take each other's objects for figure, each with one regression's weights.

    Those that were learned against each other each see a share of the figure, and add up. Those that were not each see
    all of it, and are averaged. Least squares on their occurrences finds both.
    """
    sees = np.array([[one.on(other) for other in models] for one in models])
    own = sees.diagonal()
    akin = (sees > AKIN * own[:, None]) & ~nesting(models)
    count, group = connected_components(akin & akin.T, directed=False)
    found = []
    for among in (np.flatnonzero(group == number) for number in range(count)):
        shares = nnls(sees[np.ix_(among, among)].T, own[among])[0] if len(among) > 1 else np.ones(1)
        found.append(([models[place] for place in among], shares @ np.array([models[n].weights for n in among])))
    return found
