"""What the methods of `PartGraph` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from partgraph.data.detections import Drawable, PhotoDetections

if TYPE_CHECKING:
    from PIL import Image

    from partgraph.formats.photos import PhotoFile


@dataclass(frozen=True)
class Ingested:
    keys: tuple[str, ...]  # of every photo that was read, once each
    added: int  # how many of them were new to the store
    skipped: tuple[str, ...]  # a sentence for each file that could not be read
    copies: Mapping[str, list["PhotoFile"]] = field(repr=False, compare=False)  # by key, all its files


@dataclass(frozen=True)
class CategorySummary:
    name: str
    revision: int
    photos: int  # that showed it
    occurrences: int
    parts: int  # the whole object is one of them


@dataclass(frozen=True)
class Growth:
    category: CategorySummary
    examined: int  # photos that it had not seen before
    showing: int  # those of them that showed it


@dataclass(frozen=True)
class Learned:
    categories: tuple[Growth, ...]
    skipped: tuple[str, ...]


class WithPhotos(Drawable):
    photos: tuple[PhotoDetections, ...]

    def draw(self) -> "Image.Image":
        """The overlays of the first photos, side by side."""
        from partgraph.drawing.previews import contact_sheet

        return contact_sheet(self.photos)


@dataclass(frozen=True)
class Detected(WithPhotos):
    photos: tuple[PhotoDetections, ...]  # in the order given; none with `keep=False`
    skipped: tuple[str, ...]
    read: int = 0  # photos
    showing: int = 0  # those of them with a detection
    instances: int = 0


@dataclass(frozen=True)
class Abstracted(WithPhotos):
    category: str
    revision: int
    parts: tuple[str, ...]  # the median's meta-regions
    exemplars: int
    merged: int  # exemplars that reach the median by merges alone
    split: int  # those that it was laid on by splitting regions
    abstractions: int  # nodes of the closure that are not exemplars
    new_pairs: int  # compared in this run
    closed: bool  # False if the budget ran out
    photos: tuple[PhotoDetections, ...]
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class Change:
    category: str  # its name at this revision
    revision: int
    time: str  # UTC, ISO 8601
    action: str
    photos: int
    occurrences: int


@dataclass(frozen=True)
class Moved:
    photos: int
    categories: int


@dataclass(frozen=True)
class Evaluation(Drawable):
    """docs/evaluation.md defines the figures."""

    figures: Mapping[str, float]  # Those that the labels leave undefined are absent.
    category_ap: Mapping[str, float]  # by true category
    paired: Mapping[str, str]  # the true category of each found one
    curve: tuple[tuple[float, float, float], ...] = field(repr=False)  # score, recall and precision, best score first
    photos: int
    instances: int  # true ones
    detections: int
    boxes: bool  # True if boxes were compared, as some object had no mask

    def draw(self) -> "Image.Image":
        """Precision against recall."""
        from partgraph.drawing.curve import curve_picture

        return curve_picture(self)
