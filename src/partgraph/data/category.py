"""Categories: sums over their evidence, from which every statistic of a model follows."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from partgraph.data.exemplar import Exemplar
from partgraph.data.scene import Array
from partgraph.data.vocabulary import PROPERTIES

WHOLE = 0  # the id of the part that is the whole object
REST = -1  # in place of an id, for what is in none of the taught parts
SQUARE = ("together", "contains", "adjacent", "strength")


@dataclass(frozen=True)
class Occurrence:
    """One object in one photo, as a graph whose nodes have been assigned to parts."""

    outline: Array  # the photo's leaves that it covers, as packed bits
    parts: Array  # (nodes,) part id
    regions: Array  # (nodes, 2) the photo's regions that each node was cut from; the same twice, unless a union
    levels: Array  # (nodes, 2) 1 for a node of the coarse level, and of the fine one
    area: Array  # (nodes,) share of the object
    properties: Array  # (nodes, len(PROPERTIES))
    descriptors: Array  # (nodes, width) unit vectors
    contains: Array  # (nodes, nodes) 1 for a child, less for a deeper descendant
    strength: Array  # (nodes, nodes) neighbour strength
    # The last nodes are taught parts, which need not be regions: their leaves, as a row of packed bits for each.
    masks: Array = field(default_factory=lambda: np.zeros((0, 0), np.uint8))


@dataclass(frozen=True)
class Lesson:
    """What a photo teaches besides its occurrences, where it has labels or shows other categories too."""

    labels: Array  # a digest of its labels, as bytes; empty without any
    known: Array  # (patches,) bool: whether each is known to be figure or ground
    lookalikes: Array  # (things, width) descriptors of what could be taken for the category, and is not


@dataclass(frozen=True)
class Cores:
    """What one photo adds to `Union.cores`."""

    parts: Array  # (parts,) ids
    sums: Array  # (parts, width + 1)


@dataclass(frozen=True)
class Cells:
    """An object at a fixed level of detail: its leaves, joined into about 64 cells."""

    area: Array  # (cells,) share of the object
    centre: Array  # (cells, 2) y and x from the object's centroid, in units of its radius of gyration
    tokens: Array  # (cells, width) mean token
    edges: Array  # (edges, 2) cells that touch
    size: Array  # (cells, 2) share of the photo, and patches of the view that it was seen in


@dataclass(frozen=True)
class Details:
    """Some patches from closer views of a photo's small objects."""

    tokens: Array  # (patches, width) int8, as those of packed cells
    figure: Array  # (patches,) as `Evidence.figure`


@dataclass(frozen=True)
class Palette:
    """The colours of labelled objects and of the ground beside them, in one photo or summed over several."""

    counts: Array  # (2, colours) pixels of figure and of ground; a photo's figure has 1 in all
    trials: Array  # (3,) the photos on which it was tried, and the sums of the IoU that colours and that leaves reached


@dataclass(frozen=True)
class PartLabels:
    """The parts that are labelled in one photo, in all objects of one category together."""

    names: tuple[str, ...]
    masks: Array  # (names, leaves) bool
    within: Array  # (leaves,) bool: the objects whose parts are labelled


@dataclass(frozen=True)
class Examples:
    """Leaves of objects whose parts are labelled."""

    parts: Array  # (leaves,) the id of each one's part, or REST
    places: Array  # (leaves, 2) as the centres of cells are
    looks: Array  # (leaves, any width) the token or, without a backbone, the colour
    taught: Array  # the ids of the objects' parts, ascending; one that others cover wholly has no leaf of its own


@dataclass(frozen=True)
class Evidence:
    """What one photo contributed to a category. A photo without the object has no occurrences."""

    photo: str
    figure: Array  # (patches,) share of each patch that the occurrences cover, in 255ths
    occurrences: tuple[Occurrence, ...]
    exemplar: Exemplar | None = None  # in an abstracted class
    lesson: Lesson | None = None
    texel: dict[str, Any] = field(default_factory=dict)  # what it added to the sums in `TexelCategory.texel`
    cores: Cores | None = None
    cells: tuple[Cells, ...] = ()  # of its largest occurrences
    parts: PartLabels | None = None
    taught_as: dict[str, int] = field(default_factory=dict)  # the id that each name in `parts` was given
    examples: Examples | None = None
    details: Details | None = None
    palette: Palette | None = None

    @property
    def teaches(self) -> bool:
        """A look without labels that found nothing does not."""
        return bool(self.occurrences or self.labels)

    @property
    def labels(self) -> bytes:
        """The digest of the photo's labels, which is empty without any."""
        return self.lesson.labels.tobytes() if self.lesson else b""


