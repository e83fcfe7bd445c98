"""What the methods of `PartGraph` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from partgraph.data.detections import PhotoDetections
from partgraph.data.drawable import Drawable
from partgraph.data.mask import Mask
from partgraph.data.rows import CategorySummary

if TYPE_CHECKING:
    from partgraph.formats.photos import PhotoFile


@dataclass(frozen=True)
class Ingested:
    keys: tuple[str, ...]  # of every photo that was read, once each
    added: int  # how many of them were new to the store
    skipped: tuple[str, ...]  # a sentence for each file that could not be read
    copies: Mapping[str, list[PhotoFile]] = field(repr=False, compare=False)  # by key, all its files


@dataclass(frozen=True)
class SelfCheck:
    """How a category did on some of the photos that it learned from."""

    photos: int
    objects: int  # that it learned from in them
    found: int  # of those, that `detect` reports


@dataclass(frozen=True)
class Growth:
    category: CategorySummary
    examined: int  # photos that it had not seen before
    showing: int  # those of them that showed it
    revisited: int = 0  # photos that it learned again, since it had been corrected
    check: SelfCheck | None = None  # if it changed


@dataclass(frozen=True)
class Learned:
    categories: tuple[Growth, ...]
    skipped: tuple[str, ...]


class WithPhotos(Drawable):
    """A result that is drawn as the overlays of its first photos."""

    photos: tuple[PhotoDetections, ...]


@dataclass(frozen=True)
class Detected(WithPhotos):
    photos: tuple[PhotoDetections, ...]  # in the order given; none with `keep=False`
    skipped: tuple[str, ...]
    read: int = 0  # photos
    showing: int = 0  # those of them with a detection
    instances: int = 0


@dataclass(frozen=True)
class Dataset:
    photos: int = 0
    approved: int = 0  # those of them that are complete
    labels: int = 0  # objects that users gave or accepted
    detections: int = 0  # objects that the model found
    validation: int = 0  # photos
    skipped: tuple[str, ...] = ()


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


@dataclass(frozen=True)
class TexturedArea:
    photo: str
    number: int  # within its photo, from 1; its value in the photo's mask of areas
    texel: int  # which of the photo's elements fills it; 1 is the dominant one
    instances: tuple[int, ...]  # the photo's detections whose centres lie in it, counted from 1
    mask: Mask


@dataclass(frozen=True)
class Texels(WithPhotos):
    photos: tuple[PhotoDetections, ...]  # in the order given; none with `keep=False`
    areas: tuple[TexturedArea, ...]  # likewise
    skipped: tuple[str, ...]
    category: CategorySummary | None  # with `name`
    read: int = 0  # photos
    showing: int = 0  # those of them in which something repeats
    instances: int = 0
