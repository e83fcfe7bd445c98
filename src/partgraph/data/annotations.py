"""What a file of labels says of one object and of one photo, whatever its format."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Self

from partgraph.data.mask import Mask

Size = tuple[int, int]  # width and height

UNNAMED = "object"  # the category of labels that name none


@dataclass(frozen=True)
class Annotation:
    category: str
    box: tuple[float, float, float, float]  # x, y, width and height, at the upright photo's full size
    mask: Mask | None  # None where only the box was drawn
    crowd: bool = False  # several objects under one outline
    score: float = 1.0  # of a detection
    parts: tuple[tuple[str, Mask], ...] = ()  # by name
    undivided: bool = False  # a connected piece of a class, which may hold several objects that touch

    @classmethod
    def of(cls, category: str, mask: Mask, parts: Mapping[str, Mask] | None = None) -> Self:
        """The label of an object with this outline, and with these named parts."""
        return cls(category, mask.box, mask, parts=tuple((parts or {}).items()))


@dataclass(frozen=True, eq=False)
class Listing:
    """One photo's labels. They are drawn when they are asked for, at the photo's size."""

    name: PurePath  # of the photo, as the labels give it
    source: Path  # the file that holds the labels
    size: Size | None  # of the photo, if the file states it
    categories: frozenset[str]
    read: Callable[[Size], list[Annotation]]
    any_suffix: bool = True  # `name` is that of a file named after the photo, less that file's suffix
    id: str | None = None  # of the photo in a COCO data set
