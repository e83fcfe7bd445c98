"""A picture of a category's part graph, with example crops."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
from PIL import Image, ImageDraw, ImageOps
from scipy import ndimage

from partgraph.data.scene import Array
from partgraph.drawing.sheet import ACCENT, FAINT, INK, PALE, font

EXAMPLES = 3
CROP, GAP, CAPTION = 76, 4, 24  # pixels
CARD_WIDTH, CARD_HEIGHT = EXAMPLES * (CROP + GAP) + GAP, CROP + CAPTION + GAP
COLUMN, ROW, MARGIN, HEADING = CARD_WIDTH + 130, CARD_HEIGHT + 12, 24, 64
CONTAINS = "#9aa3af"


def example(pixels: Array, mask: Array, whole: Array) -> Image.Image:
    """A square crop around the object `whole`, pale outside the part's `mask`."""
    rows, columns = ndimage.find_objects(whole.astype(np.uint8))[0]
    crop = np.where(mask[..., None], pixels, 200 + pixels.mean(axis=2, keepdims=True) * 0.2)[rows, columns]
    return ImageOps.pad(Image.fromarray(crop.astype(np.uint8)), (CROP, CROP), color=PALE)


def diagram(
    graph: nx.MultiDiGraph, columns: Sequence[Sequence[str]], examples: Mapping[str, Sequence[Image.Image]]
) -> Image.Image:
    """Draw the parts named in `columns`, from the whole object on the left to the finest parts on the right."""
    tree = nx.DiGraph([(a, b) for a, b, kind in graph.edges(keys=True) if kind == "CONTAINS"])
    tree.add_nodes_from(graph)
    height = max(map(len, columns)) * ROW
    image = Image.new("RGB", (max(2, len(columns)) * COLUMN + MARGIN - 40, height + HEADING + MARGIN), "white")
    draw = ImageDraw.Draw(image)
    draw.text((MARGIN, 12), f"{graph.graph['name']}, revision {graph.graph['revision']}", INK, font(20))
    draw.text((MARGIN, 38), "Grey: contains. Orange: neighbours, thicker when stronger.", FAINT, font(13))

    at: dict[str, tuple[int, int]] = {}
    for index, column in enumerate(columns):
        holder = {part: _holder(tree, part, at) for part in column}
        ordered = sorted(column, key=lambda part: at.get(holder[part] or "", (0, 0))[1])
        for row, part in enumerate(ordered):
            x, y = MARGIN + index * COLUMN, HEADING + (height - len(column) * ROW) // 2 + row * ROW
            at[part] = x, y
            if (above := holder[part]) is not None:
                start = at[above][0] + CARD_WIDTH, at[above][1] + CARD_HEIGHT // 2
                # A line that passed behind another column's card would seem to start there, so it goes under them.
                passed = [(left, top + ROW) for left, top in at.values() if start[0] < left < x]
                left, below = max(passed, default=(0, 0))
                detour = [(left - GAP, below), (left + CARD_WIDTH + GAP, below)] if passed else []
                draw.line([start, *detour, (x, y + CARD_HEIGHT // 2)], CONTAINS, 2)
    for one, other, strength in graph.edges(data="strength"):
        if strength and one in at and other in at and at[one][0] == at[other][0] and at[one][1] < at[other][1]:
            right, top, bottom = at[one][0] + CARD_WIDTH, at[one][1] + CARD_HEIGHT // 2, at[other][1] + CARD_HEIGHT // 2
            bulge = min(70, 12 + (bottom - top) // 12)
            draw.arc((right - bulge, top, right + bulge, bottom), -90, 90, ACCENT, 1 + round(8 * strength))
    for part, (x, y) in at.items():
        draw.rounded_rectangle((x, y, x + CARD_WIDTH, y + CARD_HEIGHT), 6, "white", CONTAINS)
        node = graph.nodes[part]
        draw.text((x + 8, y + 5), part if len(part) < 19 else f"{part[:16]}...", INK, font(13))
        facts = f"seen {node['support']}x, {node['area']:.0%}"
        draw.text((x + CARD_WIDTH - 8, y + 6), facts, FAINT, font(12), anchor="ra")
        for number, crop in enumerate(examples[part]):
            image.paste(crop, (x + GAP + number * (CROP + GAP), y + CAPTION))
    return image


def _holder(tree: nx.DiGraph, part: str, drawn: Mapping[str, object]) -> str | None:
    """The nearest part above this one that is drawn."""
    return next((above for above in nx.bfs_tree(tree, part, reverse=True) if above in drawn), None)
