"""What `texels` reports."""

from dataclasses import dataclass

from partgraph.data.detections import Mask, PhotoDetections
from partgraph.data.results import CategorySummary, WithPhotos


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
