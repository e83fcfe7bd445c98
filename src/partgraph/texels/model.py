"""A texel: the graph-union of an element's occurrences, the spread of their traits, and how well a candidate fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from partgraph.data.category import WHOLE, Occurrence, TexelCategory, Union, select
from partgraph.data.scene import Array
from partgraph.learning.graph_union import establish, unite
from partgraph.matching.regions import RegionGraph, match_objects, node_affinity, union_graph
from partgraph.texels import traits as trait
from partgraph.texels.candidates import Candidate
from partgraph.texels.interior import LOOK_WIDTH, TONE
from partgraph.texels.windows import FIGURES

# However alike the occurrences so far, the next may differ by this much in each trait, and last in its mismatch.
LEAST_SPREAD = np.array([0.4, 0.22, 0.06, 0.045, 0.035, 0.025, 0.14, 0.4, 0.6, 0.3, 0.3, 0.3, 12, 6, 6, 0.08])
WIDEST = 1.5  # The spreads of size, shape and outline are at most so many times their least, or clutter would get in.
LOOSENESS = 3.0  # For each radius that an element's dents are deep, its size and shape may vary so much more.
BLEMISH = 0.5  # what a spot that the model lacks counts, against a part that the candidate lacks
MISMATCH = len(LEAST_SPREAD) - 1
SHAPE = slice(trait.ELONGATION, trait.FOURFOLD + 1)
OUTLINE = [trait.EDGE, trait.CLARITY]  # in which to be above the usual is no fault
BRANCHING = [trait.SIZE, trait.HOLLOWNESS, trait.DENT]  # in which a piece of a figure grows without bound
BAR = 16.0  # the summed squares of a candidate's deviations, in spreads, at which its score is 0.5
OTHER_COLOUR = 7.0  # Within one photo, tiles or fruit come in several colours: the most that adds for a distinct one.
SMALLER = 0.8  # what is left of a deviation towards smallness; a region that is too large is more likely a clump
CROPPED_EDGE = 1.5  # Its shape then says little, so a weak edge counts so many times.
CROPPED = 0.45  # what is left of a deviation in shape, or towards smallness, when the photo's edge cuts a candidate


@dataclass(frozen=True)
class Fit:
    """A candidate's subgraph, matched with a model's."""

    parts: Array  # (pairs,) nodes of the model
    nodes: Array  # (pairs,) their partners
    affinity: Array  # (pairs,)
    mismatch: float  # what stands out in either and is not matched in the other


class Pool:
    """Candidates, with what a model asks of them as columns."""

    def __init__(self, found: Sequence[Candidate]) -> None:
        self.found = list(found)
        self.traits = np.reshape([one.traits for one in found], (-1, MISMATCH))
        self.cropped = np.array([one.cropped for one in found], bool)
        self.distinctness = np.array([one.distinctness for one in found])


@dataclass(frozen=True)
class Texel:
    """The model of an element."""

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
    def around(cls, found: Sequence[Candidate], blank: Texel | None = None) -> Texel:
        """A trial model, which knows the traits of some candidates and has no parts yet."""
        columns = np.array([[*one.traits, 0] for one in found])
        return replace(
            blank or cls.blank(frozenset(), 1), sums=np.array([(columns**power).sum(axis=0) for power in range(3)])
        )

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
        least = LEAST_SPREAD.copy()
        least[: SHAPE.stop] *= 1 + LOOSENESS * self.mean[trait.DENT]
        spread = np.sqrt(np.maximum(self.sums[2] / self.sums[0] - self.mean**2, least**2))
        spread[: trait.TOWARDS.start] = np.minimum(spread, WIDEST * least)[: trait.TOWARDS.start]
        return spread

    @cached_property
    def parts(self) -> Union:
        """The graph-union of its established parts."""
        return select(self.union, self.union.established)

    @cached_property
    def graph(self) -> RegionGraph:
        """Its parts, as the match takes them."""
        return union_graph(self.parts)

    def fit(self, candidate: Candidate) -> Fit:
        """The match of a candidate's subgraph with its parts."""
        own = candidate.interior.subgraph
        if own.root and len(self.graph) > 1:
            pairs = match_objects(self.graph, 0, own.graph, own.root)
            parts, nodes, affinity = pairs.left, pairs.right, pairs.affinity
        else:  # Where either has no parts, only the wholes can be paired.
            parts, nodes = np.array([0]), np.array([own.root])
            affinity = node_affinity(self.graph, own.graph, sized=True)[parts, nodes]
        expected, below = self.parts.support / self.parts.occurrences * _standing_out(self.graph, 0), nodes != own.root
        explained = (own.members[nodes[below], 1:] * affinity[below, None]).max(axis=0, initial=0)
        missing = expected.sum() - expected[parts] @ affinity
        extra = _standing_out(own.graph, own.root)[: len(explained)] @ (1 - explained)
        return Fit(parts, nodes, affinity, float(missing + BLEMISH * extra))

    def deviations(self, pool: Pool, any_colour: bool = True, free: Sequence[int] = ()) -> Array:
        """(candidates,) summed squares by the traits but those that are `free`. The match can only add to them."""
        apart, cropped = pool.traits - self.mean[:MISMATCH], pool.cropped
        # Where an element touches another it has no edge, and no clear ground: that counts once, as openness.
        apart[:, OUTLINE] += np.maximum(apart[:, [trait.OPENNESS]], 0) * [1, 2]
        apart /= self.spread[:MISMATCH]
        apart[:, trait.SIZE] *= np.where(apart[:, trait.SIZE] > 0, 1, np.where(cropped, CROPPED, SMALLER))
        dent = apart[:, trait.DENT].copy()
        apart[cropped, SHAPE] *= CROPPED
        apart[cropped, trait.EDGE] *= CROPPED_EDGE
        apart[:, trait.DENT] = np.maximum(dent, apart[:, trait.DENT])  # A cut makes nothing more concave.
        unbounded = OUTLINE + BRANCHING * bool(self.views & FIGURES.keys())
        apart[:, unbounded] = np.minimum(apart[:, unbounded], 0)
        apart[:, trait.OPENNESS] = np.maximum(apart[:, trait.OPENNESS], 0)
        apart[:, [*free, *[trait.COLOUR.start] * any_colour]] = 0
        squares, trusted = apart**2, any_colour * ~cropped * pool.distinctness
        # The less steady an element's shape, the more its colour has to vouch for it.
        most = OTHER_COLOUR * self.spread[trait.DENT] / LEAST_SPREAD[trait.DENT] / (trusted**2 + 1e-9)
        colour = np.minimum(squares[:, trait.TOWARDS.start :].sum(axis=1), most)
        shape, outline = squares[:, SHAPE].max(axis=1), squares[:, OUTLINE].max(axis=1)  # A fault shows in all of them.
        return squares[:, trait.SIZE] + squares[:, trait.OPENNESS] + shape + outline + colour

    def misfit(self, matched: Fit) -> float:
        """What a match adds to a candidate's deviation."""
        return (max(matched.mismatch - self.mean[MISMATCH], 0) / self.spread[MISMATCH]) ** 2


