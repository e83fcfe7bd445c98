"""What browsing and review return. Pixels, and the arrays beside them, have the size of the store's copy of a photo."""

from dataclasses import dataclass

from partgraph.data.detections import Detection
from partgraph.data.mask import Mask
from partgraph.data.scene import Array, Photo


@dataclass(frozen=True)
class PhotoPage:
    photos: tuple[Photo, ...]
    total: int  # on all pages
    labels: tuple[int, ...] = ()  # how many each photo has
    complete: tuple[bool, ...] = ()


@dataclass(frozen=True)
class Example:
    """One occurrence that a category learned from."""

    photo: Photo
    outline: Array  # (height, width) bool
    labels: Array  # (height, width) the piece of the photo that each pixel lies in
    parts: dict[str, Array]  # by name, for each part that was seen here: (pieces,) bool

    def mask(self, part: str) -> Array:
        """(height, width) bool: the pixels of one part."""
        return self.parts[part][self.labels] & self.outline


@dataclass(frozen=True)
class Verdict:
    photo: str  # its key
    revision: int
    correct: bool
    mask: Mask


@dataclass(frozen=True)
class Candidate:
    """A detection, or a near miss, that can be judged."""

    photo: Photo
    detection: Detection
    correct: bool | None  # the verdict that stands on it


@dataclass(frozen=True)
class Record:
    """An outline that the store keeps: a verdict, or a saved detection."""

    category: str
    mask: Mask
    correct: bool | None  # None for a detection


@dataclass(frozen=True)
class Review:
    candidates: tuple[Candidate, ...]  # without a verdict, least certain first
    searched: int  # the `start` of the next call
    total: int  # photos that can be searched


@dataclass(frozen=True)
class Regions:
    """A photo's hierarchy. Children come before their parents, and the root is last."""

    photo: Photo
    parent: Array  # (regions,) the root is its own parent
    neighbours: Array  # (regions, regions) neighbour strength
    labels: Array  # (height, width) the leaf that each pixel lies in
    members: Array  # (regions, leaves) bool

    def mask(self, region: int) -> Array:
        """(height, width) bool: the pixels of one region."""
        return self.members[region][self.labels]


@dataclass(frozen=True)
class Crop:
    """What a row of a query refers to: an outline, a box, or a whole photo."""

    photo: Photo
    box: tuple[int, int, int, int] | None = None  # x, y, width and height at the photo's full size
    outline: Array | None = None  # bool, of the whole photo; smaller than its pixels if the photo itself is
    region: int | None = None  # its number, if it is one of the photo's hierarchy
    category_id: str | None = None  # of a detection or a verdict


@dataclass(frozen=True)
class Question:
    """A named query."""

    name: str
    answers: str
    cypher: str
    parameters: tuple[str, ...]
