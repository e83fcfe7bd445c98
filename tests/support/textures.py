"""Generated photos of repeated elements, each with the map of its elements, counted from 1."""

import numpy as np
from scipy import ndimage


def scattered(count, radius, side, seed=0, gap=1.15, vary=0.15, oval=1.3):
    """Ellipses whose centres are `gap` times their radii apart, so under 1 they overlap; and each pixel's depth."""
    rng = np.random.default_rng(seed)
    placed = np.zeros((0, 3))
    labels, reach = np.zeros((side, side), int), np.full((side, side), 1.0)
    for _ in range(200 * count):
        r = radius * np.exp(rng.uniform(-vary, vary))
        y, x = rng.uniform(r * oval, side - r * oval, 2)
        if (np.hypot(placed[:, 0] - y, placed[:, 1] - x) < gap * (placed[:, 2] + r)).any():
            continue
        placed = np.vstack([placed, [y, x, r]])
        box = np.s_[
            max(int(y - 2 * r), 0) : min(int(y + 2 * r), side), max(int(x - 2 * r), 0) : min(int(x + 2 * r), side)
        ]
        rows, columns = np.ogrid[box]
        z, stretch = (columns - x + 1j * (rows - y)) * np.exp(1j * rng.uniform(0, np.pi)), rng.uniform(1, oval) ** 0.5
        out = np.hypot(z.real / stretch, z.imag * stretch) / r
        labels[box][out < reach[box]] = len(placed)
        reach[box] = np.minimum(reach[box], out)
        if len(placed) == count:
            break
    return labels, 1 - reach


def mottle(shape, size, seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), size)
    return (noise / noise.std())[..., None]


def developed(colours, noise=3, blur=0.7):
    soft = ndimage.gaussian_filter(colours.astype(np.float32), (blur, blur, 0))
    grain = np.random.default_rng(0).standard_normal((*soft.shape[:2], 1), np.float32)
    return np.clip(soft + noise * grain, 0, 255).astype(np.uint8)


def painted(labels, ground, palette, seed=0, vary=0.1):
    rng, count = np.random.default_rng(seed), labels.max() + 1
    colours = np.array(palette)[rng.integers(len(palette), size=count)] * rng.uniform(1 - vary, 1 + vary, (count, 1))
    colours[0] = ground
    return colours.astype(np.float32)[labels]


def discs(count=30, radius=9, side=256, seed=0, gap=1.15, ground=(25, 25, 25), ink=(200, 200, 200)):
    labels, _ = scattered(count, radius, side, seed, gap, oval=1)
    return developed(painted(labels, ground, [ink], seed)), labels


def fluorescent(count=70, radius=15, side=420, seed=0):
    """Mottled cells of very different brightness, many of which touch."""
    labels, _ = scattered(count, radius, side, seed, gap=0.92, vary=0.3, oval=1.7)
    colours = painted(labels, (6, 10, 14), [(30, 70, 150)], seed, vary=0.55)
    return developed(colours * (1 + 0.14 * mottle(labels.shape, 2, seed)), blur=1.2), labels


def stained(count=90, radius=8, side=320, seed=0):
    """Dark, grainy nuclei in blotchy tissue."""
    labels, _ = scattered(count, radius, side, seed, gap=0.95, vary=0.25, oval=1.8)
    colours = painted(labels, (225, 165, 200), [(105, 60, 145)], seed, vary=0.25)
    tissue = mottle(labels.shape, 5, seed) * [9, 18, 12] * (labels == 0)[..., None]
    return developed(colours + tissue + 10 * mottle(labels.shape, 1.2, seed + 1)), labels


