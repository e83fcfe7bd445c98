"""Learn the objects that recur in unlabelled photos as graphs of parts, and outline them in new ones."""

from importlib import import_module

TYPE_CHECKING = False  # Names are imported on first use, so that the program can answer Ctrl-C from its start.
if TYPE_CHECKING:
    from partgraph import sights as sights
    from partgraph import viewer as viewer
    from partgraph.api import PartGraph
    from partgraph.commands.editing import PhotoEditor
    from partgraph.data.annotations import Annotation
    from partgraph.data.detections import Detection, PartMask, PartMatch, PhotoDetections
    from partgraph.data.labelling import Approval, Corrected, Move, PhotoLabels
    from partgraph.data.mask import Mask
    from partgraph.data.progress import CancelledError, Progress
    from partgraph.data.results import (
        Abstracted,
        Dataset,
        Detected,
        Evaluation,
        Growth,
        Ingested,
        Learned,
        Moved,
        SelfCheck,
        Texels,
        TexturedArea,
    )
    from partgraph.data.rows import Branch, CategorySummary, Change, Cue, Head, Resemblance
    from partgraph.errors import (
        ConflictError,
        LabelError,
        NotFoundError,
        NothingToLearnError,
        PartgraphError,
        QueryError,
        StoreError,
        UnreadablePhotoError,
    )

__all__ = [
    "Abstracted",
    "Annotation",
    "Approval",
    "Branch",
    "CancelledError",
    "CategorySummary",
    "Change",
    "ConflictError",
    "Corrected",
    "Cue",
    "Dataset",
    "Detected",
    "Detection",
    "Evaluation",
    "Growth",
    "Head",
    "Ingested",
    "LabelError",
    "Learned",
    "Mask",
    "Move",
    "Moved",
    "NotFoundError",
    "NothingToLearnError",
    "PartGraph",
    "PartMask",
    "PartMatch",
    "PartgraphError",
    "PhotoDetections",
    "PhotoEditor",
    "PhotoLabels",
    "Progress",
    "QueryError",
    "Resemblance",
    "SelfCheck",
    "StoreError",
    "Texels",
    "TexturedArea",
    "UnreadablePhotoError",
]

# The quickest to import come first.
_HOMES = (
    "errors",
    "data.progress",
    "api",
    "data.rows",
    "data.results",
    "data.detections",
    "data.labelling",
    "commands.editing",
)


def __getattr__(name: str) -> object:
    if name in ("sights", "viewer"):
        return import_module(f"partgraph.{name}")
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"partgraph.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'partgraph' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
