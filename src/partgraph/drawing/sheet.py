"""What pictures share: colours, lettering, and a white page with a heading."""

from functools import cache

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from ttf_opensans import OPENSANS_REGULAR

from partgraph.data.text import printable

_NAMES = (
    "e6194b 3cb44b ffe119 4363d8 f58231 911eb4 42d4f4 f032e6 bfef45 fabed4 469990 dcbeff 9a6324 aaffc3 800000 000075"
)
INK, FAINT, RULE, PALE, ACCENT = "#1c2430", "#667080", "#c5cbd3", "#f1f3f5", "#d9480f"
COLOURS = np.array([ImageColor.getrgb(f"#{name}") for name in _NAMES.split()], np.uint8)

MARGIN, HEADING, NARROWEST = 24, 68, 640  # pixels


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own font has no accents. This one has Latin, Greek and Cyrillic."""
    return ImageFont.truetype(OPENSANS_REGULAR.path, size)


class Sheet:
    def __init__(self, width: int, height: int, title: str, legend: str) -> None:
        """The room of `width` by `height` pixels starts at MARGIN and HEADING."""
        width = max(width, NARROWEST)
        self.image = Image.new("RGB", (width + 2 * MARGIN, height + HEADING + MARGIN), "white")
        self.draw = ImageDraw.Draw(self.image)
        self.write((MARGIN, 12), title, width, 20)
        self.write((MARGIN, 40), legend, width, 13, FAINT)

    def write(
        self, at: tuple[float, float], text: str, room: int, size: int = 12, ink: str = INK, anchor: str = "la"
    ) -> None:
        """One line, which loses its middle if it is wider than `room`."""
        text = shown = printable(text)
        kept = len(text)
        while kept and self.draw.textlength(shown, font(size)) > room:
            kept -= 1
            shown = f"{text[: kept // 2]}...{text[len(text) - (kept + 1) // 2 :]}"
        self.draw.text(at, shown, ink, font(size), anchor=anchor)
