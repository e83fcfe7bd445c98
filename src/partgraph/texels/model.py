"""A texel: the graph-union of an element's occurrences, the spread of their traits, and how well a candidate fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from partgraph.data.category import (
    WHOLE,
    Occurrence,
    TexelCategory,
    Union,
    select,
)
from partgraph.data.scene import Array
from partgraph.learning.graph_union import establish, unite
from partgraph.matching.regions import FLOOR, RegionGraph, node_affinity, union_graph
from partgraph.matching.replicator import Edges, match
from partgraph.texels import candidates as trait
from partgraph.texels.candidates import Candidate
from partgraph.texels.interior import LOOK_WIDTH, TONE

# However alike the occurrences so far, the next may differ by this much in each trait, and last in its mismatch.
LEAST_SPREAD = np.array([0.4, 0.22, 0.06, 0.045, 0.035, 0.025, 0.14, 0.5, 0.45, 0.3, 0.3, 0.3, 8, 6, 6, 0.06])
MOST_SPREAD = np.array([0.7, 0.35, 0.08, 0.06, 0.05, 0.05, 0.16, 0.6, 0.5, 1, 1, 1, 50, 50, 50, 0.3])
MISMATCH = len(LEAST_SPREAD) - 1
SHAPE = slice(trait.ELONGATION, trait.FOURFOLD + 1)
BAR = 16.0  # the summed squares of a candidate's deviations, in spreads, at which its score is 0.5
# Within one photo tiles or fruit come in several colours: the most that direction and colour add for a distinct region.
OTHER_COLOUR = np.array([6.0, 2.0])
EXPOSURE = 0.6  # what is left of a deviation in lightness between photos, which are lit differently
SMALLER = 0.6  # what is left of a deviation towards smallness; a region that is too large is more likely a clump
CROPPED = 0.3  # what is left of a deviation in shape, or towards smallness, when the photo's edge cuts a candidate
BATCH = 48  # nodes; so many are matched as one problem, in little more time than a single candidate takes


@dataclass(frozen=True)
class Fit:
    """A candidate's subgraph, matched with a model's."""

    parts: Array  # (pairs,) nodes of the model
    nodes: Array  # (pairs,) their partners
    affinity: Array  # (pairs,)
    mismatch: float  # what stands out in either and is not matched in the other


@dataclass(frozen=True)
class Texel:
    union: Union  # Its descriptors are looks.
    sums: Array  # (3, traits + 1) of 1, of each trait and the mismatch, and of their squares
    views: frozenset[str]  # in which its elements are regions
    step: float  # pixels of a photo to one of the level at which they are looked for
    next_part: int = WHOLE + 1

    @classmethod
    def blank(cls, views: frozenset[str], step: float) -> Texel:
        """A texel without occurrences."""
        return cls(Union.blank(np.array([WHOLE]), LOOK_WIDTH), np.zeros((3, len(LEAST_SPREAD))), views, step)

    @classmethod
    def of(cls, category: TexelCategory) -> Texel:
        """The texel that a category holds."""
        kept = category.texel
        looks = np.array([kept["looks"].get(str(part), np.eye(LOOK_WIDTH)[0]) for part in category.union.ids])
        union = replace(category.union, descriptors=looks, cores=np.zeros((len(looks), LOOK_WIDTH + 1)))
        return cls(union, np.array(kept["sums"]), frozenset(kept["views"]), kept["step"], category.next_part)

    def to_json(self) -> dict[str, Any]:
        """What `TexelCategory.texel` keeps. A category's own descriptors are the backbone's, so the looks go here."""
        looks = dict(zip(map(str, self.union.ids), self.union.descriptors.round(4).tolist(), strict=True))
        return {"views": sorted(self.views), "step": self.step, "sums": self.sums.round(5).tolist(), "looks": looks}

    def step_among(self, steps: Iterable[int]) -> int:
        """The one of these steps that is nearest in ratio to its own."""
        return min(steps, key=lambda step: abs(np.log(step / self.step)))

    def zoomed(self, zoom: float) -> Texel:
        """As it would have been learned from photos so many times as wide."""
        sums, shift = self.sums.copy(), 2 * np.log(zoom)
        count, total, _ = self.sums[:, trait.SIZE]
        sums[1:, trait.SIZE] += count * shift, 2 * total * shift + count * shift**2
        return replace(self, sums=sums, step=self.step * zoom)

    @cached_property
    def mean(self) -> Array:
        """(traits + 1,) over its occurrences; the last is the mismatch."""
        return self.sums[1] / self.sums[0]

    @cached_property
    def spread(self) -> Array:
        """(traits + 1,) the standard deviations, kept within their bounds."""
        return np.clip(np.sqrt(np.maximum(self.sums[2] / self.sums[0] - self.mean**2, 0)), LEAST_SPREAD, MOST_SPREAD)

    @cached_property
    def parts(self) -> Union:
        """The graph-union of its established parts."""
        return select(self.union, self.union.established)

    def fit(self, found: Sequence[Candidate]) -> list[Fit]:
        """The match of each candidate's subgraph with its parts."""
        return fit(union_graph(self.parts), 0, self.parts.support / self.parts.occurrences, found)

    def deviations(self, found: Sequence[Candidate], any_colour: bool = True) -> Array:
        """(candidates,) by traits alone, which the match can only add to."""
        return deviations(self.mean, self.spread, found, any_colour)

    def misfits(self, fits: Sequence[Fit]) -> Array:
        """(candidates,) what the match adds."""
        return (np.maximum([item.mismatch - self.mean[MISMATCH] for item in fits], 0) / self.spread[MISMATCH]) ** 2


