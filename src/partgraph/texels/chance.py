"""Whether some regions repeat, or only look alike as a few among any photo's many regions will."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage
from scipy.special import logit

from partgraph.data.scene import Array, unit
from partgraph.texels.candidates import Candidate
from partgraph.texels.traits import CLARITY, EDGE, FOURFOLD, OPENNESS, SIZE, TOWARDS
from partgraph.texels.windows import Window

FEWEST = 4  # elements; fewer look alike by chance in most photos

# For each trait from size to fourfold: how widely it spreads within the best groups of photos where nothing repeats,
# and how finely it can be measured.
SPREAD = np.array([0.6, 0.35, 0.055, 0.09, 0.05, 0.04])
PRECISION = np.array([0.15, 0.08, 0.02, 0.03, 0.015, 0.015])
GRAIN = 1 / 8  # of the regions' width; finer contrast is noise, which they need not explain

# The nats that a unit of each cue adds to a group's regularity.
HELD, COVERED = 1.4, -1.0  # the log-odds of the share of the photo's contrast that it holds, and of the area
HUE = 3.0  # how far it differs from its ground in one hue, and not in lightness, as shadows and glints do
CLEAR, OPEN = 0.5, -8.0  # its outlines' clarity and openness
CHANCE = 4.6, 8.0  # the nats that chance reaches: so many for each region, and so many more for the group


def regularity(found: Sequence[Candidate]) -> float:
    """Return by how many nats each the regions' sizes and shapes are more alike than in a chance group."""
    shapes = np.array([one.traits[: FOURFOLD + 1] for one in found if not one.cropped])
    spread = 1.48 * np.median(np.abs(shapes - np.median(shapes, axis=0)), axis=0)
    spread = np.sqrt((len(shapes) * spread**2 + SPREAD**2) / (len(shapes) + 1) + PRECISION**2)
    return float(np.log(SPREAD / spread).clip(0).sum())


def order(found: Sequence[Candidate], window: Window) -> float:
    """Return by how many nats each some regions of a window are more orderly than chance; above 0, they repeat.

    Tiles repeat by their shape. No two plants have one shape, but they are of one colour that nothing else has.
    """
    traits = np.array([one.traits for one in found if not one.cropped])
    if len(found) < FEWEST or len(traits) < FEWEST - 1:
        return -np.inf
    towards = traits[:, TOWARDS].mean(axis=0)
    held, covered = logit(np.clip(_shares(found, window, unit(towards + 1e-6)), 0.03, 0.97))
    outlines = np.exp(traits[:, EDGE] + traits[:, SIZE] / 2)
    count = outlines.sum() ** 2 / (outlines @ outlines)  # One object and many crumbs count as about one.
    cues = HELD * held + COVERED * covered + HUE * np.linalg.norm(towards[1:])
    cues += CLEAR * np.median(traits[:, CLARITY]) + OPEN * traits[:, OPENNESS].mean()
    return float(regularity(found) + cues - CHANCE[0] - CHANCE[1] / count)


def _shares(found: Sequence[Candidate], window: Window, direction: Array) -> tuple[float, float]:
    """What lies on or beside the regions: of the squared gradient along a direction in CIELAB, and of the area."""
    inside = np.zeros(window.level_shape, bool)
    for one in found:
        inside[one.box] |= one.mask
    blur = GRAIN * np.median([np.count_nonzero(one.mask) for one in found]) ** 0.5
    near = ndimage.binary_dilation(inside[window.box], iterations=2 + int(blur))
    heights = np.pad(ndimage.gaussian_filter(window.lab @ direction, blur), 1, "edge")
    contrast = np.square(np.gradient(heights)).sum(axis=0)[1:-1, 1:-1] + 1e-9
    return contrast[near].sum() / contrast.sum(), near.mean()
