"""Whether some regions repeat, or only look alike as a few among any photo's many regions will."""

from collections.abc import Sequence

import numpy as np

from partgraph.texels.candidates import CLARITY, FOURFOLD, OPENNESS, Candidate

FEWEST = 4  # elements; fewer look alike by chance in most photos

# Of the best groups in photos where nothing repeats, for each trait from size to fourfold: what is usual (or nan if
# any value is), how widely it spreads within a group, and how finely it can be measured.
USUAL = np.array([np.nan, np.nan, 0.24, 0.1, np.nan, 0.06])
SPREAD = np.array([0.6, 0.35, 0.055, 0.09, 0.05, 0.04])
PRECISION = np.array([0.15, 0.08, 0.02, 0.03, 0.015, 0.015])
MOST_SURPRISE = 2.0  # nats that one unusual trait can add
OPEN_COST = 8.0  # nats that wholly open outlines take away
CHANCE = 4.3, 12.0  # the nats that chance reaches: so many for each region, and so many more for the group


def order(found: Sequence[Candidate]) -> float:
    """By how many nats each the regions are more orderly than chance makes them; above 0, they repeat.

    It is the divergence of their shapes from those of chance groups, plus their clarity, less their openness.
    """
    traits = np.array([one.traits for one in found if not one.cropped])
    if len(found) < FEWEST or len(traits) < FEWEST - 1:
        return -np.inf
    shapes, count = traits[:, : FOURFOLD + 1], len(traits)
    middle = np.median(shapes, axis=0)
    spread = 1.48 * np.median(np.abs(shapes - middle), axis=0)
    spread = np.minimum(np.sqrt((count * spread**2 + SPREAD**2) / (count + 1) + PRECISION**2), SPREAD)
    surprise = np.nansum(np.minimum(((middle - USUAL) / SPREAD) ** 2 / 2, MOST_SURPRISE))
    plain = np.median(traits[:, CLARITY]) - OPEN_COST * traits[:, OPENNESS].mean()
    return float(np.log(SPREAD / spread).sum() + surprise + plain - CHANCE[0] - CHANCE[1] / count)