def less(kept: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """One texel as JSON, less the sums of another."""
    looks = {
        part: np.subtract(look, other["looks"].get(part, 0)).round(4).tolist() for part, look in kept["looks"].items()
    }
    return kept | {"sums": np.subtract(kept["sums"], other["sums"]).round(5).tolist(), "looks": looks}


def score(deviation: Array) -> Array:
    """Scores in [0, 1] from summed squared deviations; BAR gives 0.5."""
    return 0.5 ** (deviation / BAR)


def deviations(mean: Array, spread: Array, found: Sequence[Candidate], any_colour: bool = True) -> Array:
    """(candidates,) summed squares. To be clearer, or more closed, than is usual is no fault."""
    apart = np.reshape([one.traits for one in found], (-1, MISMATCH)) - mean[:MISMATCH]
    # Where an element touches another it has no edge, and no clear ground: that counts once, as openness.
    apart[:, [trait.EDGE, trait.CLARITY]] += np.maximum(apart[:, [trait.OPENNESS]], 0) * [1, 2]
    apart /= spread[:MISMATCH]
    cropped = np.array([one.cropped for one in found], bool)
    apart[:, trait.SIZE] *= np.where(apart[:, trait.SIZE] > 0, 1, np.where(cropped, CROPPED, SMALLER))
    for column in trait.ELONGATION, trait.HOLLOWNESS, trait.THREEFOLD, trait.FOURFOLD:
        apart[cropped, column] *= CROPPED
    apart[cropped & (apart[:, trait.DENT] < 0), trait.DENT] *= CROPPED  # A cut makes nothing more concave.
    apart[:, [trait.EDGE, trait.CLARITY]] = np.minimum(apart[:, [trait.EDGE, trait.CLARITY]], 0)
    apart[:, trait.OPENNESS] = np.maximum(apart[:, trait.OPENNESS], 0)
    apart[:, trait.COLOUR.start] *= 1 if any_colour else EXPOSURE
    squares, free = apart**2, any_colour * ~cropped * np.array([one.distinctness for one in found])
    colour = np.array([squares[:, trait.TOWARDS].sum(axis=1), squares[:, trait.COLOUR].sum(axis=1)])
    shape = squares[:, SHAPE].max(axis=1, initial=0)  # One bump shows in all of them.
    other = squares[:, [trait.SIZE, trait.OPENNESS]].sum(axis=1) + squares[:, [trait.EDGE, trait.CLARITY]].max(axis=1)
    return other + shape + np.minimum(colour, OTHER_COLOUR[:, None] / (free**2 + 1e-9)).sum(axis=0)


def fold(texel: Texel, found: Sequence[Candidate], counted: Sequence[Candidate]) -> tuple[Texel, list[Occurrence]]:
    """Add `found` to the graph-union, one at a time, and the traits of those `counted` to the sums."""
    union, occurrences, next_part = unite(texel.union, (one.interior.subgraph for one in found), texel.next_part)
    grown = replace(texel, union=establish(union), next_part=next_part)
    columns = [*np.transpose([one.traits for one in counted]), np.array([item.mismatch for item in grown.fit(found)])]
    sums = np.array([[(column**power).mean() * len(found) for column in columns] for power in range(3)])
    return replace(grown, sums=texel.sums + sums), occurrences


def fit(model: RegionGraph, root: int, presence: Array, found: Sequence[Candidate]) -> list[Fit]:
    """Match each candidate's subgraph with a graph, whose nodes are expected as often as `presence` says."""
    subgraphs = [candidate.interior.subgraph for candidate in found]
    size = max(1, BATCH // max([len(model), *(len(one.graph) for one in subgraphs)]))
    expected, fits = presence * _standing_out(model, root), []
    for start in range(0, len(subgraphs), size):
        batch = subgraphs[start : start + size]
        blocks = [node_affinity(model, one.graph, sized=True) for one in batch]
        for block, one in zip(blocks, batch, strict=True):
            block[root], block[:, one.root], block[root, one.root] = 0, 0, max(block[root, one.root], 2 * FLOOR)
        # The problems lie along a diagonal, where they share no edge and no possible pair.
        sides = _side_by_side([model] * len(batch)), _side_by_side([one.graph for one in batch])
        pairs = match(block_diag(*blocks), *sides, FLOOR, restarts=False)
        problem, parts = np.divmod(pairs.left, len(model))
        nodes = pairs.right - np.cumsum([0, *(len(one.graph) for one in batch)])[problem]
        for number, one in enumerate(batch):
            own = problem == number
            affinity, below = pairs.affinity[own], nodes[own] != one.root
            missing = expected.sum() - expected[parts[own]] @ affinity
            explained = (one.members[nodes[own][below], 1:] * affinity[below, None]).max(axis=0, initial=0)
            extra = _standing_out(one.graph, one.root)[: len(explained)] @ (1 - explained)
            fits.append(Fit(parts[own], nodes[own], affinity, float(missing + extra)))
    return fits


def _standing_out(graph: RegionGraph, root: int) -> Array:
    """(nodes,) how much each part adds to the element's appearance; a faint or tiny one may come and go."""
    return np.sqrt(graph.area) * np.linalg.norm(graph.descriptors[:, TONE], axis=1) * (np.arange(len(graph)) != root)


def _side_by_side(graphs: Sequence[RegionGraph]) -> Edges:
    kinds = zip(
        *((graph.edges.contains, graph.edges.neighbours, graph.edges.strength) for graph in graphs), strict=True
    )
    return Edges(*(block_diag(*matrices) for matrices in kinds))
