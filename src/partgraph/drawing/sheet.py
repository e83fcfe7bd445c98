"""A white page with a heading, on which a picture is laid out."""

from PIL import Image, ImageDraw

from partgraph.data.text import printable
from partgraph.drawing.palette import FAINT, INK, font

MARGIN, HEADING, NARROWEST = 24, 68, 640  # pixels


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
