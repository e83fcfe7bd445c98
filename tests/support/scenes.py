"""Generated photos, and hand-made leaves."""

import numpy as np
from PIL import Image, ImageDraw

from partgraph.data.scene import Patches, Scene
from partgraph.ingest.leaves import find_leaves


def toy(seed, size=(240, 180)):
    """A toy lorry of five parts somewhere on a plain ground, and its mask."""
    rng = np.random.default_rng(seed)
    scale = rng.uniform(0.9, 1.2) * size[0] / 240
    left, top = rng.uniform(0.08, 0.3) * size[0], rng.uniform(0.1, 0.4) * size[1]
    photo = Image.new("RGB", size, tuple(rng.integers(215, 245, 3).tolist()))
    mask = Image.new("1", size)
    shapes = [
        ("rectangle", (0, 0, 80, 52), (190, 40, 40)),
        ("rectangle", (80, 14, 120, 52), (40, 70, 180)),
        ("rectangle", (92, 20, 114, 34), (40, 170, 150)),
        ("ellipse", (10, 42, 38, 70), (25, 25, 25)),
        ("ellipse", (84, 42, 112, 70), (25, 25, 25)),
    ]
    for kind, box, colour in shapes:
        placed = (np.array(box) * scale + [left, top, left, top]).tolist()
        getattr(ImageDraw.Draw(photo), kind)(placed, tuple((colour + rng.integers(-15, 15, 3)).tolist()))
        getattr(ImageDraw.Draw(mask), kind)(placed, 1)
    noisy = np.asarray(photo) + rng.normal(0, 1.5, (size[1], size[0], 3))
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8)), np.asarray(mask)


def write_toys(folder, seeds):
    folder.mkdir(parents=True, exist_ok=True)
    for seed in seeds:
        toy(seed)[0].save(folder / f"toy-{seed}.png")
    return folder


def leaves_of(drawing, greys=None, zoom=10):
    """Leaves from rows of digits, each digit a square of `zoom` pixels."""
    labels = np.kron([[int(digit) for digit in row] for row in drawing.split()], np.ones((zoom, zoom), int))
    grey = np.asarray(greys or [128] * (labels.max() + 1), np.uint8)[labels]
    return find_leaves(np.dstack([grey] * 3), labels)


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


def scene_of(drawing, tokens, greys=None):
    """One patch for each digit of a drawing; `tokens` has a row for each."""
    grid = np.reshape(tokens, (len(drawing.split()), len(drawing.split()[0]), -1)).astype(np.float32)
    return Scene("", leaves_of(drawing, greys), Patches(grid, np.ones(grid.shape[:2])), None, None)
