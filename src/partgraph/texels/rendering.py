"""From elements to detections at a photo's full size. The cost follows the elements' area, not the photo's."""

from collections.abc import Sequence

import numpy as np
from PIL import Image
from scipy import ndimage

from partgraph.data.category import Category
from partgraph.data.detections import Detection, PartMask, PartMatch
from partgraph.data.mask import Mask, encode, runs
from partgraph.data.scene import Array, Photo
from partgraph.detection.part_graph import part_graph
from partgraph.texels.model import Texel
from partgraph.texels.search import Element
from partgraph.texels.windows import Box

SOFTNESS = 0.7  # pixels of a level; an outline that is enlarged is first blurred so much, and comes out smooth


class Canvas:
    """The detections of a photo, which never overlap, and maps of them at the size of its pixels."""

    def __init__(self, photo: Photo, searched: tuple[int, ...]) -> None:
        """`searched` is the shape of the copy in which the elements were found."""
        self.detections: list[Detection] = []
        self.owners, self.parts = np.zeros((2, *photo.pixels.shape[:2]), np.int32)
        self._size, self._scale = photo.size, np.divide(photo.size[::-1], searched[:2])
        self._taken = np.zeros(photo.size[::-1], bool)

    def add(self, category: Category, texel: Texel, elements: Sequence[Element]) -> None:
        """`category` gives the names. The elements were matched with `texel`; the best take their pixels first."""
        ids, level = texel.parts.ids.tolist(), np.flatnonzero(part_graph(texel.union).levels["fine"])
        names = [category.part_name(part) for part in ids]
        for element in sorted(elements, key=lambda element: -element.score):
            box, tiles = self._enlarged(element, _tiles(element, level, texel.parts.area))
            tiles = tiles * ~self._taken[box]
            if not tiles.any():
                continue
            self._taken[box] |= tiles > 0
            shown = {part: tiles == place for place, part in enumerate(level.tolist(), 1)}
            fit, area = element.fit, element.candidate.interior.subgraph.graph.area
            parts = tuple(PartMask(ids[n], names[n], self._mask(on, box)) for n, on in shown.items() if on.any())
            matches = tuple(
                PartMatch(ids[part], names[part], round(float(alike), 3), round(float(share), 3))
                for part, alike, share in zip(fit.parts, fit.affinity, area[fit.nodes], strict=True)
            )
            missing = tuple(names[part] for part, on in shown.items() if not on.any())
            mask = parts[0].mask if len(parts) == 1 else self._mask(tiles > 0, box)
            self.detections.append(Detection(category.name, round(element.score, 4), mask, parts, matches, missing))
            self._paint(box, tiles)

    def _mask(self, inside: Array, box: Box) -> Mask:
        return encode(*runs(inside, (box[1].start, box[0].start), self._size[1]), self._size)

    def _enlarged(self, element: Element, tiles: Array) -> tuple[Box, Array]:
        one = element.candidate
        scale = self._scale * one.step
        if (scale == 1).all():
            return one.box, tiles
        top, left = np.round(scale * [span.start for span in one.box]).astype(int)
        size = tuple(np.round(scale * tiles.shape).astype(int)[::-1])
        soft = Image.fromarray(ndimage.gaussian_filter(one.mask * np.float32(1), SOFTNESS, mode="nearest"))
        inside = np.asarray(soft.resize(size, Image.Resampling.BICUBIC)) > 0.5
        grown = Image.fromarray(np.where(tiles, tiles, ndimage.maximum_filter(tiles, 5)))
        tiles = (np.asarray(grown.resize(size, Image.Resampling.NEAREST)) * inside)[
            : self._size[1] - top, : self._size[0] - left
        ]
        return np.s_[top : top + len(tiles), left : left + tiles.shape[1]], tiles

    def _paint(self, box: Box, tiles: Array) -> None:
        """Each pixel of the maps takes the photo's at its centre; an element too small for any gets the nearest."""
        places, samples = [], []
        for span, side, full in zip(box, self.owners.shape, self._taken.shape, strict=True):
            places.append(np.arange(span.start * side // full, -(-span.stop * side // full)))
            samples.append(np.clip((2 * places[-1] + 1) * full // (2 * side), span.start, span.stop - 1) - span.start)
        small = tiles[np.ix_(*samples)]
        y, x = np.nonzero(small) if small.any() else np.array(small.shape)[:, None] // 2
        self.owners[places[0][y], places[1][x]] = len(self.detections)
        self.parts[places[0][y], places[1][x]] = np.maximum(small[y, x], 1) - 1


def _tiles(element: Element, level: Array, areas: Array) -> Array:
    """Each pixel's place in the level, from 1. What matched no part of the level goes to its largest."""
    inner, fit = element.candidate.interior, element.fit
    places = np.full(inner.subgraph.members.shape[1], areas[level].argmax() + 1, np.uint8)
    for part, node in sorted(zip(fit.parts, fit.nodes, strict=True), key=lambda pair: -pair[1]):
        if part in level:
            places[inner.subgraph.members[node]] = np.searchsorted(level, part) + 1
    places[0] = 0
    return places[inner.labels]
