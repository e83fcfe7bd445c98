"""Discovery: which subgraph of a photo's hierarchies repeats, and at what size."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array
from partgraph.data.vocabulary import THRESHOLD
from partgraph.texels.areas import resampled, textured_areas
from partgraph.texels.candidates import DENT, EDGE, MARGIN, NOISE, SIZE, SMALLEST, Candidate, candidates
from partgraph.texels.chance import FEWEST, order
from partgraph.texels.model import LEAST_SPREAD, Texel, deviations, fit, fold, score
from partgraph.texels.search import BOLDEST, Element, accept, occurrences, proposals
from partgraph.texels.windows import AXES, SAMPLE_SIDE, VIEWS, Window, pyramid, sample, window

SEED_AREA = 200, 1000  # pixels of its level; enough for a shape, and few enough to be quick.
PEER_AREA = 3  # Its peers may be so many times smaller or larger.
ALIKE = 0.35, 0.6  # the score against a seed that makes a region its peer, and the one that makes it no new seed
SEEDS = 3  # subgraphs of each level that are matched with their peers
PEERS = 24  # that each is matched with
SEED_MISMATCH = 1.0  # the mismatch of two subgraphs at which one counts 1 / e for the other's recurrence
KIN = 0.8  # A peer joins the first graph-union if it counts this share of what the median one does.
FOLDED = 12  # occurrences in a photo's graph-union; its parts change little with more
TEACHING = 0.6  # Elements with less than this share of the distinctness of the best teach nothing, or clutter would.
TWIN = 0.15  # Regions whose centres and widths differ by less than this share of the width are one element.
NEW_VIEW = 0.05  # A view is searched if it adds this share of the elements to those of the better views.
MIXED_VIEW = 0.75  # what an element counts for a view that takes any colour, and so more clutter
SURE = 4.0  # nats of order beyond which more does not raise a guess's merit
UNDERCOUNT = 5  # A level that was too crowded to look at every region may have so many times the merit that it shows.
FURTHER = 0.15  # A further texel needs this share of the first one's merit, and of the photo's contrast left to it.
MOST_TEXELS = 4
EVERYTHING = 0.85  # Coarser levels are skipped once elements hold this share of the squared gradient,
GAP_AREA = 60  # unless they have fewer pixels than this: so small a gap is blurred until it is round.


@dataclass(frozen=True)
class Texture:
    texel: Texel
    elements: list[Element]
    areas: Array  # as from `textured_areas`


@dataclass(frozen=True)
class _Guess:
    """A texel, and what it accepts of some candidates in one window."""

    texel: Texel
    window: Window
    found: list[Candidate]

    @cached_property
    def elements(self) -> list[Element]:
        return accept(self.texel, self.found, np.zeros(self.window.level_shape, bool), THRESHOLD)

    @cached_property
    def order(self) -> float:
        return order([element.candidate for element in self.elements])

    @cached_property
    def merit(self) -> float:
        """How much of the photo repeats. The window is its busiest, so the rest counts for less."""
        weight = sum(_weight(element.candidate) * element.score for element in self.elements)
        unseen = np.prod(self.window.level_shape) / self.window.gradient.size
        return weight * (1 - 1 / max(len(self.elements), 1)) ** 2 * unseen**0.5 * (1 + np.clip(self.order, 0, SURE))

    @cached_property
    def followed(self) -> _Guess:
        return replace(self, found=proposals(self.texel, self.window, THRESHOLD)).relearned()

    def is_everything(self) -> bool:
        """Whether nothing is left for a larger element to explain. The gaps among larger ones are tiny or concave."""
        if self.texel.mean[DENT] > LEAST_SPREAD[DENT] or self.texel.mean[SIZE] < np.log(GAP_AREA * self.window.step**2):
            return False
        inside, contrast = np.zeros(self.window.level_shape, bool), self.window.gradient**2
        for one in (element.candidate for element in self.elements):
            inside[one.box] |= one.mask
        near = ndimage.binary_dilation(inside[self.window.box], iterations=MARGIN)
        return bool(contrast[~near].sum() < (1 - EVERYTHING) * contrast.sum())

    def relearned(self) -> _Guess:
        if len(self.elements) < FEWEST:
            return self
        return replace(self, texel=fold(Texel.blank(_views(self), self.texel.step), *exemplars(self.elements))[0])


def discover(pixels: Array, threshold: float = THRESHOLD, most: int = MOST_TEXELS) -> list[Texture]:
    """The dominant repeated element of a photo with all its occurrences, then that of what it leaves, and so on."""
    textures, levels, least = list[Texture](), pyramid(pixels), 0.0
    contrast = _contrast(levels)
    while (guess := _dominant(levels)) and guess.merit > least and (guess.order > SURE or not textures):
        if guess.window.gradient.shape == guess.window.level_shape and threshold >= THRESHOLD:
            elements = accept(guess.texel, guess.found, np.zeros(guess.window.level_shape, bool), threshold)
        else:
            elements = occurrences(guess.texel, levels, threshold)
        if not elements:
            break
        textures.append(Texture(guess.texel, elements, textured_areas(elements, pixels.shape)))
        if len(textures) == most:
            break
        levels, least = pyramid(_without(textures[-1], levels[1])), least or FURTHER * guess.merit
        if _contrast(levels) < FURTHER * contrast:
            break
    return textures


def exemplars(elements: Sequence[Element]) -> tuple[list[Candidate], list[Candidate]]:
    """An even sample of the elements that are whole and distinct, best first, and all of those."""
    ranked = [element.candidate for element in sorted(elements, key=lambda element: -element.score)]
    whole = [one for one in ranked if not one.cropped] or ranked
    bar = TEACHING * np.quantile([one.distinctness for one in whole], 0.9)
    whole = [one for one in whole if one.distinctness >= bar]
    return whole[:: -(-len(whole) // FOLDED)], whole


def _dominant(levels: dict[int, Array]) -> _Guess | None:
    """Guess at each level from its boldest regions, finest first, and follow up the best guesses with all regions."""
    guesses = list[_Guess]()
    for step, level in levels.items():
        guesses += _guesses(sample(level, step))
        best = max(guesses, key=lambda guess: guess.merit, default=None)
        if best and best.window.step == step and best.order > SURE and best.followed.is_everything():
            return best.followed.relearned()
    best = max((one.followed for one in _finalists(guesses)), key=lambda guess: guess.merit, default=None)
    return best.relearned() if best and best.elements else None


def _guesses(window: Window) -> Iterator[_Guess]:
    """The finest level has one more, for specks: they may be the element, or the gaps that hide it."""
    bands = [SEED_AREA, (SMALLEST, SEED_AREA[0])] if window.step == 1 else [SEED_AREA]
    areas = bands[-1][0] / PEER_AREA, SEED_AREA[1] * PEER_AREA
    found = candidates(window, window.views(), areas, 2 * NOISE, BOLDEST)
    for band in bands:
        if len(peers := _recurring(found, window, band)) >= FEWEST - 1:
            guess = _Guess(fold(Texel.blank(frozenset(), window.step), peers[:FOLDED], peers)[0], window, found)
            if guess.order > 0:
                yield replace(guess.relearned(), found=[element.candidate for element in guess.elements])


def _finalists(guesses: list[_Guess]) -> list[_Guess]:
    """The best guess, and the best of much smaller elements that may be more numerous than they seem.

    Each gives way to the finest level that shows the same element about as well.
    """
    if not (ranked := sorted(guesses, key=lambda guess: -guess.merit)):
        return []
    crowds = [one for one in ranked if len(one.elements) > BOLDEST / 2 and one.merit > ranked[0].merit / UNDERCOUNT]
    rivals = [one for one in crowds if one.texel.mean[SIZE] < ranked[0].texel.mean[SIZE] - 1]
    return [
        next(
            one
            for one in guesses
            if abs(one.texel.mean[SIZE] - chosen.texel.mean[SIZE]) < LEAST_SPREAD[SIZE]
            and one.merit >= chosen.merit / 2
        )
        for chosen in [ranked[0], *rivals[:1]]
    ]


def _weight(candidate: Candidate) -> float:
    """How much of a photo a region accounts for. Between outline and area, so that neither specks nor ground win."""
    size = np.exp(0.75 * candidate.traits[SIZE] + 0.5 * candidate.traits[EDGE])
    return float(size * candidate.distinctness**2 * (0.5 if candidate.cropped else 1))


def _recurring(found: Sequence[Candidate], window: Window, band: tuple[int, int]) -> list[Candidate]:
    """The subgraphs that match the seed that matches the most weight, the best matched first.

    Traits shortlist the seeds and their peers, and the match of their subgraphs decides.
    """
    weights = np.array([_weight(one) for one in found])
    low, high = np.log(np.multiply(band, window.step**2))
    sized = [n for n, one in enumerate(found) if not one.cropped and low <= one.traits[SIZE] <= high]
    shortlist = []
    for seed in sorted(sized, key=lambda n: -weights[n])[:BOLDEST]:
        alike = score(deviations(found[seed].traits, LEAST_SPREAD, found) * 2)  # stricter than a model
        peers = _apart(found, [n for n in np.argsort(-alike * weights).tolist() if alike[n] > ALIKE[0]], window)
        shortlist.append(((weights * alike)[peers].sum() - weights[seed] / 2, seed, peers[:PEERS], alike))
    shortlist.sort(key=lambda entry: -entry[0])
    best, most = [], 0.0
    for _ in range(SEEDS):
        if not shortlist or shortlist[0][0] <= most:
            break
        total, seed, peers, alike = shortlist[0]
        own = found[seed].interior.subgraph
        fits = fit(own.graph, own.root, np.arange(len(own.graph)) < own.root, [found[n] for n in peers])
        matched = np.exp(-np.array([item.mismatch for item in fits]) / SEED_MISMATCH)
        if (recurrence := total * np.average(matched, weights=(weights * alike)[peers] + 1e-9)) > most:
            ranked = np.argsort(-matched * alike[peers])
            best, most = [found[peers[n]] for n in ranked if matched[n] >= KIN * np.median(matched)], recurrence
        shortlist = [
            entry
            for entry in shortlist
            if alike[entry[1]] * (matched[peers.index(entry[1])] if entry[1] in peers else 1) < ALIKE[1]
        ]
    return best


def _apart(found: Sequence[Candidate], ranked: list[int], window: Window) -> list[int]:
    """Those of the candidates whose centres lie in no earlier one."""
    taken, kept = np.zeros(window.gradient.shape, bool), []
    top, left = window.box[0].start, window.box[1].start
    for index in ranked:
        rows, columns = found[index].box
        if not taken[(rows.start + rows.stop) // 2 - top, (columns.start + columns.stop) // 2 - left]:
            taken[rows.start - top : rows.stop - top, columns.start - left : columns.stop - left] |= found[index].mask
            kept.append(index)
    return kept


def _views(guess: _Guess) -> frozenset[str]:
    """The fewest views that hold nearly all the elements."""
    fitting = score(guess.texel.deviations(guess.found)) >= THRESHOLD
    good = [one for one, fits in zip(guess.found, fitting, strict=True) if fits]
    places = np.array([(*one.centre, np.exp(one.traits[SIZE] / 2)) for one in good])
    left, views = [], set[str]()
    for one in exemplars(guess.elements)[1]:
        width = np.exp(one.traits[SIZE] / 2)
        twins = np.flatnonzero(np.abs(places - (*one.centre, width)).max(axis=1) < TWIN * width)
        left.append({view for twin in twins for view in good[twin].views})
    while counts := Counter(view for view in VIEWS for holding in left if view in holding):
        view = max(counts, key=lambda view: counts[view] * (1 if view in AXES else MIXED_VIEW))
        if views and counts[view] < NEW_VIEW * len(guess.elements):
            break
        views.add(view)
        left = [holding for holding in left if view not in holding]
    return frozenset(views)


def _contrast(levels: dict[int, Array]) -> float:
    """The summed squares of the gradient, at a level small enough to be one window."""
    step, level = next(item for item in levels.items() if item[1].size / 3 <= SAMPLE_SIDE**2 or item[0] == max(levels))
    return float(np.square(window(level, step, np.s_[0 : len(level), 0 : level.shape[1]]).gradient).sum())


def _without(texture: Texture, pixels: Array) -> Array:
    """A photo with a texture painted out in the usual colour of the rest."""
    gone = resampled(texture.areas > 0, pixels.shape).copy()
    for one in (element.candidate for element in texture.elements):
        gone[tuple(slice(span.start * one.step, span.stop * one.step) for span in one.box)] = True
    stride = max(1, min(gone.shape) // 100)
    rest = pixels[::stride, ::stride][~gone[::stride, ::stride]]
    return np.where(gone[..., None], np.median(rest, axis=0).astype(np.uint8) if len(rest) else np.uint8(0), pixels)
