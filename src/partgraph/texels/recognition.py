"""A stored texel, looked for in a new photo."""

from dataclasses import replace

import numpy as np

from partgraph.category import Category
from partgraph.detections import Detection
from partgraph.scene import Array, Photo
from partgraph.texels.chance import order
from partgraph.texels.model import Texel
from partgraph.texels.rendering import Canvas
from partgraph.texels.search import BOLDEST, Element, accept, occurrences, proposals
from partgraph.texels.windows import pyramid, sample
from partgraph.vocabulary import THRESHOLD

ZOOMS = 1, 0.5, 2  # magnifications that are tried in turn; the spread of sizes covers those between
USUAL_SCORE = 0.7  # Elements vouch for each other if they repeat, and half of them score this.
ALONE = 5  # Otherwise each one's deviation counts so many times, as any photo has some region that is nearly right.


def find_elements(category: Category, photo: Photo, threshold: float) -> tuple[list[Detection], Array, Array]:
    """The detections of a texel category, and two maps at the size of the photo's pixels.

    The maps hold each pixel's detection, counted from 1, and the place of its part in the level.
    """
    texel, canvas = Texel.of(category), Canvas(photo, photo.pixels.shape)
    elements = _recognised(texel.zoomed(photo.pixels.shape[1] / photo.size[0]), pyramid(photo.pixels), threshold)
    canvas.add(category, texel, elements)
    return canvas.detections, canvas.owners, canvas.parts


def _recognised(texel: Texel, levels: dict[int, Array], threshold: float) -> list[Element]:
    for zoomed in map(texel.zoomed, ZOOMS):
        if _repeats(zoomed, levels):
            return occurrences(zoomed, levels, threshold, any_colour=False)
    alone = occurrences(texel, levels, threshold ** (1 / ALONE), any_colour=False)
    return [replace(element, score=element.score**ALONE) for element in alone]


def _repeats(texel: Texel, levels: dict[int, Array]) -> bool:
    """Judged by the boldest regions of one window."""
    step = texel.step_among(levels)
    found = proposals(texel, sample(levels[step], step), THRESHOLD, BOLDEST)
    elements = accept(texel, found, np.zeros(levels[step].shape[:2], bool), THRESHOLD, any_colour=False)
    return order([one.candidate for one in elements]) > 0 and np.median([one.score for one in elements]) >= USUAL_SCORE
