"""A category prepared for matching, and what matching a candidate with it gives."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from partgraph.data.category import Category, Union, select
from partgraph.data.scene import Array, Scene, unit
from partgraph.detection.candidates import Guess
from partgraph.detection.cells import cells_of, unpacked
from partgraph.detection.figure_ground import RIDGE, fit
from partgraph.detection.layout import Layout, fit_layout, measure_layout
from partgraph.detection.palette import trusted
from partgraph.detection.part_finder import PartFinder
from partgraph.detection.part_graph import Parts, parts_of
from partgraph.detection.scoring import PRIOR_WEIGHT, SOFTNESS, bar, score, structure_odds, typical_cosine
from partgraph.detection.subgraphs import subgraph
from partgraph.matching.regions import PROPERTY_SCALE, likeness, match_objects, union_graph

CALIBRATING = 16  # occurrences that are matched to see how well a true object does
PRIOR_FIT = structure_odds(0.7, 0.3)  # how well it does with a model of no occurrence
SMALL_QUANTILE = 0.1  # of the occurrences' sizes, which says how small the objects can be
RARE_VIEW = 0.08  # what the cosine with single occurrences counts less than that with their mean
BLURRED = 2.5  # patches' worth of ground that an object's descriptor takes in, which matters for a small one
CONTRAST = 0.25  # what its own foreground score adds to a likeness, in the choice among categories
NEARER = 0.6  # A lookalike wins below this share of the distance to the category: one thing proves less than many.
FULL_COVERAGE = 0.6  # without descriptors, the share of the model that an object in any one view is expected to match
COVERAGE_POWER = 0.15  # how gently the likeness falls below that, since objects are often partly hidden
PRIOR_VARIANCE = 0.15  # of the properties, summed, in a model of no occurrence


@dataclass(frozen=True)
class Correspondence:
    """The match of a candidate with a category. The whole object comes first."""

    parts: Array  # (pairs,) places in the model's parts
    members: Array  # (pairs, leaves) bool: the region that each matched
    likeness: Array  # (pairs,) of that region and the part, in [0, 1]
    kind: float  # log-odds that it is of the category
    structure: float = 0  # what the match adds to the log-odds that it is one whole object
    fit: float = np.inf  # the same before that of the category's occurrences is taken off
    tiles: dict[str, Array] | None = None  # as in `FoundParts`


class LayoutMatcher:
    """Scores by descriptors, and by where the cores lie in a sample of the occurrences. It reports only the whole."""

    def __init__(self, category: Category, parts: Parts, lenience: float = 0) -> None:
        self._sample, self._cores = category.sample, parts.cores
        self._whole, self._lookalikes = unit(parts.union.descriptors[0]), category.figure_ground.lookalikes
        self.seen = unit(np.array([cells.area @ unpacked(cells).tokens for cells in category.sample]))
        self._bar = bar(typical_cosine(parts.union.descriptors[0], parts.union.occurrences)) - lenience

    @cached_property
    def _layout(self) -> Layout:
        return measure_layout([unpacked(cells) for cells in self._sample], self._cores)

    @cached_property
    def _usual(self) -> float:
        """How well its own occurrences match."""
        fits = [fit_layout(self._layout, unpacked(cells)) for cells in self._sample[:CALIBRATING]]
        usual = np.median([structure_odds(one.coverage, one.distortion) for one in fits])
        return float(np.average([usual, PRIOR_FIT], weights=[len(self._sample), PRIOR_WEIGHT]))

    def likeness(self, looks: Array) -> Array:
        """Return how like the category each of some whole objects is: like its mean, or like two of its occurrences."""
        second = np.sort(looks @ self.seen.T)[..., -min(2, len(self.seen))]
        return np.maximum(looks @ self._whole, second - RARE_VIEW)

    def kind(self, look: Array, patches: float = np.inf) -> float:
        """Return the log-odds that an object with this descriptor, and of this size, is of the category."""
        alike, lookalike = self.likeness(look), (self._lookalikes @ look).max(initial=-1)
        return float(min(alike - self._bar / (1 + BLURRED / patches), 1 - lookalike - NEARER * (1 - alike)) / SOFTNESS)

    def __call__(self, scene: Scene, inside: Array) -> Correspondence:
        cells = cells_of(scene, inside)[0]
        found, look = fit_layout(self._layout, cells), unit(cells.area @ cells.tokens)
        patches = scene.patches_in(inside)
        odds, alike = structure_odds(found.coverage, found.distortion), self.likeness(look[None]).clip(0, 1)
        return Correspondence(np.zeros(1, int), inside[None], alike, self.kind(look, patches), odds - self._usual, odds)


class PropertyMatcher:
    """Matches the photo's own regions by the paper's eight properties, where there are no descriptors."""

    def __init__(self, union: Union) -> None:
        self._graph, count = union_graph(union), union.support
        self._importance = count * np.sqrt(self._graph.area)
        scatter = (union.squares - union.properties * union.mean(union.properties)).sum(axis=1)
        variance = (scatter + PRIOR_WEIGHT * PRIOR_VARIANCE) / (count - 1 + PRIOR_WEIGHT)
        self._typical = np.exp(-variance * (1 + 1 / count) / PROPERTY_SCALE**2)

    def likeness(self, looks: Array) -> Array:
        """Return zeros: nothing is known before the match."""
        return np.zeros(len(looks))

    def __call__(self, scene: Scene, inside: Array) -> Correspondence:
        found = subgraph(scene, inside)
        pairs = match_objects(self._graph, 0, found.graph, found.root)
        alike, weights = likeness(self._graph, found.graph)[pairs.left, pairs.right], self._importance[pairs.left]
        covered = min(1, weights.sum() / self._importance.sum() / FULL_COVERAGE)
        fitting = np.average(alike, weights=weights) * covered**COVERAGE_POWER
        kind = (fitting - bar(np.average(self._typical[pairs.left], weights=weights))) / SOFTNESS
        return Correspondence(pairs.left, found.members[pairs.right], alike, kind)


class Model:
    """A category, prepared for matching. Most are only asked for a foreground score, so the rest is made on demand."""

    def __init__(self, category: Category, ridge: float = RIDGE, lenience: float = 0) -> None:
        """`lenience` lowers the likeness that its objects need."""
        self.category, self.name, self._lenience = category, category.name, lenience
        self.weights = fit(category.figure_ground, ridge)
        self.whole = unit(category.union.descriptors[0]).astype(np.float32)
        self.typical = float(typical_cosine(category.union.descriptors[0], category.union.occurrences))
        self.colours = trusted(category.figure_ground.palette) if category.sample else None
        shares, patches = np.transpose([one.size.sum(axis=0) for one in category.sample] or [(1, 1)])
        self.small_size, self.usual_size = np.quantile(shares, [SMALL_QUANTILE, 0.5]).tolist()  # of their photos
        self.usual_patches = float(np.median(patches))

    @cached_property
    def parts(self) -> Parts:
        return parts_of(self.category)

    @cached_property
    def match(self) -> LayoutMatcher | PropertyMatcher:
        if self.category.sample:
            return LayoutMatcher(self.category, self.parts, self._lenience)
        return PropertyMatcher(select(self.parts.union, ~self.parts.taught))  # Teaching parts changes no score.

    @cached_property
    def find_parts(self) -> PartFinder | None:
        return PartFinder(self.category, self.parts) if self.category.sample or self.parts.taught.any() else None

    @cached_property
    def _mean_token(self) -> Array:
        return np.mean([one.area @ unpacked(one).tokens for one in self.category.sample] or [self.whole], axis=0)

    def on(self, other: Model) -> float:
        """Return the mean foreground score that it gives to a category's objects."""
        return self.belief(other._mean_token)

    def claim(self, token: Array) -> float:
        """Return what decides among categories: the likeness of a mean token, and some of its foreground score."""
        return float(self.match.likeness(unit(token[None]))[0] + CONTRAST * self.belief(token))

    def belief(self, token: Array) -> float:
        """Return the foreground score of a mean token."""
        return float(self.weights[:-1] @ token + self.weights[-1])


@dataclass(frozen=True)
class MetaRegions:
    tiles: Array  # on the photo's pixels
    count: int  # that the class has


@dataclass(frozen=True)
class Instance:
    """A candidate that has been matched with a model."""

    scene: Scene
    model: Model
    inside: Array  # (leaves,) bool
    match: Correspondence
    whole: float  # log-odds that it is one whole object
    guess: Guess | None = None  # the mask network's, if it agrees
    meta_regions: MetaRegions | None = None  # They stand in for the parts of an abstracted class.

    @property
    def score(self) -> float:
        return score(self.whole, self.match.kind)

    @property
    def likeness(self) -> float:
        """How like its category it is, for comparison with another's claim."""
        return self.model.claim(self.scene.pool(self.inside[None])[0])

    @cached_property
    def correspondence(self) -> Correspondence:
        """The match that gives its parts: that of its outline as it is now, with the parts that users see."""
        if self.model.find_parts is None:
            return self.match
        return replace(self.match, **vars(self.model.find_parts(self.scene, self.inside)))
