"""What detection reports: outlines at the upright photo's full size, as COCO run-length encodings."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from partgraph.data.drawable import Drawable
from partgraph.data.mask import Mask

if TYPE_CHECKING:
    from partgraph.formats.photos import PhotoFile


@dataclass(frozen=True)
class PartMask:
    id: int
    name: str
    mask: Mask


@dataclass(frozen=True)
class PartMatch:
    id: int
    name: str
    likeness: float  # of the part and the region that it matched, in [0, 1]
    share: float  # that region's share of the instance


@dataclass(frozen=True)
class Detection(Drawable):
    category: str
    score: float
    mask: Mask
    parts: tuple[PartMask, ...]  # They tile the mask, at one level of the model.
    matches: tuple[PartMatch, ...]  # the parts of every level that the graph match paired with a region
    missing: tuple[str, ...]  # the parts of the level that are not in `parts`


@dataclass(frozen=True)
class PhotoDetections(Drawable):
    key: str
    name: str
    size: tuple[int, int]
    detections: tuple[Detection, ...]
    file: PhotoFile | None = field(default=None, repr=False, compare=False)
