"""Discovery: which subgraph of a photo's hierarchies repeats, at what size, and whether that is more than chance."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from partgraph.scene import Array
from partgraph.texels.candidates import EDGE, NOISE, SIZE, SMALLEST, Candidate, candidates
from partgraph.texels.chance import FEWEST, order
from partgraph.texels.model import LEAST_SPREAD, MISMATCH, Texel, deviations, fit, fold, score
from partgraph.texels.search import WORKING_AREA, Element, accept, proposals, windows
from partgraph.texels.windows import VIEWS, Window, pyramid, sample
from partgraph.vocabulary import THRESHOLD

SURE = 4.0  # nats of order beyond which more does not raise a guess's merit
BOLDEST = 36  # regions of each view of a level that discovery looks at
SEEDS = 3  # subgraphs of each level that are matched with those like them
PEERS = 24  # that each seed is matched with
FOLDED = 12  # occurrences in a photo's graph-union; its parts change little with more
SEED_MISMATCH = 0.5  # the mismatch of two subgraphs at which one counts 1 / e for the other's recurrence
TEACHING = 0.6  # Elements with less than this share of the distinctness of the best teach nothing, or clutter would.
TWIN = 0.15  # Regions whose centres and widths differ by less than this share of the width are one element.
NEW_VIEW = 0.05  # A view is searched if it adds this share of the elements to those of the better views.


@dataclass(frozen=True)
class Texture:
    texel: Texel
    elements: list[Element]


def discover(pixels: Array, threshold: float = THRESHOLD) -> Texture | None:
    """The dominant repeated element of a photo, and all its occurrences."""
    levels = pyramid(pixels)
    guesses = [guess for step, level in levels.items() if (guess := _guess(sample(level, step)))]
    if not guesses:
        return None
    _, texel, window, found = max(map(_followed_up, _finalists(guesses)), key=lambda guess: guess[0])
    texel = _relearned(texel, _accepted(texel, found, window)) or texel
    taken = np.zeros(window.level_shape, bool)
    whole = window.gradient.shape == window.level_shape
    pools = [found] if whole else (proposals(texel, one) for one in windows(texel, levels[window.step], window.step))
    texture = Texture(texel, [element for pool in pools for element in accept(texel, pool, taken, threshold)])
    texture.__dict__["debug"] = window, found, guesses
    return texture


@dataclass(frozen=True)
class _Guess:
    texel: Texel
    window: Window
    elements: list[Element]

    @property
    def order(self) -> float:
        return order([element.candidate for element in self.elements])

    @property
    def merit(self) -> float:
        """How much of the photo the elements account for. The window is its busiest, so the rest counts for less."""
        merit = sum(_weight(element.candidate) * element.score for element in self.elements)
        unseen = np.prod(self.window.level_shape) / self.window.gradient.size
        return merit * (1 - 1 / max(len(self.elements), 1)) ** 2 * unseen**0.5 * (1 + np.clip(self.order, 0, SURE))


def _finalists(guesses: list[_Guess]) -> list[_Guess]:
    """The best guess, and the best of those that may be more numerous than they seem; each at its finest level."""
    ranked = sorted(guesses, key=lambda guess: -guess.merit)
    best = ranked[0]
    crowds = [one for one in ranked if len(one.elements) > BOLDEST / 2 and one.merit > best.merit / 5]
    rivals = [one for one in crowds if one.texel.mean[SIZE] < best.texel.mean[SIZE] - 1][:1]
    return [
        next(
            one
            for one in guesses
            if abs(one.texel.mean[SIZE] - chosen.texel.mean[SIZE]) < 0.5 and one.merit >= chosen.merit / 2
        )
        for chosen in [best, *rivals]
    ]


def _followed_up(guess):
    found = proposals(guess.texel, guess.window)
    texel = _relearned(guess.texel, _accepted(guess.texel, found, guess.window)) or guess.texel
    return _Guess(texel, guess.window, _accepted(texel, found, guess.window)).merit, texel, guess.window, found


def _guess(window: Window) -> _Guess | None:
    """The texel that explains most of one level, and how much."""
    areas = (SMALLEST if window.step == 1 else WORKING_AREA[0] / 3), WORKING_AREA[1] * 3
    found = candidates(window, window.views(), areas, 2 * NOISE, BOLDEST)
    peers = _recurring(found, window)
    if len(peers) < FEWEST - 1:
        return None
    texel = fold(Texel.blank(), peers[:FOLDED], peers)[0]
    elements = _accepted(texel, found, window)
    if order([element.candidate for element in elements]) <= 0:
        return None
    texel = _relearned(replace(texel, views=_views(texel, found, elements)), elements)
    return _Guess(texel, window, elements)


def _weight(candidate: Candidate) -> float:
    """How much of a photo a region accounts for. Between outline and area, so that neither specks nor ground win."""
    size = np.exp(0.75 * candidate.traits[SIZE] + 0.5 * candidate.traits[EDGE])
    return float(size * candidate.distinctness**2 * (0.5 if candidate.cropped else 1))


def _recurring(found: Sequence[Candidate], window: Window) -> list[Candidate]:
    """The subgraph that matches the most weight of others, and those others, the best matched first.

    Traits shortlist the seeds and their peers, and the match of their subgraphs decides.
    """
    weights = np.array([_weight(one) for one in found])
    low, high = np.log(np.multiply(WORKING_AREA, window.step**2))
    sized = [n for n, one in enumerate(found) if not one.cropped and low * (window.step > 1) <= one.traits[SIZE] <= high]
    shortlist = []
    for seed in sorted(sized, key=lambda n: -weights[n])[:BOLDEST]:
        alike = np.exp(-deviations(found[seed].traits, LEAST_SPREAD, found) / 12)
        peers = _apart(found, [n for n in np.argsort(-alike * weights).tolist() if alike[n] > 0.3], window)
        shortlist.append(((weights * alike)[peers].sum() - weights[seed] / 2, seed, peers[:PEERS], alike))
    best, most, tried = [], 0.0, set[int]()
    shortlist.sort(key=lambda entry: -entry[0])
    for _ in range(SEEDS):
        if not (shortlist := [entry for entry in shortlist if entry[1] not in tried]):
            break
        total, seed, peers, alike = shortlist[0]
        own = found[seed].interior.subgraph
        fits = fit(own.graph, own.root, np.arange(len(own.graph)) < own.root, [found[n] for n in peers])
        matched = np.exp(-np.array([item.mismatch for item in fits]) / SEED_MISMATCH)
        if (recurrence := total * np.average(matched**0.5, weights=(weights * alike)[peers] + 1e-9)) > most:
            ranked = np.argsort(-matched * alike[peers])
            best, most = [found[peers[n]] for n in ranked if matched[n] >= 0.6 * np.median(matched)], recurrence
        tried |= {seed, *np.flatnonzero(alike > 0.6).tolist()}
    return best


def _apart(found: Sequence[Candidate], ranked: list[int], window: Window) -> list[int]:
    """Those of the candidates whose centres lie in no earlier one's box."""
    taken, kept = np.zeros(window.gradient.shape, bool), []
    top, left = window.box[0].start, window.box[1].start
    for index in ranked:
        rows, columns = found[index].box
        if not taken[(rows.start + rows.stop) // 2 - top, (columns.start + columns.stop) // 2 - left]:
            taken[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] |= found[index].mask
            kept.append(index)
    return kept


def _accepted(texel: Texel, found: Sequence[Candidate], window: Window) -> list[Element]:
    return accept(texel, found, np.zeros(window.level_shape, bool), THRESHOLD)


def exemplars(elements: Sequence[Element]) -> tuple[list[Candidate], list[Candidate]]:
    """An even sample of the whole elements, best first, and all of those."""
    ranked = [element.candidate for element in sorted(elements, key=lambda element: -element.score)]
    whole = [one for one in ranked if not one.cropped] or ranked
    bar = TEACHING * np.quantile([one.distinctness for one in whole], 0.9)
    whole = [one for one in whole if one.distinctness >= bar]
    return whole[:: -(-len(whole) // FOLDED)], whole


def _relearned(texel: Texel, elements: Sequence[Element]) -> Texel | None:
    return fold(Texel.blank(texel.views), *exemplars(elements))[0] if len(elements) >= FEWEST - 1 else None


def _views(texel: Texel, found: Sequence[Candidate], elements: Sequence[Element]) -> frozenset[str]:
    """The fewest views that hold nearly all the elements."""
    good = [one for one, deviation in zip(found, texel.deviations(found), strict=True) if score(deviation) >= THRESHOLD]
    places = np.array([(*one.centre, np.exp(one.traits[SIZE] / 2)) for one in good])
    left, views = [], set[str]()
    for one in exemplars(elements)[1]:
        side = np.exp(one.traits[SIZE] / 2)
        twins = np.flatnonzero(np.abs(places - (*one.centre, side)).max(axis=1) < TWIN * side)
        left.append({view for twin in twins for view in good[twin].views})
    while counts := Counter(view for view in VIEWS for holding in left if view in holding):
        view, count = counts.most_common(1)[0]
        if views and count < max(NEW_VIEW * len(elements), 2):
            break
        views.add(view)
        left = [holding for holding in left if view not in holding]
    return frozenset(views)
