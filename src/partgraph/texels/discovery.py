"""Discovery within one photo: which candidates repeat, at what size, and what their graphs have in common.

As across photos, the boldest candidates are shortlisted by what they are like as wholes, the group with the most merit
starts a trial model, what that finds teaches the next, and the occurrences whose subgraphs match are united.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, compress

import numpy as np

from partgraph.data.scene import Array
from partgraph.data.vocabulary import THRESHOLD
from partgraph.learning.discovery import graph_likeness
from partgraph.texels.areas import resampled, textured_areas
from partgraph.texels.candidates import SMALLEST, Candidate, candidates, figure_pieces, shared_area
from partgraph.texels.chance import FEWEST, order, regularity
from partgraph.texels.model import Pool, Texel, fold, score
from partgraph.texels.search import Element, accept, compatible, occurrences, proposals
from partgraph.texels.traits import DENT, EDGE, SIZE
from partgraph.texels.windows import AXES, FIGURES, NOISE, SAMPLE_SIDE, VIEWS, Window, pyramid, sample

SEED_AREA = 200, 1200  # pixels of its level: enough for a shape, and few enough to be quick. The finest has smaller.
PEER_AREA = 4  # A seed's peers may be so many times smaller or larger.
SEEDS, GROUPS = 160, 3  # in a level: the weightiest candidates that are tried as seeds, and the groups that are formed
PEER = 0.62  # the score from which a candidate joins a seed, or a group
RAGGED = 0.3  # radii; things with deeper dents have necks of their own, as plants do
# What has less than this share of the usual weight teaches nothing, or specks would. A figure's pieces vary more.
TEACHING, CRUMB = 0.35, 0.15
ROUNDS = 2  # in which what a trial model finds teaches the next
FOLDED = 12  # occurrences in a photo's graph-union; its parts change little with more
KIN = 0.8  # One joins the union if it matches the most central one this share as well as the median one does.
TWIN = 0.6  # the IoU from which two views show the same element
NEW_VIEW = 0.04  # A view is searched if it adds more than one element and this share to those of the better views.
MIXED_VIEW = 0.6  # what an element counts for a view that takes any colour, and so more clutter
SURE = 3.0  # nats of order that a further texel needs; more does not raise a group's merit
FURTHER = 0.15  # It also needs this share of the first one's merit, and of the photo's contrast left to it.
MOST_TEXELS = 4


@dataclass(frozen=True)
class Texture:
    """A texel, its elements in a photo, and the areas that they fill."""

    texel: Texel
    elements: list[Element]
    areas: Array  # as from `textured_areas`


@dataclass(frozen=True)
class _Group:
    """Candidates of one window that are alike and do not overlap."""

    window: Window
    members: list[Candidate]
    scores: Array
    rivals: list[Candidate]  # those that are as alike, whether or not they overlap

    @classmethod
    def around(cls, texel: Texel, pool: Pool, window: Window, least: float) -> _Group:
        scores = score(texel.deviations(pool))
        rivals, scores = [pool.found[n] for n in np.flatnonzero(scores >= least)], scores[scores >= least]
        chosen = compatible(texel, rivals, scores)
        return cls(window, [rivals[n] for n in chosen], scores[chosen], rivals)

    @property
    def is_figure(self) -> bool:
        return self.members[0].view in FIGURES

    @cached_property
    def order(self) -> float:
        return order(self.members, self.window)

    @cached_property
    def merit(self) -> float:
        """How much of the photo repeats, and how plainly. The window is its busiest, so the rest counts for less."""
        unseen = np.prod(self.window.level_shape) / self.window.gradient.size
        plain = 1 + min(self.order, SURE) + regularity(self.members)
        return _weights(self.members) @ self.scores * (1 - 1 / len(self.members)) ** 2 * unseen**0.5 * plain


def discover(pixels: Array, threshold: float = THRESHOLD, most: int = MOST_TEXELS) -> list[Texture]:
    """Return the dominant repeated element of a photo with its occurrences, then that of what it leaves, and so on."""
    textures, levels, least = list[Texture](), pyramid(pixels), 0.0
    contrast = _contrast(levels)
    while (group := _dominant(levels, SURE if textures else 0)) and group.merit > least:
        texel, found = _learned(group)
        whole = group.window.is_whole and threshold >= THRESHOLD
        if not (elements := accept(texel, found, threshold) if whole else occurrences(texel, levels, threshold)):
            break
        textures.append(Texture(texel, elements, textured_areas(elements, pixels.shape)))
        if len(textures) == most:
            break
        levels, least = pyramid(_without(textures[-1], levels[1])), least or FURTHER * group.merit
        if _contrast(levels) < FURTHER * contrast:
            break
    return textures


def exemplars(found: Sequence[Candidate], scores: Array) -> tuple[list[Candidate], list[Candidate]]:
    """Return an even sample of the candidates that are whole and weighty, best first, and all of those."""
    ranked = [found[n] for n in np.argsort(-scores, kind="stable")]
    whole = [one for one in ranked if not one.cropped] or ranked
    whole = whole if whole[0].view in FIGURES else _weighty(whole, TEACHING)
    return whole[:: -(-len(whole) // FOLDED)], whole


def _dominant(levels: dict[int, Array], least_order: float) -> _Group | None:
    groups, seen_whole = list[_Group](), False
    for step, level in levels.items():
        window = sample(level, step)
        views = window.views()
        # A figure's pieces may be of any size, so they gain nothing from a level that shows no more of the photo.
        groups += [*_groups(window, views), *(() if seen_whole else _figures(window, views))]
        seen_whole = window.is_whole
    groups = [group for group in groups if group.order > least_order]
    if any(group.is_figure for group in groups):  # Other ragged groups are then scraps of its pieces.
        groups = [group for group in groups if group.is_figure or not _is_ragged(group.members)]
    return max(groups, key=lambda group: group.merit, default=None)


def _figures(window: Window, views: Sequence[str]) -> Iterator[_Group]:
    """The ragged pieces of each hue. No two plants have one size or shape, so no seed would gather them."""
    for view in (view for view, axis in FIGURES.items() if axis in views):
        found = figure_pieces(window, view, SEED_AREA[0] / PEER_AREA)
        if len(found) >= FEWEST and _is_ragged(found := _weighty(found, CRUMB)):
            yield _Group(window, found, np.ones(len(found)), found)


def _groups(window: Window, views: Sequence[str]) -> Iterator[_Group]:
    """Around the seeds that have the most weight of peers. Pieces of clumps get a seed of their own."""
    low = SMALLEST if window.step == 1 else SEED_AREA[0]
    pool = Pool(candidates(window, views, (low / PEER_AREA, SEED_AREA[1] * PEER_AREA), 2 * NOISE))
    weights, area = _weights(pool.found), np.exp(pool.traits[:, SIZE]) / window.step**2
    seeds = np.flatnonzero(~pool.cropped & (area >= low) & (area <= SEED_AREA[1]))
    if not len(seeds := seeds[np.argsort(-weights[seeds], kind="stable")[:SEEDS]]):
        return
    alike = np.array([score(Texel.around([pool.found[seed]]).deviations(pool)) for seed in seeds])
    alike *= alike > PEER
    # No peer counts for more than the seed, or a small seed would live on large peers.
    support = (alike**2 * np.minimum(weights, weights[seeds, None])).sum(axis=1) - weights[seeds]
    for _ in range(GROUPS):
        if support[best := support.argmax()] <= 0:
            return
        peers = [pool.found[n] for n in np.flatnonzero(alike[best])]
        apart = compatible(Texel.around([pool.found[seeds[best]]]), peers, alike[best][alike[best] > 0])
        trial = Texel.around([peers[n] for n in apart])
        group = _Group.around(trial, pool, window, PEER)
        spent = {*peers, *group.rivals}
        support[[pool.found[n] in spent and pool.found[n].cut == pool.found[seeds[best]].cut for n in seeds]] = 0
        areas = [np.count_nonzero(one.mask) for one in group.members]
        if areas and np.average(areas, weights=_weights(group.members)) >= low:  # or a finer level shows them better
            yield group


def _learned(group: _Group) -> tuple[Texel, list[Candidate]]:
    """The texel that a group starts, and all the candidates for it in the group's window."""
    blank = Texel.blank(_views(group), group.window.step)
    chosen, counted = exemplars(group.members, group.scores)
    pool = Pool(proposals(Texel.around(counted, blank), group.window, THRESHOLD))
    for _ in range(0 if group.is_figure else ROUNDS):  # A survey sees all of a figure, but only the boldest regions.
        if len((wider := _Group.around(Texel.around(counted), pool, group.window, THRESHOLD)).members) >= FEWEST:
            chosen, counted = exemplars(wider.members, wider.scores)
    return fold(blank, _kin(chosen), counted)[0], pool.found


