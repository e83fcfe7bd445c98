"""From what is measured of a candidate to two log-odds: that it is one whole object, and that it is of a category.

Both are calibrated on the category's own occurrences, so a uniform category is strict and a varied one lenient.
"""

import numpy as np
from scipy.special import expit

from partgraph.data.scene import Array

# The log-odds of being one whole object, and what a unit of each measure adds to them.
USUAL_ODDS = 2.8  # of a candidate that is as the category's occurrences are
COVERAGE, DISTORTION = 9.0, -4.0  # of the match, less those of the occurrences
CONFIDENCE, USUAL_CONFIDENCE = 4.0, 0.8  # the IoU that the mask network expects of it
FOREGROUND, USUAL_FOREGROUND = 2.5, 0.85  # its mean foreground score
LEAK = -1.5  # the share of its outline that runs through the figure
SIZE, USUAL_SIZE = 0.35, 6000  # the logarithm of its working pixels; the backbone sees little of a small one

PRIOR_LIKENESS, PRIOR_WEIGHT = 0.55, 2  # the cosine expected of two occurrences, counted as so many more of them
SPREADS = 1.85  # An instance may be this many times as far from the model as its occurrences typically are.
LEAST_BAR, HIGHEST_BAR = 0.3, 0.675  # Unrelated things stay below the first; related kinds below the second.
SOFTNESS = 0.06  # the likeness above the bar at which the odds are e to 1


def structure_odds(coverage: float, distortion: float) -> float:
    """Return what a match adds to the log-odds of a whole object, before the usual amount is taken off."""
    return COVERAGE * coverage + DISTORTION * distortion


def outline_odds(confidence: Array, foreground: Array, leak: Array, size: Array) -> Array:
    """Return the log-odds that each candidate is one whole object, as far as no part has a say."""
    odds = USUAL_ODDS + CONFIDENCE * (confidence - USUAL_CONFIDENCE) + FOREGROUND * (foreground - USUAL_FOREGROUND)
    return odds + LEAK * leak + SIZE * np.log(size / USUAL_SIZE)


def typical_cosine(sums: Array, count: Array | int) -> Array:
    """Return the cosine that one more vector can be expected to have with the sum of `count` unit vectors."""
    pairs = ((sums**2).sum(axis=-1) - count) / count  # the mean cosine of two, times count - 1
    likeness = np.maximum(pairs + PRIOR_WEIGHT * PRIOR_LIKENESS, 0) / (count - 1 + PRIOR_WEIGHT)
    return likeness / np.sqrt((1 + (count - 1) * likeness) / count)


def bar(typical: float) -> float:
    """Return the likeness that has even odds, in a category whose occurrences have a typical one."""
    return float(np.clip(1 - SPREADS * (1 - typical), LEAST_BAR, HIGHEST_BAR))


def score(whole: float, kind: float) -> float:
    """Return a number from 0 to 1 that is below one half if either log-odds is against."""
    return float(expit(-np.logaddexp(-whole, -kind)))
