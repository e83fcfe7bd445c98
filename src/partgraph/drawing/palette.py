"""Colours and lettering that all pictures share."""

from functools import cache

import numpy as np
from PIL import ImageColor, ImageFont
from ttf_opensans import OPENSANS_REGULAR

_NAMES = (
    "e6194b 3cb44b ffe119 4363d8 f58231 911eb4 42d4f4 f032e6 bfef45 fabed4 469990 dcbeff 9a6324 aaffc3 800000 000075"
)
INK, FAINT, RULE, PALE, ACCENT = "#1c2430", "#667080", "#c5cbd3", "#f1f3f5", "#d9480f"
COLOURS = np.array([ImageColor.getrgb(f"#{name}") for name in _NAMES.split()], np.uint8)


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. This one has Latin, Greek and Cyrillic."""
    return ImageFont.truetype(OPENSANS_REGULAR.path, size)