def _kin(found: Sequence[Candidate]) -> list[Candidate]:
    """Those whose subgraphs match that of the one which matches the others best."""
    likeness = np.eye(len(found))
    for one, other in combinations(range(len(found)), 2):
        graphs = found[one].interior.subgraph, found[other].interior.subgraph
        likeness[one, other] = likeness[other, one] = graph_likeness(*graphs) if graphs[0].root or graphs[1].root else 1
    central = likeness[likeness.sum(axis=1).argmax()]
    return [one for one, alike in zip(found, central, strict=True) if alike >= KIN * np.median(central)]


def _views(group: _Group) -> frozenset[str]:
    """The fewest views that hold nearly all the members."""
    if group.is_figure:
        return frozenset([group.members[0].view])
    common, count = shared_area([*group.members, *group.rivals]).tocsr(), len(group.members)
    area, common = common.diagonal(), common[:count, count:].toarray()
    twins = common > TWIN * (area[:count, None] + area[count:] - common)
    holds, views = twins @ np.equal.outer([one.view for one in group.rivals], VIEWS), set[str]()
    while (new := holds.sum(axis=0) * [1 if view in AXES else MIXED_VIEW for view in VIEWS]).max() > (
        1 + NEW_VIEW * count
    ) * bool(views):
        views.add(VIEWS[new.argmax()])
        holds = holds[~holds[:, new.argmax()]]
    return frozenset(views)


