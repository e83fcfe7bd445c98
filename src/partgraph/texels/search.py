"""Finding a texel's occurrences: candidates are matched with the graph-union, and the best that fit together stay."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array
from partgraph.detection.selection import packing
from partgraph.texels.candidates import Candidate, candidates, figure_pieces, shared_area
from partgraph.texels.model import BAR, Fit, Pool, Texel, score
from partgraph.texels.traits import DENT, EDGE, SIZE
from partgraph.texels.windows import FIGURES, Window, cover

REACH = 3  # Windows overlap by enough for an element twice this many times as long as the typical one is wide.
LOWEST_SOUGHT = 0.25  # No further regions are measured for a lower threshold than this; they would be all.
SMALLEST_SHARE = 1 / 16  # of the typical area; the photo's edge may leave as little of an element
CLASH = 0.15  # Two candidates cannot both be chosen if they share this much of the smaller.
# A candidate is worth its score, times its area and its edge to these powers: two elements beat the pair that they
# form, an element beats its bright core, and its faint fringe does not beat it.
AREA_POWER, EDGE_POWER = 0.6, 1.5
NOTICED = 1.0  # the deviation that a match must add for a contest to be held again


@dataclass(frozen=True)
class Element:
    """An occurrence of a texel."""

    candidate: Candidate
    fit: Fit
    score: float


def proposals(texel: Texel, window: Window, threshold: float, survey: bool = False) -> list[Candidate]:
    """Return the candidates whose size and edge do not rule out a score of `threshold`; in a `survey`, the boldest."""
    area = np.exp(texel.mean[SIZE]) / window.step**2
    reach = np.sqrt(-BAR * np.log2(max(threshold, LOWEST_SOUGHT))) * texel.spread
    areas, edge = (area * SMALLEST_SHARE, area * np.exp(reach[SIZE])), np.exp(texel.mean[EDGE] - reach[EDGE])
    pieces = [one for view in sorted(texel.views & FIGURES.keys()) for one in figure_pieces(window, view, areas[0])]
    return pieces + candidates(window, sorted(texel.views - FIGURES.keys()), areas, edge, 0 if survey else area)


def occurrences(texel: Texel, levels: dict[int, Array], threshold: float, any_colour: bool = True) -> list[Element]:
    """Return the elements of a whole photo, given as a pyramid. It is searched one window at a time."""
    step, elements = texel.step_among(levels), []
    taken, margin = np.zeros(levels[step].shape[:2], bool), int(REACH * np.exp(texel.mean[SIZE] / 2) / step)
    for window in cover(levels[step], step, margin):
        free = [one for one in proposals(texel, window, threshold) if taken[one.box][one.mask].mean() < CLASH]
        for element in accept(texel, free, threshold, any_colour):
            taken[element.candidate.box] |= element.candidate.mask
            elements.append(element)
    return elements


def accept(texel: Texel, found: Sequence[Candidate], threshold: float, any_colour: bool = True) -> list[Element]:
    """Return the compatible candidates of one window that score `threshold` and are worth most in all.

    The match can only lower a score. So only the chosen are matched, and where one falls, the choice is made again.
    """
    scores = score(texel.deviations(Pool(found), any_colour))
    found, scores = [found[n] for n in np.flatnonzero(scores >= threshold)], scores[scores >= threshold]
    elements, fits, worth = [], dict[int, Fit](), _worth(texel, found)
    for rivals, clash in _contests(found):
        chosen, again = list[int](), True
        while again:
            fair, again = scores[rivals] >= threshold, False
            chosen = rivals[fair][packing((worth * scores)[rivals[fair]], clash[fair][:, fair])].tolist()
            for n in set(chosen) - fits.keys():
                fits[n] = texel.fit(found[n])
                scores[n] *= score(misfit := texel.misfit(fits[n]))
                again |= misfit > NOTICED or scores[n] < threshold
        elements += [Element(found[n], fits[n], float(scores[n])) for n in chosen]
    return elements


def compatible(texel: Texel, found: Sequence[Candidate], scores: Array) -> list[int]:
    """Return the places of the candidates that are worth most in all, of which no two clash."""
    worth = _worth(texel, found) * scores
    return [int(n) for rivals, clash in _contests(found) for n in rivals[packing(worth[rivals], clash)]]


def _worth(texel: Texel, found: Sequence[Candidate]) -> Array:
    """Two smooth elements beat the pair that they form, but a ragged one beats the pieces that it falls into."""
    size, edge = Pool(found).traits[:, [SIZE, EDGE]].T
    return np.exp((AREA_POWER + texel.mean[DENT]) * size + EDGE_POWER * edge)


def _contests(found: Sequence[Candidate]) -> Iterator[tuple[Array, Array]]:
    """The sets of candidates that clash only among themselves, each with its matrix of clashes."""
    if not found:
        return
    common = shared_area(found)
    area = common.diagonal()
    pairs = common.data > CLASH * np.minimum(area[common.row], area[common.col])
    clash = sparse.csr_array((pairs[pairs], (common.row[pairs], common.col[pairs])))
    contest = connected_components(clash, directed=False)[1]
    order = np.argsort(contest, kind="stable")
    clash = clash[order][:, order]
    for start, end in pairwise([0, *np.cumsum(np.bincount(contest))]):
        yield order[start:end], clash[start:end, start:end].toarray()
