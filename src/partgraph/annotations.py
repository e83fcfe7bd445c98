"""What a file of labels says of one object, whatever its format."""

from dataclasses import dataclass

from partgraph.detections import Mask


@dataclass(frozen=True)
class Annotation:
    category: str
    box: tuple[float, float, float, float]  # x, y, width and height, at the upright photo's full size
    mask: Mask | None  # None where only the box was drawn
    crowd: bool = False  # several objects under one outline