def _is_ragged(found: Sequence[Candidate]) -> bool:
    return bool(np.mean([one.traits[DENT] for one in found]) > RAGGED)


def _weighty(found: Sequence[Candidate], share: float) -> list[Candidate]:
    """Those with a share of the usual weight, which neither many specks nor a few giants decide."""
    weights = _weights(found)
    usual = min(np.average(weights, weights=weights + 1e-9), np.sort(weights)[-FEWEST:][0])
    return list(compress(found, weights >= share * usual))


def _weights(found: Sequence[Candidate]) -> Array:
    """How much of a photo each accounts for. Between outline and area, so that neither specks nor ground win."""
    sizes = np.exp([0.75 * one.traits[SIZE] + 0.5 * one.traits[EDGE] for one in found])
    return sizes * [one.distinctness**2 / (1 + one.cropped) for one in found]


def _contrast(levels: dict[int, Array]) -> float:
    """The summed squares of the gradient, at the finest level that one sample shows whole."""
    step = min((step for step, level in levels.items() if level.size / 3 <= SAMPLE_SIDE**2), default=max(levels))
    return float(np.square(sample(levels[step], step).gradient).sum())


def _without(texture: Texture, pixels: Array) -> Array:
    """A photo with a texture painted out in the usual colour of the rest."""
    gone = resampled(texture.areas > 0, pixels.shape).copy()
    for one in (element.candidate for element in texture.elements):
        gone[tuple(slice(span.start * one.step, span.stop * one.step) for span in one.box)] = True
    stride = max(1, min(gone.shape) // 100)
    rest = pixels[::stride, ::stride][~gone[::stride, ::stride]]
    return np.where(gone[..., None], np.median(rest, axis=0).astype(np.uint8) if len(rest) else np.uint8(0), pixels)
