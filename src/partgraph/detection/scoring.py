"""From how well something fits a category to a score, calibrated on the category's own occurrences."""

import numpy as np
from scipy.special import expit

from partgraph.data.category import Union
from partgraph.data.scene import Array
from partgraph.matching.regions import PROPERTY_SCALE

PRIOR_LIKENESS, PRIOR_WEIGHT = 0.55, 2  # the cosine expected of two occurrences, counted as so many more of them
PRIOR_VARIANCE = 0.15  # the same for the summed variance of the properties
SPREADS = 2.15  # An instance may be this many times as far from the model as its occurrences typically are.
LEAST_FIT = 0.3  # It needs this fit at least, which unrelated things do not reach,
MOST_DEMANDED = 0.76  # and at most this share of the typical fit: a few similar photos make a model too strict.
SOFTNESS = 0.06  # the fit above the bar at which the score is 0.73


def typical_cosine(sums: Array, count: Array | int) -> Array:
    """The cosine that one more vector can be expected to have with the sum of `count` unit vectors."""
    pairs = ((sums**2).sum(axis=-1) - count) / count  # the mean cosine of two, times count - 1
    likeness = np.maximum(pairs + PRIOR_WEIGHT * PRIOR_LIKENESS, 0) / (count - 1 + PRIOR_WEIGHT)
    return likeness / np.sqrt((1 + (count - 1) * likeness) / count)


def typical_likeness(union: Union) -> Array:
    """(nodes,) the likeness that a further occurrence of each node can be expected to have with it."""
    count = union.support
    if union.descriptors.shape[1]:
        return typical_cosine(union.descriptors, count)
    scatter = (union.squares - union.properties * union.mean(union.properties)).sum(axis=1)
    variance = (scatter + PRIOR_WEIGHT * PRIOR_VARIANCE) / (count - 1 + PRIOR_WEIGHT)
    return np.exp(-variance * (1 + 1 / count) / PROPERTY_SCALE**2)


def bar(typical: float) -> float:
    """The fit that scores one half, in a category whose occurrences have a typical fit."""
    return max(LEAST_FIT, min(1 - SPREADS * (1 - typical), MOST_DEMANDED * typical))


def score(fit: float, typical: float) -> float:
    return float(expit((fit - bar(typical)) / SOFTNESS))
