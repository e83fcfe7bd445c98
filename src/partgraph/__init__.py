"""Learn the objects that recur in unlabelled photos as graphs of parts, and outline them in new ones."""

from importlib import import_module

TYPE_CHECKING = False  # Names are imported on first use, so that the program can answer Ctrl-C from its start.
if TYPE_CHECKING:
    from partgraph.api import PartGraph
    from partgraph.data.detections import Detection, Mask, PartMask, PartMatch, PhotoDetections
    from partgraph.data.relations import Branch, Cue, Resemblance
    from partgraph.data.results import (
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
    from partgraph.data.textures import Texels, TexturedArea
    from partgraph.errors import (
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

_HOMES = "errors", "data.detections", "data.results", "data.relations", "data.textures", "api"


def __getattr__(name: str) -> object:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := import_module(f"partgraph.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'partgraph' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
