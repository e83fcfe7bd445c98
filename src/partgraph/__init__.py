"""Learn the objects that recur in unlabelled photos as graphs of parts, and outline them in new ones."""

from partgraph.api import PartGraph
from partgraph.detections import Detection, Mask, PartMask, PartMatch, PhotoDetections
from partgraph.errors import (
    LabelError,
    NotFoundError,
    NothingToLearnError,
    PartgraphError,
    QueryError,
    StoreError,
    UnreadablePhotoError,
)
from partgraph.relations import Branch, Cue, Resemblance
from partgraph.results import (
    Abstracted,
    CategorySummary,
    Change,
    Detected,
    Evaluation,
    Growth,
    Ingested,
    Learned,
    Moved,
)
from partgraph.textures import Texels, TexturedArea

__all__ = [
    "Abstracted",
    "Branch",
    "CategorySummary",
    "Change",
    "Cue",
    "Detected",
    "Detection",
    "Evaluation",
    "Growth",
    "Ingested",
    "LabelError",
    "Learned",
    "Mask",
    "Moved",
    "NotFoundError",
    "NothingToLearnError",
    "PartGraph",
    "PartMask",
    "PartMatch",
    "PartgraphError",
    "PhotoDetections",
    "QueryError",
    "Resemblance",
    "StoreError",
    "Texels",
    "TexturedArea",
    "UnreadablePhotoError",
]
