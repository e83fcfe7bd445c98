"""The demo's photos: pieces of pictures that scikit-image ships."""

from pathlib import Path

from PIL import Image
from skimage import data

from partgraph.files import replacing
from partgraph.formats.picture_file import require_same_or_absent

MIDDLE = 153  # the row of pixels between the upper twelve coins and the lower twelve
COLUMNS = (0, 73, 128, 183, 243, 303, 384)  # the gaps between the upper coins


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
    for path, pixels in photos.items():
        require_same_or_absent(path, Image.fromarray(pixels))
    for path, pixels in photos.items():
        if not path.exists():
            with replacing(path) as scratch:
                Image.fromarray(pixels).save(scratch)
    return learn, new
