"""Mending an outline by a click, so that it changes where the click is and nowhere else."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from partgraph import Mask, PartgraphError, PhotoEditor

type Click = tuple[float, float, bool]  # x, y, and whether it is inside the object

COARSE = 256  # samples along the longer side of a mask, among which its innermost point is looked for


def innermost(mask: Mask) -> tuple[float, float]:
    """The x and y that are farthest from the outside."""
    if not mask.area:
        raise PartgraphError("The outline is empty; click or box the object again.")
    crop, step = mask.crop(), 1 + max(mask.box[2:]) // COARSE
    step = step if crop[::step, ::step].any() else 1
    depth = ndimage.distance_transform_edt(np.pad(crop[::step, ::step], 1))[1:-1, 1:-1]
    y, x = np.unravel_index(depth.argmax(), depth.shape)
    return mask.box[0] + step * int(x) + 0.5, mask.box[1] + step * int(y) + 0.5


def refined(editor: PhotoEditor, mask: Mask, clicks: Sequence[Click]) -> Mask:
    """The mask after the last of its clicks. Of what a new outline would change, it takes the piece under that click.

    So a click spoils nothing that was right, or that was painted.
    """
    *_, (x, y, adds) = clicks
    inside, outside = ([click[:2] for click in clicks if click[2] == side] for side in (True, False))
    box = None if inside else mask.box  # It tells which object is meant.
    inside = inside or [innermost(mask)]
    wanted = editor.outline(inside, outside, box).to_array() == adds
    at = min(int(y), len(wanted) - 1), min(int(x), wanted.shape[1] - 1)
    if not wanted[at]:  # The click was overruled, so the thing that it is on is asked for alone.
        wanted = editor.outline([(x, y)], [] if adds else inside).to_array()
    before = mask.to_array()
    pieces, _ = ndimage.label(changing := wanted & (before != adds))
    return Mask.from_array(before ^ (changing & (pieces == pieces[at])))
