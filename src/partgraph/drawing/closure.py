"""A picture of a closure graph: exemplars along the bottom, and each abstraction above those that it came from."""

from collections.abc import Sequence

import networkx as nx
import numpy as np
from PIL import Image, ImageDraw, ImageOps
from skimage.segmentation import find_boundaries

from partgraph.data.scene import Array
from partgraph.drawing.sheet import ACCENT, COLOURS, FAINT, INK, RULE, font

TILE, GAP, ROW, HEADING = 104, 20, 170, 64  # pixels


def regions_tile(labels: Array, photo: Array | None = None) -> Image.Image:
    """Regions from 0 in colours or, given the photo of the same size, as lines on it."""
    pixels = COLOURS[labels % len(COLOURS)] if photo is None else photo.copy()
    pixels[labels < 0] = 255
    pixels[find_boundaries(labels, mode="inner", background=-1)] = 40
    return ImageOps.contain(Image.fromarray(pixels), (TILE, TILE - 16), Image.Resampling.LANCZOS)


def closure_picture(
    title: str,
    graph: nx.DiGraph,
    exemplars: Sequence[int],
    tiles: Sequence[Image.Image],
    sums: dict[int, int],
    median: int,
) -> Image.Image:
    """Abstractions of one size share a row. Arcs that others imply are left out."""
    drawn, graph = graph, nx.transitive_reduction(graph)
    inner = [node for node in drawn if node not in exemplars]
    sizes = sorted({drawn.nodes[node]["size"] for node in inner}, reverse=True)
    rows = [list(exemplars)] + [[node for node in inner if drawn.nodes[node]["size"] == size] for size in sizes]
    width = max(5, *map(len, rows)) * (TILE + GAP) + GAP
    image = Image.new("RGB", (width, len(rows) * ROW + HEADING - 30), "white")
    draw = ImageDraw.Draw(image)
    draw.text((GAP, 12), title, INK, font(20))
    draw.text(
        (GAP, 38),
        "Under each node: its regions, and its distance from all exemplars. The median is ringed.",
        FAINT,
        font(13),
    )

    at: dict[int, tuple[float, float]] = {}
    for level, row in enumerate(rows):
        if level:
            row.sort(
                key=lambda node: float(np.mean([at[below][0] for below in graph.pred[node] if below in at] or [0]))
            )
        for place, node in enumerate(row):
            at[node] = (place + 0.5) * width / len(row), HEADING + (len(rows) - 1 - level) * ROW + TILE / 2 + 10
    towards = nx.ancestors(graph, median) | {median}
    for lower, upper in sorted(graph.edges, key=lambda arc: arc[1] in towards):
        draw.line([at[lower], at[upper]], *((FAINT, 2) if upper in towards else (RULE, 1)))
    for node, (x, y) in at.items():
        box = (x - TILE / 2 - 5, y - TILE / 2 - 3, x + TILE / 2 + 5, y + TILE / 2 + 9)
        draw.rounded_rectangle(box, 12, "white", *((ACCENT, 4) if node == median else (RULE, 1)))
        image.paste(tiles[node], (round(x - tiles[node].width / 2), round(y - 5 - tiles[node].height / 2)))
        draw.text((x, y + TILE / 2 + 4), f"{drawn.nodes[node]['size']} | {sums[node]}", INK, font(12), anchor="md")
    return image
