"""Weighing what is measured of a proposal. `fitting/odds.py` fits the weights, and prints them as they stand here.

A figure is divided into the proposals with the highest total merit. Each of those then has log-odds of being an
object, and not a piece of one or a tangle.
"""

from collections.abc import Mapping

import numpy as np

from partgraph.data.scene import Array

# merit and log-odds, for a unit of each measure
WEIGHTS = {
    "prior": (2.16, 0.55),
    "share": (29.26, 0.89),
    "breadth": (-15.95, 1.11),
    "small": (0.10, 0.72),
    "apart": (2.00, -6.01),
    "ragged": (2.16, 1.97),
    "seam": (-1.55, 1.74),
    "purity": (13.32, -0.10),
    "leak": (-18.99, -5.87),
    "repetition": (-23.11, -30.01),
    "coverage": (-4.25, 2.66),
    "broad coverage": (36.37, 1.90),
    "agreement": (2.81, 0.57),
}
# The merit of being all of a figure. The probe binds new objects less well than those that the weights were fitted on.
ALONE = 4.0
UNMEASURED = 5.0  # the log-odds of a proposal in a photo that has no binding
USUAL_AGREEMENT, MOST_AGREEMENT = 0.33, 0.6  # matched edges for each node


def with_parts(
    measures: Mapping[str, Array], repetition: Array | float, coverage: Array | float, agreement: Array | float
) -> dict[str, Array]:
    """Add to the photo's own measures what a census and a match of the model's parts say."""
    ones = np.ones_like(measures["share"])
    return {
        **measures,
        "repetition": repetition * (1 - measures["purity"]),  # A round or plain object repeats its parts, but is bound.
        "coverage": coverage * ones,
        "broad coverage": coverage * measures["breadth"],  # One in a crowd may lack parts; half of a figure may not.
        "agreement": np.minimum(agreement, MOST_AGREEMENT) * ones,
    }


def weighed(measures: Mapping[str, Array]) -> Array:
    """(2, proposals) merit and log-odds."""
    merit, odds = np.array(list(WEIGHTS.values())).T @ np.array([measures[name] for name in WEIGHTS])
    return np.array([merit + ALONE * measures["share"] ** 4, odds])


def division(parent: Array, merit: Array) -> list[int]:
    """The cut through a forest with the most merit. Children come first, and a root's parent is past the last node."""
    below, taken = np.zeros(len(parent) + 1), np.isin(np.arange(len(parent)), parent, invert=True)
    for node, above in enumerate(parent):
        taken[node] |= merit[node] >= below[node]
        below[above] += merit[node] if taken[node] else below[node]
    free = np.ones(len(parent) + 1, bool)
    for node in reversed(range(len(parent))):
        taken[node] &= free[parent[node]]
        free[node] = free[parent[node]] and not taken[node]
    return np.flatnonzero(taken).tolist()
