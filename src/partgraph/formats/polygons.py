"""Masks as polygons and back, as YOLO and LabelMe have them: corners are pixels, and the outline belongs to the mask.

Neither format has holes, and YOLO has one polygon for an object. So rings are joined by seams: edges that the
outline runs along there and back, and that enclose nothing.
"""

from collections.abc import Iterable
from itertools import pairwise

import networkx as nx
import numpy as np
from PIL import Image, ImageDraw
from pycocotools import mask as coco
from scipy import ndimage
from scipy.spatial import KDTree
from skimage import measure

from partgraph.data.annotations import Size
from partgraph.data.mask import Mask
from partgraph.data.scene import Array

SLACK = 0.015  # of area over perimeter; how far an edge may stray, which costs under 0.01 of IoU


def filled(polygons: Iterable[Array], size: Size) -> Mask:
    """The union of polygons, each (corners, 2) whole x and y. Seams leave no line."""
    width, height = size
    rles = []
    for polygon in polygons:
        corners = [(x, y) for x, y in polygon.tolist()]
        edges, lines = set(pairwise(corners + corners[:1])), Image.new("1", size)
        draw = ImageDraw.Draw(lines)
        draw.point(corners, 1)
        for start, end in edges:
            if (end, start) not in edges:
                draw.line([start, end], 1)
        rles += [Mask.from_array(np.asarray(lines)).rle, *coco.frPyObjects([(polygon + 0.5).ravel()], height, width)]
    return Mask.from_rle(coco.merge(rles))


def outlines(mask: Mask) -> list[Array]:
    """A polygon for each piece of a mask, with the piece's holes."""
    pieces, _ = ndimage.label(mask.crop(), np.ones((3, 3)))
    polygons = []
    for number, (rows, columns) in enumerate(ndimage.find_objects(pieces), 1):
        piece = np.pad(pieces[rows, columns] == number, 1)
        rings = [_ring(piece, contour) for contour in measure.find_contours(piece, 0.5, fully_connected="high")]
        slack = SLACK * piece.sum() / sum(map(len, rings))
        polygons.append(_simplified(joined(rings), slack) + mask.box[:2] + (columns.start - 1, rows.start - 1))
    return polygons


def joined(rings: list[Array]) -> Array:
    """One polygon through all rings, by the shortest seams that connect them."""
    if len(rings) == 1:
        return rings[0]
    gaps = nx.Graph()
    for one, tree in enumerate(map(KDTree, rings)):
        for other in range(one):
            distances, nearest = tree.query(rings[other])
            gaps.add_edge(
                one, other, weight=distances.min(), at={one: nearest[distances.argmin()], other: distances.argmin()}
            )
    seams = nx.bfs_tree(nx.minimum_spanning_tree(gaps), 0)
    tours: dict[int, Array] = {}  # of each ring and all that hang from it, from its own seam and back
    for ring in reversed(list(seams)):
        stops = [[corner[None]] for corner in rings[ring]]
        for child in seams[ring]:
            stop = stops[gaps.edges[ring, child]["at"][ring]]
            stop += [tours.pop(child), stop[0]]
        first = next((gaps.edges[ring, parent]["at"][ring] for parent in seams.predecessors(ring)), 0)
        tours[ring] = np.vstack([part for stop in stops[first:] + stops[:first] for part in stop] + [stops[first][0]])
    return tours[0][:-1]


def _ring(piece: Array, contour: Array) -> Array:
    """The pixels along a contour, which runs between them and the ground."""
    low, high = np.floor(contour[:-1]).astype(int), np.ceil(contour[:-1]).astype(int)
    pixels = np.where(piece[tuple(low.T)][:, None], low, high)[:, ::-1]
    moves = (pixels != np.roll(pixels, 1, axis=0)).any(axis=1)
    return pixels[moves] if moves.any() else pixels[:1]


def _simplified(polygon: Array, slack: float) -> Array:
    """Fewer corners, but at least three. One that is passed twice stays, or a thin line would read as a seam."""
    _, place, visits = np.unique(polygon, axis=0, return_inverse=True, return_counts=True)
    twice = visits[place.ravel()] > 1
    if slack < 1:
        turns = (2 * polygon != np.roll(polygon, 1, axis=0) + np.roll(polygon, -1, axis=0)).any(axis=1)
        kept = polygon[turns | twice] if turns.any() else polygon
    else:
        closed, stops = np.vstack([polygon, polygon[:1]]), sorted({0, *np.flatnonzero(twice), len(polygon)})
        kept = np.vstack([measure.approximate_polygon(closed[a : b + 1], slack)[:-1] for a, b in pairwise(stops)])
    return np.resize(kept, (max(3, len(kept)), 2))