@dataclass(frozen=True)
class Union:
    """The graph-union of all occurrences. The whole object comes first.

    A node is on trial until it has recurred enough to be established as a part. Nodes on trial come and go, and
    users never see them; an established part stays.
    """

    ids: Array  # (nodes,) ascending, and never used again for another part
    established: Array  # (nodes,) bool
    born: Array  # (nodes,) number of occurrences before its first
    levels: Array  # (nodes, 2) this and the rest are sums over occurrences
    area: Array  # (nodes,)
    properties: Array  # (nodes, len(PROPERTIES))
    squares: Array  # (nodes, len(PROPERTIES)) of the properties
    descriptors: Array  # (nodes, width)
    cores: Array  # (nodes, width + 1) the tokens nearest to each, a 1 appended; an occurrence weighs 1 in all
    together: Array  # (nodes, nodes) occurrences that had both
    contains: Array  # (nodes, nodes)
    adjacent: Array  # (nodes, nodes) occurrences in which they were neighbours
    strength: Array  # (nodes, nodes)

    @classmethod
    def blank(cls, ids: Array, width: int, born: int = 0) -> Union:
        """Nodes that no occurrence supports yet."""
        count, columns = len(ids), len(PROPERTIES)
        shapes = [(2,), (), (columns,), (columns,), (width,), (width + 1,), *[(count,)] * 4]
        sums = [np.zeros((count, *shape)) for shape in shapes]
        return cls(ids, ids == WHOLE, np.full(count, born), *sums)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def support(self) -> Array:
        """(nodes,) the number of occurrences that had each node."""
        return self.together.diagonal()

    @property
    def occurrences(self) -> int:
        """The number of occurrences that it unites."""
        return int(self.together[0, 0])

    def mean(self, sums: Array) -> Array:
        """Sums with a row for each node, divided by that node's support."""
        return (sums.T / np.maximum(self.support, 1)).T


@dataclass(frozen=True)
class FigureGround:
    """The normal equations of a regression from a patch's token, with a 1 appended, to the share that is figure."""

    gram: Array  # (width + 1, width + 1)
    moment: Array  # (width + 1,)
    lookalikes: Array  # (things, width) ground that the regression alone would take for figure
    palette: Palette | None = None


@dataclass(frozen=True)
class Category:
    """What every kind of category has: a graph-union, and what tells its figure from the ground."""

    name: str
    union: Union
    figure_ground: FigureGround
    part_names: dict[int, str] = field(default_factory=dict)  # those that users gave, by part id
    next_part: int = WHOLE + 1
    revision: int = 0  # 0 until it is stored
    sample: tuple[Cells, ...] = ()  # of its occurrences, in which the layout of its parts is measured
    examples: Examples | None = None  # of its taught parts
    taught_as: dict[str, int] = field(default_factory=dict)  # the id for each name in labels, which outlasts a rename

    @classmethod
    def blank(cls, name: str, width: int) -> Self:
        """A category without evidence, for descriptors of this width."""
        sums = FigureGround(np.zeros((width + 1, width + 1)), np.zeros(width + 1), np.zeros((0, width)))
        return cls(name, Union.blank(np.array([WHOLE]), width), sums)

    @classmethod
    def of(cls, category: Category, **own: Any) -> Self:
        """The same model as a category of this kind, with the fields that are the kind's `own`."""
        return cls(**{shared.name: getattr(category, shared.name) for shared in fields(Category)}, **own)

    @property
    def heirs(self) -> dict[int, int]:
        """Parts of one name are joined to the first that had it. This has the id of that one for each other."""
        first: dict[str, int] = {}
        return {part: first[name] for part, name in self.part_names.items() if first.setdefault(name, part) != part}

    @property
    def taught(self) -> Array:
        """The ids of the taught parts, ascending."""
        return self.examples.taught if self.examples else np.zeros(0, int)

    def part_name(self, part: int) -> str:
        """The name that a user gave a part, or else "whole" or "part-N"."""
        return self.part_names.get(part, "whole" if part == WHOLE else f"part-{part}")


@dataclass(frozen=True)
class LearnedCategory(Category):
    """An object that recurs across photos."""


@dataclass(frozen=True, kw_only=True)
class AbstractedCategory(Category):
    """A class whose parts are the median of its exemplars' closure."""

    closure: int  # the revision that holds its closure


@dataclass(frozen=True, kw_only=True)
class TexelCategory(Category):
    """An element that repeats within a photo."""

    texel: dict[str, Any]  # how its elements are searched for; plain JSON


@dataclass(frozen=True)
class PartTree:
    """What users see of a graph-union: its established parts, as a tree with neighbours and two levels."""

    union: Union  # of the established parts alone
    parent: Array  # (parts,) the whole is its own parent
    neighbours: Array  # (parts, parts) mean strength, or 0
    levels: dict[str, Array]  # (parts,) bool, for "coarse" and "fine"; a part that is not split further can be both


def select(union: Union, keep: Array) -> Union:
    """The union of the chosen nodes alone."""
    arrays = {field.name: getattr(union, field.name)[keep] for field in fields(Union)}
    return Union(**arrays | {name: arrays[name][:, keep] for name in SQUARE})
