"""Finding a texel's occurrences: candidates compete for pixels, and the match with the graph-union accepts them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from partgraph.data.scene import Array
from partgraph.texels.candidates import EDGE, OPENNESS, SIZE, Candidate, candidates
from partgraph.texels.model import BAR, Fit, Texel, score
from partgraph.texels.windows import Window, cover

REACH = 3  # Windows overlap by enough for an element twice this many times as long as the typical one is wide.
BOLDEST = 36  # regions of each view that are looked at to tell whether something repeats
LOWEST_SOUGHT = 0.25  # No further regions are measured for a lower threshold than this; they would be all.
OVERLAP = 0.17  # A candidate is out once others have taken this share of it.
WHOLENESS = 1.0  # what being e times as large takes off a candidate's deviation when it competes with its own pieces
SHARPNESS = 7.0  # the same for an edge that is e times as strong where it is closed
VAGUENESS = 8.0  # what having no distinctness adds
SMALLEST_SHARE = 1 / 16  # of the typical area; the photo's edge may leave as little of an element


@dataclass(frozen=True)
class Element:
    candidate: Candidate
    fit: Fit
    score: float


def proposals(texel: Texel, window: Window, threshold: float, most: int | None = None) -> list[Candidate]:
    """The regions of a window whose size and edge do not rule out a score of `threshold`."""
    area = np.exp(texel.mean[SIZE]) / window.step**2
    reach = np.sqrt(-BAR * np.log2(max(threshold, LOWEST_SOUGHT))) * texel.spread
    areas, edge = (area * SMALLEST_SHARE, area * np.exp(reach[SIZE])), np.exp(texel.mean[EDGE] - reach[EDGE])
    return candidates(window, sorted(texel.views), areas, edge, most, area)


def occurrences(texel: Texel, levels: dict[int, Array], threshold: float, any_colour: bool = True) -> list[Element]:
    """The elements of a whole photo, given as a pyramid, one window at a time."""
    step = texel.step_among(levels)
    taken, margin = np.zeros(levels[step].shape[:2], bool), int(REACH * np.exp(texel.mean[SIZE] / 2) / step)
    pools = (proposals(texel, window, threshold) for window in cover(levels[step], step, margin))
    return [element for found in pools for element in accept(texel, found, taken, threshold, any_colour)]


def accept(
    texel: Texel, found: Sequence[Candidate], taken: Array, threshold: float, any_colour: bool = True
) -> list[Element]:
    """The candidates that score `threshold` and fit better than those they overlap; they are marked in `taken`.

    Only the winners are matched. One that the match rejects leaves its place to the next in line.
    """
    deviations = texel.deviations(found, any_colour)
    rank = deviations + [
        VAGUENESS * (1 - one.distinctness)
        - WHOLENESS * one.traits[SIZE]
        - SHARPNESS * (one.traits[EDGE] + one.traits[OPENNESS])
        for one in found
    ]
    waiting = [index for index in np.argsort(rank, kind="stable").tolist() if score(deviations[index]) >= threshold]
    elements = []
    while waiting := [index for index in waiting if _is_free(found[index], taken)]:
        claimed = taken.copy()
        winners = [index for index in waiting if _claim(found[index], claimed)]
        fits = texel.fit([found[index] for index in winners])
        for index, fit, misfit in zip(winners, fits, texel.misfits(fits), strict=True):
            if (value := float(score(deviations[index] + misfit))) >= threshold and _claim(found[index], taken):
                elements.append(Element(found[index], fit, value))
        tried = set(winners)
        waiting = [index for index in waiting if index not in tried]
    return elements


def _is_free(candidate: Candidate, taken: Array) -> bool:
    return bool(np.count_nonzero(taken[candidate.box] & candidate.mask) < OVERLAP * np.count_nonzero(candidate.mask))


def _claim(candidate: Candidate, taken: Array) -> bool:
    if free := _is_free(candidate, taken):
        taken[candidate.box] |= candidate.mask
    return free