def less(kept: dict[str, Any], other: dict[str, Any]) -> dict[str, Any]:
    """One texel as JSON, less the sums of another."""
    looks = {
        part: np.subtract(look, other["looks"].get(part, 0)).round(4).tolist() for part, look in kept["looks"].items()
    }
    return kept | {"sums": np.subtract(kept["sums"], other["sums"]).round(5).tolist(), "looks": looks}


def score(deviation: Array) -> Array:
    """Scores in [0, 1] from summed squared deviations; BAR gives 0.5."""
    return 0.5 ** (deviation / BAR)


def fold(texel: Texel, found: Sequence[Candidate], counted: Sequence[Candidate]) -> tuple[Texel, list[Occurrence]]:
    """Add `found` to the graph-union, one at a time, and the traits of those `counted` to the sums."""
    union, occurrences, next_part = unite(texel.union, (one.interior.subgraph for one in found), texel.next_part)
    grown = replace(texel, union=establish(union), next_part=next_part)
    columns = [*np.transpose([one.traits for one in counted]), np.array([grown.fit(one).mismatch for one in found])]
    sums = np.array([[(column**power).mean() * len(found) for column in columns] for power in range(3)])
    return replace(grown, sums=texel.sums + sums), occurrences


def _standing_out(graph: RegionGraph, root: int) -> Array:
    """(nodes,) how much each part adds to the element's appearance; a faint or tiny one may come and go."""
    return np.sqrt(graph.area) * np.linalg.norm(graph.descriptors[:, TONE], axis=1) * (np.arange(len(graph)) != root)
