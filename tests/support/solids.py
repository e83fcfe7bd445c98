"""Solids of varying proportions, with random markings on their faces."""

import colorsys
from itertools import pairwise

import numpy as np
from PIL import Image, ImageDraw

SIZE, FINE = 320, 2


def block(rng):
    w, h, dx, dy = rng.uniform([1, 0.9, 0.4, 0.3], [1.6, 1.4, 0.7, 0.55])
    return [
        [(0, 0), (w, 0), (w, h), (0, h)],
        [(0, 0), (dx, -dy), (w + dx, -dy), (w, 0)],
        [(w, 0), (w + dx, -dy), (w + dx, h - dy), (w, h)],
    ]


def pyramid(rng):
    left, right, h, drop = rng.uniform([0.8, 0.5, 1.1, 0.2], [1.1, 0.8, 1.7, 0.4])
    apex = ((right - left) / 2, -h)
    return [[apex, (-left, 0), (0, drop)], [apex, (0, drop), (right, 0)]]


def prism(rng):
    """Six-sided, with four faces in view."""
    a, b, h, d = rng.uniform([0.3, 0.4, 0.8, 0.22], [0.45, 0.55, 1.4, 0.35])
    rim = [(-a - b, 0), (-a, d), (a, d), (a + b, 0)]
    sides = [[p, q, (q[0], q[1] + h), (p[0], p[1] + h)] for p, q in pairwise(rim)]
    return [[*rim, (a, -d), (-a, -d)], *sides]


def cylinder(rng):
    h, d = rng.uniform([1.3, 0.28], [2.2, 0.45])
    turn = np.linspace(0, np.pi, 30)
    near = np.column_stack([np.cos(turn), d * np.sin(turn)])
    return [[*near, *-near], [*near, *np.add(near, (0, h))[::-1]]]


def house(rng):
    """A gable, a wall and a roof."""
    w, h, g, dx, dy = rng.uniform([0.8, 0.6, 0.4, 0.8, 0.15], [1.2, 1, 0.6, 1.2, 0.3])
    return [
        [(0, 0), (w / 2, -g), (w, 0), (w, h), (0, h)],
        [(w / 2, -g), (w / 2 + dx, -g - dy), (w + dx, -dy), (w, 0)],
        [(w, 0), (w + dx, -dy), (w + dx, h - dy), (w, h)],
    ]


SOLIDS = {solid.__name__: solid for solid in (block, pyramid, prism, cylinder, house)}


def solid(kind, seed, bare=False):
    """A photo, and each pixel's face from 1. A bare silhouette shows no faces."""
    rng = np.random.default_rng(seed)
    faces = [np.array(face) for face in SOLIDS[kind](rng)]
    low, high = np.vstack(faces).min(axis=0), np.vstack(faces).max(axis=0)
    scale = rng.uniform(0.55, 0.75) * SIZE * FINE / (high - low).max()
    drawn = Image.new("L", (SIZE * FINE,) * 2)
    for number, face in enumerate(faces, 1):
        ImageDraw.Draw(drawn).polygon(((face - (low + high) / 2) * scale + SIZE * FINE / 2).ravel().tolist(), number)
    labels, (y, x) = np.asarray(drawn), np.indices(drawn.size) / FINE
    pixels, hue = np.full((*labels.shape, 3), 243.0), rng.random()
    for number, light in enumerate([0.72, 0.92, 0.5, 0.78][: len(faces)], 1):
        angle, period = rng.uniform(0, np.pi), rng.uniform(35, 60)
        along, across = (
            (x * np.cos(angle) + y * np.sin(angle)) / period,
            (y * np.cos(angle) - x * np.sin(angle)) / period,
        )
        marked = along % 1 < 0.3 if rng.random() < 0.5 else np.hypot(along % 1 - 0.5, across % 1 - 0.5) < 0.22
        paint = [colorsys.hsv_to_rgb(h, 0.6, v * light) for h, v in ((hue, 0.85), (rng.random(), 0.55))]
        pixels[labels == number] = 255 * (
            np.array(colorsys.hsv_to_rgb(hue, 0.6, 0.6)) if bare else np.array(paint)[marked[labels == number] * 1]
        )
    return Image.fromarray(pixels.astype(np.uint8)).reduce(FINE), labels[::FINE, ::FINE] * (not bare)


def write_solids(folder, kind, seeds, bare=()):
    """Each file's faces, by its name."""
    folder.mkdir(parents=True, exist_ok=True)
    truth = {}
    for seed in seeds:
        photo, truth[f"{kind}-{seed}.jpg"] = solid(kind, seed, seed in bare)
        photo.save(folder / f"{kind}-{seed}.jpg", quality=92)
    return truth


def parts_agreement(photos, truth):
    """The adjusted Rand index of found part names and true faces, over all photos."""
    from sklearn.metrics import adjusted_rand_score

    real, found = [], []
    for photo in photos:
        faces, parts = truth[photo.name], np.zeros((SIZE, SIZE), int)
        for part in (part for detection in photo.detections for part in detection.parts):
            parts[part.mask.to_array()] = part.id + 1
        real.append(faces[faces > 0][::7])
        found.append(parts[faces > 0][::7])
    return adjusted_rand_score(np.concatenate(real), np.concatenate(found))
