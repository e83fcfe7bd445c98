"""What detection reports: outlines at the upright photo's full size, as COCO run-length encodings."""

from dataclasses import dataclass, field
from io import BytesIO
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from PIL import Image

    from partgraph.data.scene import Array
    from partgraph.formats.photos import PhotoFile


class Drawable:
    """A value that a notebook shows as a picture."""

    def draw(self) -> "Image.Image":
        raise NotImplementedError

    def _repr_png_(self) -> bytes:
        file = BytesIO()
        self.draw().save(file, "PNG")
        return file.getvalue()


@dataclass(frozen=True)
class Mask(Drawable):
    size: tuple[int, int]  # the photo's width and height
    counts: str = field(repr=False)  # COCO's compressed run lengths
    area: int  # pixels
    box: tuple[int, int, int, int]  # x, y, width and height

    @classmethod
    def from_rle(cls, rle: dict[str, Any]) -> "Mask":
        """From what pycocotools encodes."""
        from pycocotools.mask import area, toBbox

        x, y, across, down = map(int, toBbox(rle))
        return cls((rle["size"][1], rle["size"][0]), rle["counts"].decode(), int(area(rle)), (x, y, across, down))

    @classmethod
    def from_array(cls, array: "Array") -> "Mask":
        import numpy as np
        from pycocotools.mask import encode

        return cls.from_rle(encode(np.asfortranarray(array, bool).view(np.uint8)))

    @property
    def rle(self) -> dict[str, Any]:
        return {"size": [self.size[1], self.size[0]], "counts": self.counts}

    def to_array(self) -> "Array":
        """(height, width) bool."""
        from pycocotools.mask import decode

        return decode(self.rle).view(bool)

    def crop(self) -> "Array":
        """The mask within its box."""
        from partgraph.data.run_lengths import cropped

        return cropped(self)

    def draw(self) -> "Image.Image":
        from PIL import Image

        return Image.fromarray(self.to_array())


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

    def draw(self) -> "Image.Image":
        """Its parts on a plain ground."""
        return PhotoDetections("", "", self.mask.size, (self,)).draw()


@dataclass(frozen=True)
class PhotoDetections(Drawable):
    key: str
    name: str
    size: tuple[int, int]
    detections: tuple[Detection, ...]
    file: "PhotoFile | None" = field(default=None, repr=False, compare=False)

    def draw(self) -> "Image.Image":
        """The overlay. The photo is read again for it."""
        from partgraph.drawing.previews import preview

        return preview(self)
