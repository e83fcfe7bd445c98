"""The demo's photos: pieces of pictures that scikit-image ships."""

from pathlib import Path

from PIL import Image
from skimage import data

# The gaps between the six columns and the four rows of coins.
COLUMNS, ROWS = (0, 73, 128, 184, 243, 303, 384), (10, 88, 160, 230, 303)


def write_demo_photos(folder: Path) -> tuple[Path, Path]:
    """Write photos to learn from and photos to detect in, which share no pixel, and return their folders.

    The coins are from Pompeii, photographed for the Brooklyn Museum; the cat and the textures are CC0.
    """
    learn, new, coins = folder / "learn", folder / "new", data.coins()
    photos = {learn / "grass.png": data.grass(), new / "cat.png": data.chelsea(), new / "gravel.png": data.gravel()}
    for row in range(3):
        for column, place in ((0, learn), (1, learn), (2, learn), (4, new)):
            if place == learn or row != 1:
                crop = coins[ROWS[row] : ROWS[row + 2], COLUMNS[column] : COLUMNS[column + 2]]
                photos[place / f"coins-{row}{column}.png"] = crop
    for path, pixels in photos.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
    return learn, new
