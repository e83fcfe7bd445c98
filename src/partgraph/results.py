"""What the methods of `PartGraph` return."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from partgraph.detections import PhotoDetections

if TYPE_CHECKING:
    from partgraph.ingest.photos import PhotoFile


@dataclass(frozen=True)
class Ingested:
    keys: tuple[str, ...]  # of every photo that was read, once each
    added: int  # how many of them were new to the store
    skipped: tuple[str, ...]  # a sentence for each file that could not be read
    files: Mapping[str, "PhotoFile"] = field(repr=False, compare=False)  # by key, the first file of each photo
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


@dataclass(frozen=True)
class Detected:
    photos: tuple[PhotoDetections, ...]
    skipped: tuple[str, ...]


@dataclass(frozen=True)
class Abstracted:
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
