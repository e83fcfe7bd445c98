"""Finding a texel's occurrences: candidates compete for pixels, and the match with the graph-union accepts them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from partgraph.scene import Array
from partgraph.texels.candidates import EDGE, SIZE, Candidate, candidates
from partgraph.texels.model import BAR, Fit, Texel, score
from partgraph.texels.windows import Window, cover

WORKING_AREA = 200, 1000  # pixels; a texel is handled at the finest level at which its typical element is no larger
OVERLAP = 0.25  # A candidate is out once others have taken this share of it.
WHOLENESS = 3.0  # what being e times as large takes off a candidate's deviation when it competes with its own pieces
SHARPNESS = 4.0  # the same for an edge that is e times as strong
VAGUENESS = 8.0  # what having no distinctness adds
SMALLEST_SHARE = 1 / 16  # of the typical area; the photo's edge may leave as little of an element


@dataclass(frozen=True)
class Element:
    candidate: Candidate
    fit: Fit
    score: float


def proposals(texel: Texel, window: Window) -> list[Candidate]:
    """The regions of a window that are large and sharp enough to be worth measuring."""
    area, reach = np.exp(texel.mean[SIZE]) / window.step**2, np.sqrt(BAR) * texel.spread
    areas = area * SMALLEST_SHARE, area * np.exp(reach[SIZE])
    return candidates(window, sorted(texel.views), areas, np.exp(texel.mean[EDGE] - reach[EDGE]))


def windows(texel: Texel, level: Array, step: int) -> Iterator[Window]:
    return cover(level, step, margin=int(3 * np.exp(texel.mean[SIZE] / 2) / step))


def accept(
    texel: Texel, found: Sequence[Candidate], taken: Array, threshold: float, any_colour: bool = True
) -> list[Element]:
    """The candidates that score `threshold` and fit better than those they overlap; they are marked in `taken`.

    Only the winners are matched. One that the match rejects leaves its place to the next in line.
    """
    deviations = texel.deviations(found, any_colour)
    rank = deviations + [
        VAGUENESS * (1 - one.distinctness) - WHOLENESS * one.traits[SIZE] - SHARPNESS * one.traits[EDGE] for one in found
    ]
    waiting = [index for index in np.argsort(rank, kind="stable").tolist() if score(deviations[index]) >= threshold]
    elements = []
    while waiting := [index for index in waiting if _is_free(found[index], taken)]:
        claimed = taken.copy()
        winners = [index for index in waiting if _claim(found[index], claimed)]
        fits = texel.fit([found[index] for index in winners])
        for index, fit, misfit in zip(winners, fits, texel.misfits(fits), strict=True):
            if (value := score(deviations[index] + misfit)) >= threshold and _claim(found[index], taken):
                elements.append(Element(found[index], fit, value))
        tried = set(winners)
        waiting = [index for index in waiting if index not in tried]
    return elements


def _is_free(candidate: Candidate, taken: Array) -> bool:
    return np.count_nonzero(taken[candidate.box] & candidate.mask) < OVERLAP * np.count_nonzero(candidate.mask)


def _claim(candidate: Candidate, taken: Array) -> bool:
    if free := _is_free(candidate, taken):
        taken[candidate.box] |= candidate.mask
    return free
