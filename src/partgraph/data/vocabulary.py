"""Names that the algorithms, the store and the fronts share. Importing them costs nothing."""

from typing import Literal

BackboneName = Literal["dinov2-small", "dinov2-base", "none"]
Level = Literal["coarse", "fine"]

DESCRIPTOR_WIDTHS = {"dinov2-small": 384, "dinov2-base": 768, "none": 0}

THRESHOLD = 0.5
"""The score from which an instance is reported by default."""

PROPERTIES = (
    "contrast",
    "relative_area",
    "area_dispersion",
    "moment",
    "raggedness",
    "axis_angle",
    "displacement",
    "displacement_angle",
    "context",
    "context_angle",
)
"""Ahuja and Todorovic's eight region properties. The last two are vectors, and take two columns each."""

# Bytes that Pillow allocates at once in partgraph's own processes. glibc keeps freed blocks of under 32 MB per thread.
PILLOW_BLOCK = 64 << 20
