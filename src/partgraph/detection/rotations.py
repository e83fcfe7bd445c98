"""Looking for objects that lie at any angle. Region properties do not change with the angle, but tokens do.

The backbone takes a quick look at the photo from every side. Each region that then resembles a category names the
angle at which it does so most, and the photo is described again, in full, at those angles.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image

from partgraph.data.scene import Array, Patches, Scene, sampled
from partgraph.detection.model import Model
from partgraph.detection.screening import Prospect, least_likeness
from partgraph.ingest.hierarchy import scene_of
from partgraph.networks.backbone import Backbone, fitted

ANGLES = range(0, 360, 45)  # degrees; the tokens bear half this step well
GLANCE = 300  # patches, in the quick look
MOST_ANGLES = 3  # a photo, besides the upright one
MOST_CANVAS = 2.0  # A turned photo needs a larger canvas, and gets up to this many times the patches.
FINER = 2  # times as many patches as the backbone gave, when they are turned back, so that little is blurred


def turned_scenes(upright: Scene, models: Sequence[Model | Prospect], backbone: Backbone) -> list[Scene]:
    """The scene at each other angle at which something in it looks most like one of the models."""
    if not upright.patches.tokens.shape[2] or not models:
        return []
    pixels, members = upright.pixels, upright.tree.members
    wholes = np.array([model.whole / model.typical for model in models])
    least = np.array([least_likeness(model) / model.typical for model in models])
    glances = (replace(upright, patches=turned(pixels, angle, backbone, GLANCE)) for angle in ANGLES)
    fits = np.array([glance.looks @ wholes.T for glance in glances])
    fits = (fits * (fits >= least)).max(axis=2)
    best = [fits[:, region].argmax() for region in disjoint(members, fits.max(axis=0)) if fits[:, region].any()]
    angles = [ANGLES[index] for index in dict.fromkeys(best) if index][:MOST_ANGLES]
    patches = {angle: turned(pixels, angle, backbone, upright.patches.salience.size) for angle in angles}
    scenes = {angle: scene_of(upright.key, pixels, upright.leaves, own) for angle, own in patches.items()}
    return [replace(scene, angle=angle, window=upright.window) for angle, scene in scenes.items()]


def turned(pixels: Array, angle: int, backbone: Backbone, count: int) -> Patches:
    """The patches of a photo that was turned anticlockwise, carried back to a grid on the photo as it is."""
    fill = tuple(np.median(pixels[::8, ::8], axis=(0, 1)).astype(int).tolist())
    canvas = np.asarray(Image.fromarray(pixels).rotate(angle, Image.Resampling.BILINEAR, expand=True, fillcolor=fill))
    patches = backbone(canvas, round(count * min(canvas.size / pixels.size, MOST_CANVAS)))
    grid = fitted(pixels.shape, FINER * count)[::-1]
    offsets = ((np.indices(grid).reshape(2, -1).T + 0.5) / grid - 0.5) * pixels.shape[:2]
    cosine, sine = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    places = offsets @ [[cosine, sine], [-sine, cosine]] / canvas.shape[:2] + 0.5
    tokens, salience = (sampled(values, places).reshape(*grid, -1) for values in vars(patches).values())
    return Patches(tokens, salience[:, :, 0])


def disjoint(members: Array, fits: Array) -> list[int]:
    """The region that fits best, then the best of those that do not overlap it, and so on."""
    chosen, taken = [], np.zeros(members.shape[1], bool)
    for index in np.argsort(-fits, kind="stable").tolist():
        if not (taken & members[index]).any():
            chosen.append(index)
            taken |= members[index]
    return chosen
