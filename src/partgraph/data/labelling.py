"""What users have said of a photo, and what it leaves for the model to say."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

from pycocotools import mask as coco

from partgraph.data.annotations import Annotation, Size
from partgraph.data.browsing import Verdict
from partgraph.data.detections import Detection, PartMask
from partgraph.data.mask import Mask

SAME_OBJECT = 0.5  # IoU


@dataclass(frozen=True)
class Labelling:
    """All that has been said of one category in one photo. Each correction stores a new one."""

    labels: tuple[Annotation, ...] = ()
    verdicts: tuple[Verdict, ...] = ()  # oldest first
    complete: bool = False  # whether the photo has no other object of the category
    peers: tuple[str, ...] = ()  # the categories, by pgid, whose labels completed the photo together with these
    passed: tuple[Mask, ...] = ()  # suggestions that were left over when it was marked complete

    @property
    def wrong(self) -> list[Mask]:
        """The outlines that were rejected."""
        return [verdict.mask for verdict in self.verdicts if not verdict.correct]


@dataclass(frozen=True)
class PhotoLabels:
    """All that has been said of one photo."""

    key: str
    name: str
    size: tuple[int, int]
    labels: tuple[Annotation, ...] = ()  # by category, and then in the order given
    wrong: tuple[Annotation, ...] = ()  # outlines that were rejected, each with the category that it is not
    complete: bool = False  # whether the labels are all that it shows, which makes it approved

    def verdict(self, found: Detection) -> bool | None:
        """Whether a detection is right, or None if nobody has said.

        One that is a piece of a labelled object, or takes one in, is not right.
        """
        own = [label for label in self.labels if label.category == found.category]
        if any(same_object(label, found.mask) for label in own):
            return True
        taken = [*self.labels, *(other for other in self.wrong if other.category == found.category)]
        settled = any(same_object(other, found.mask) for other in taken)
        return False if self.complete or settled or any(nested(label, found.mask) for label in own) else None

    def undecided(self, found: Iterable[Detection]) -> list[Detection]:
        """The detections of which nothing has been said."""
        return [one for one in found if self.verdict(one) is None]


@dataclass(frozen=True)
class Approved(Detection):
    """A label, as it stands among a data set's detections."""

    crowd: bool = False
    drawn_box: tuple[float, float, float, float] | None = None  # of one that is only a box, which its mask fills

    @classmethod
    def of(cls, label: Annotation, size: Size) -> Self:
        """The label of a photo of this size."""
        parts = tuple(PartMask(number, *part) for number, part in enumerate(label.parts))
        mask, box = (label.mask, None) if label.mask else (_filled(label.box, size), label.box)
        return cls(label.category, 1.0, mask, parts, (), (), label.crowd, box)


@dataclass(frozen=True)
class Move:
    """One category's step from a revision to another."""

    id: str
    name: str
    before: int  # 0 if the category is new
    after: int


@dataclass(frozen=True)
class Corrected:
    photo: PhotoLabels  # as they are now
    moves: tuple[Move, ...]  # none if nothing changed


@dataclass(frozen=True)
class Approval:
    approved: int  # photos that are complete
    started: int  # those that have labels or verdicts, and are not
    photos: int


def same_object(one: Annotation | Mask, other: Annotation | Mask) -> bool:
    """Whether two outlines overlap enough to be of one object. If one is only a box, their boxes are compared."""
    return _overlap(one, other, within=False) >= SAME_OBJECT


def nested(one: Annotation | Mask, other: Annotation | Mask) -> bool:
    """Whether either outline lies mostly within the other."""
    return max(_overlap(one, other, within=True), _overlap(other, one, within=True)) >= SAME_OBJECT


def _filled(box: tuple[float, float, float, float], size: Size) -> Mask:
    """At least one pixel."""
    left, top = (min(max(round(start), 0), side - 1) for start, side in zip(box[:2], size, strict=True))
    right, bottom = max(round(box[0] + box[2]), left + 1), max(round(box[1] + box[3]), top + 1)
    return Mask.from_rle(coco.frPyObjects([[left, top, right, top, right, bottom, left, bottom]], *size[::-1])[0])


def _overlap(one: Annotation | Mask, other: Annotation | Mask, within: bool) -> float:
    """The IoU, or the share of the first that lies within the second."""
    first, second = (item if isinstance(item, Mask) else item.mask for item in (one, other))
    shapes = ([first.rle], [second.rle]) if first and second else ([list(one.box)], [list(other.box)])
    return float(coco.iou(*shapes, [within])[0, 0])
