"""The rows that commands print. They need no NumPy, so a command that only asks the store starts quickly."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Branch:
    """One edge of the taxonomy."""

    parent: str
    parent_kind: str  # "category" or "subcategory"
    child: str  # a subcategory
    shared_by: int  # categories that have the child
    support: int  # their occurrences that had it
    area: float  # its mean share of their objects


@dataclass(frozen=True)
class Cue:
    """What finding one category in a photo says of another. The layout is None if the two were never together."""

    category: str
    other: str
    strength: float  # 1: the other is then certain; 0: it is as likely as ever; -1: it is ruled out
    photos: int  # that showed the category, and were searched for the other
    together: int  # those of them that showed both
    chance: float  # of the other, in a photo with the category
    usual: float  # and in any photo
    above: float | None  # these four are the shares of instances whose nearest other lay so
    below: float | None
    beside: float | None
    overlapping: float | None
    x: float | None  # the mean offset of that one, in square roots of the area of the instance's box; y points down
    y: float | None
    distance: float | None
    scale: float | None  # the mean binary logarithm of the ratio of their sides


@dataclass(frozen=True)
class Resemblance:
    """A stored region that is like an example."""

    photo: str
    region: int
    score: float  # in [0, 1], from the likeness and the graph match
    likeness: float  # of the two descriptors alone
    x: int
    y: int
    width: int
    height: int
    key: str  # of the photo


@dataclass(frozen=True)
class CategorySummary:
    name: str
    revision: int
    photos: int  # that showed it
    occurrences: int
    parts: int  # the whole object is one of them


@dataclass(frozen=True)
class Change:
    category: str  # its name at this revision
    revision: int
    time: str  # UTC, ISO 8601
    action: str
    photos: int
    occurrences: int


@dataclass(frozen=True)
class Head:
    """The last revision of a category."""

    id: str  # It outlasts the category's names.
    name: str
    revision: int
    kind: str  # "learned", "abstracted" or "texel"
    forgotten: bool
    shadowed: bool  # whether it is forgotten, and its name now stands for another
