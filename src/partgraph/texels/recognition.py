"""A stored texel, looked for in a new photo."""

from dataclasses import replace

import numpy as np

from partgraph.data.category import TexelCategory
from partgraph.data.detections import Detection
from partgraph.data.scene import Array, Photo
from partgraph.data.vocabulary import THRESHOLD
from partgraph.texels.chance import order
from partgraph.texels.model import Texel
from partgraph.texels.rendering import Canvas
from partgraph.texels.search import Element, accept, occurrences, proposals
from partgraph.texels.windows import pyramid, sample

# The magnifications that are tried in turn, and what half the elements must score there to vouch for the rest.
ZOOMS = {1.0: 0.7, 0.5: 0.85, 2.0: 0.85}
ALONE = 5  # Where they do not repeat, deviations count so many times: any photo has a region that is nearly right.


def find_elements(
    category: TexelCategory, photo: Photo, threshold: float, detailed: Photo | None = None
) -> tuple[list[Detection], Array, Array]:
    """The detections of a texel category, and two maps at the size of the photo's pixels.

    The maps hold each pixel's detection, counted from 1, and the place of its part in the level. `detailed` is
    a larger copy to search instead.
    """
    pixels = (detailed or photo).pixels
    texel, canvas = Texel.of(category), Canvas(photo, pixels.shape)
    elements = _recognised(texel.zoomed(pixels.shape[1] / photo.size[0]), pyramid(pixels), threshold)
    canvas.add(category, texel, elements)
    return canvas.detections, canvas.owners, canvas.parts


def _recognised(texel: Texel, levels: dict[int, Array], threshold: float) -> list[Element]:
    for zoom, usual in ZOOMS.items():
        if _repeats(zoomed := texel.zoomed(zoom), levels, usual):
            return occurrences(zoomed, levels, threshold, any_colour=False)
    alone = occurrences(texel, levels, threshold ** (1 / ALONE), any_colour=False)
    return [replace(element, score=element.score**ALONE) for element in alone]


def _repeats(texel: Texel, levels: dict[int, Array], usual: float) -> bool:
    """Judged by the boldest regions of one window."""
    step = texel.step_among(levels)
    window = sample(levels[step], step)
    elements = accept(texel, proposals(texel, window, THRESHOLD, survey=True), THRESHOLD, any_colour=False)
    repeat = order([one.candidate for one in elements], window) > 0
    return repeat and np.median([one.score for one in elements]) >= usual
