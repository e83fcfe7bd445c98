"""The demo's photos: pieces of pictures that scikit-image ships, and collages of them."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage
from skimage import data

from partgraph.data.scene import Array
from partgraph.files import replacing
from partgraph.formats.picture_file import require_same_or_absent

MIDDLE = 153  # the row of pixels between the upper twelve coins and the lower twelve
COLUMNS = (0, 73, 128, 183, 243, 303, 384)  # the gaps between the upper coins
UPPER = ((54, 44, 22), (56, 100, 18), (51, 155, 22), (51, 215, 22), (52, 276, 19), (44, 335, 28))  # y, x and radius
LOWER = ((197, 43, 18), (195, 102, 20), (198, 154, 18), (193, 212, 22), (194, 274, 21), (186, 347, 30))
CELL = (170, 150)  # pixels of a collage, in which one object lies


def write_demo_photos(folder: Path) -> tuple[Path, Path]:
    """Write photos to learn from and photos to detect in, which share no pixel, and return their folders.

    The coins are from Pompeii, photographed for the Brooklyn Museum; the cat and the textures are CC0.
    """
    learn, new, coins = folder / "learn", folder / "new", data.coins()
    photos = {learn / "grass.png": data.grass(), new / "cat.png": data.chelsea(), new / "gravel.png": data.gravel()}
    photos[new / "coins.png"] = coins[MIDDLE:]
    for width in (2, 3):
        for left in range(len(COLUMNS) - width):
            photos[learn / f"coins-{width}-{left}.png"] = coins[:MIDDLE, COLUMNS[left] : COLUMNS[left + width]]
    _write(photos)
    return learn, new


def write_collages(folder: Path) -> tuple[Path, Path]:
    """Write collages of toy horses and coins to learn from, and one with other coins, and return their folders."""
    learn, new = folder / "learn", folder / "new"
    photos = {learn / f"collage-{seed}.png": _collage(seed, UPPER, (2, 2)) for seed in range(4)}
    _write(photos | {new / "collage.png": _collage(4, LOWER, (4, 2))})
    return learn, new


def _collage(seed: int, coins: tuple[tuple[int, int, int], ...], grid: tuple[int, int]) -> Array:
    """As many horses as coins, on a mottled cloth. The horse's silhouette is CC0."""
    rng, size = np.random.default_rng(seed), np.multiply(grid, CELL).tolist()
    photo = _mottled(rng, size[::-1], rng.uniform(190, 225, 3), 12)
    for number, cell in enumerate(rng.permutation(np.indices(grid).reshape(2, -1).T)):
        if number % 2:
            y, x, radius = coins[(seed + number) % len(coins)]
            picture, width = Image.fromarray(data.coins()[y - radius : y + radius, x - radius : x + radius]), 80
            inside = np.hypot(*np.indices(picture.size) + 0.5 - radius) < radius
        else:
            inside, width = ~data.horse(), 145
            picture = _mottled(rng, inside.shape, rng.uniform(0.6, 1.3) * np.array([120, 75, 45]), 90)
        picture.putalpha(Image.fromarray(inside).convert("L"))
        picture = picture.resize((width, width * picture.height // picture.width))
        photo.paste(picture, tuple(cell * CELL + rng.integers(np.subtract(CELL, picture.size))), picture)
    return np.asarray(photo)


def _mottled(rng: np.random.Generator, shape: Sequence[int], colour: Array, strength: float) -> Image.Image:
    shade = ndimage.gaussian_filter(rng.normal(0, strength, shape), 4)
    return Image.fromarray((shade[..., None] + colour).clip(0, 255).astype(np.uint8))


def _write(photos: dict[Path, Array]) -> None:
    for path, pixels in photos.items():
        require_same_or_absent(path, Image.fromarray(pixels))
    for path, pixels in photos.items():
        if not path.exists():
            with replacing(path) as scratch:
                Image.fromarray(pixels).save(scratch)