def fruit(count=40, radius=30, side=520, seed=0, palette=((235, 140, 25), (200, 40, 35), (150, 190, 50))):
    """Shaded, shiny and touching, on a grained table."""
    labels, depth = scattered(count, radius, side, seed, gap=0.93, oval=1.15)
    shade = np.where(labels > 0, 0.55 + 0.45 * np.sqrt(1 - (1 - depth) ** 2), 1)[..., None]
    shine = 120 * np.roll(depth > 0.85, (-radius // 3, -radius // 3), (0, 1))[..., None]
    grain = 8 * mottle(labels.shape, (0.8, 25), seed) * (labels == 0)[..., None]
    return developed(painted(labels, (120, 105, 90), palette, seed) * shade + shine + grain), labels


def tiles(rows=8, columns=6, size=(34, 52), grout=3, seed=0, palette=((170, 80, 60),), ground=(205, 200, 190)):
    y, x = np.indices((rows * size[0] + grout, columns * size[1] + grout))
    labels = (y // size[0] * columns + x // size[1] + 1) * (y % size[0] >= grout) * (x % size[1] >= grout)
    return developed(painted(labels, ground, palette, seed, 0.15) + 5 * mottle(labels.shape, 1.5, seed)), labels


def hits(truth, found):
    """How many elements of one map have an IoU above 0.5 with one of the other."""
    pairs, common = np.unique(
        np.stack([truth.ravel(), found.ravel()])[:, (truth * found).ravel() > 0], axis=1, return_counts=True
    )
    areas = np.bincount(truth.ravel())[pairs[0]] + np.bincount(found.ravel())[pairs[1]]
    return int((3 * common > areas).sum())


def buttons(seed=0, plain=0):
    """Sixteen discs in a grid, each with two dark holes at some angle, but for the last few that are `plain`."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((176, 176))
    z, cell = x % 44 - 22 + 1j * (y % 44 - 22), y // 44 * 4 + x // 44
    labels, hole = (cell + 1) * (abs(z) < 16), 7 * np.exp(1j * rng.uniform(0, np.pi, 16))[cell]
    holes = (np.minimum(abs(z - hole), abs(z + hole)) < 4) & (cell < 16 - plain)
    return developed(painted(labels * ~holes, (30, 30, 30), [(200, 200, 200)], seed)), labels


def unevenly_lit(pixels, truth, dimmest=0.25, glow=60):
    """A photo whose light falls to `dimmest` towards one corner, with a haze of `glow` grey levels near another."""
    y, x = np.indices(pixels.shape[:2]) / np.reshape(pixels.shape[:2], (2, 1, 1))
    light, haze = dimmest ** ((x + y) / 2), glow * np.exp(-6 * ((x - 0.8) ** 2 + (y - 0.3) ** 2))
    return developed(pixels * light[..., None] * (1 - glow / 255) + haze[..., None], noise=1, blur=0), truth


def plants(rows=3, columns=6, spacing=70, seed=0):
    """Rows of seedlings on cloddy soil. Each has its own size, and three to seven leaves of any length and angle."""
    rng, (y, x) = np.random.default_rng(seed), np.indices((rows * spacing * 3 // 2, columns * spacing))
    labels = np.zeros(y.shape, int)
    for number, (row, column) in enumerate(np.ndindex(rows, columns), 1):
        z = x + 1j * y - spacing * (column + 0.5 + 1.5j * (row + 0.5)) - complex(*rng.normal(0, spacing / 25, 2))
        size, leaves = spacing * rng.uniform(0.25, 0.47), rng.integers(3, 8)
        for turn in (np.arange(leaves) + rng.uniform(-0.3, 0.3, leaves)) / leaves + rng.uniform():
            leaf = z * np.exp(2j * np.pi * turn) / (size * rng.uniform(0.6, 1))
            blade = np.hypot((leaf.real - 0.62) / 0.38, leaf.imag / 0.17) < 1
            labels[blade | ((abs(leaf.real - 0.2) < 0.25) & (abs(leaf.imag) < 0.07))] = number
    shade = 1 + 0.12 * mottle(labels.shape, 1.5, seed) + 0.12 * mottle(labels.shape, 6, seed + 1)
    return developed(painted(labels, (115, 92, 72), [(75, 135, 55)], seed, 0.2) * shade), labels
