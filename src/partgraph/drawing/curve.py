"""A plot of precision against recall."""

from PIL import Image, ImageDraw

from partgraph.data.results import Evaluation
from partgraph.drawing.sheet import ACCENT, FAINT, INK, font

SIDE, LEFT, TOP, RIGHT, BOTTOM = 420, 64, 84, 36, 56  # pixels
FINE = 2  # It is drawn this many times larger, for smooth lines.
GRID, CURVE = "#e3e6ea", "#1c64d8"


def curve_picture(result: Evaluation) -> Image.Image:
    """The plot of precision against recall, with the equal-error point marked."""
    image = Image.new("RGB", ((LEFT + SIDE + RIGHT) * FINE, (TOP + SIDE + BOTTOM) * FINE), "white")
    draw = ImageDraw.Draw(image)

    def at(recall: float, precision: float) -> tuple[float, float]:
        return (LEFT + recall * SIDE) * FINE, (TOP + (1 - precision) * SIDE) * FINE

    def write(recall: float, precision: float, text: str, anchor: str, colour: str = FAINT, size: int = 13) -> None:
        draw.text(at(recall, precision), text, colour, font(size * FINE), anchor)

    for tick in (step / 5 for step in range(6)):
        draw.line([at(tick, 0), at(tick, 1)], GRID, FINE)
        draw.line([at(0, tick), at(1, tick)], GRID, FINE)
        write(tick, -0.02, f"{tick:.1f}", "mt")
        write(-0.02, tick, f"{tick:.1f}", "rm")
    draw.line([at(0, 0), at(1, 1)], GRID, FINE)
    write(0.5, -0.07, "Recall", "mt", INK, 14)
    write(-0.08, 1.03, "Precision", "ls", INK, 14)
    write(-0.08, 1.14, f"Detections: {result.detections}. True objects: {result.instances}.", "ls", INK, 17)
    write(-0.08, 1.095, f"A hit overlaps an object's {'box' if result.boxes else 'mask'} at IoU 0.5 or more.", "ls")
    if points := [at(recall, precision) for _, recall, precision in result.curve]:
        draw.line([at(0, result.curve[0][2]), *points], CURVE, 2 * FINE, "curve")
        _, recall, precision = result.curve[min(result.instances, result.detections) - 1]
        draw.circle(at(recall, precision), 5 * FINE, ACCENT)
        write(0.97, 0.03, f"recall {recall:.2f} at precision {precision:.2f}", "rs", ACCENT)
    return image.reduce(FINE)
