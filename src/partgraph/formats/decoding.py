"""From an image as Pillow opens it to upright 8-bit RGB."""

from collections.abc import Callable
from contextlib import AbstractContextManager, closing, nullcontext
from io import BytesIO
from itertools import chain, pairwise
from threading import RLock

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageOps
from PIL.PngImagePlugin import PngImageFile

from partgraph.data.scene import Array

MOST_PIXELS = 80_000_000  # in a file; more would not decode within the memory that the manual promises
LARGE_PIXELS = 16_000_000  # Threads take turns at photos with more, so that their memory does not add up.
DRAFT = 0.85  # of the wanted width, which a JPEG may fall to if it then decodes at a smaller scale
# For each layout of a PNG's 16-bit colour, of which Pillow keeps the high bytes, the layout that gives the low ones.
LOW_BYTES = {"RGB;16B": "RGB;16L", "RGBA;16B": "RGBA;16L", "LA;16B": "RGBA"}

_large: AbstractContextManager[object] = RLock()


def take_turns_by(lock: AbstractContextManager[object]) -> None:
    """Share the turns at large photos with other processes."""
    global _large
    _large = lock


def room_for(size: tuple[int, int]) -> AbstractContextManager[object]:
    """A context for work that holds arrays of this size."""
    return _large if size[0] * size[1] > LARGE_PIXELS else nullcontext()


def require_bounded(size: tuple[int, int]) -> None:
    """Refuse an image with more than MOST_PIXELS."""
    if size[0] * size[1] > MOST_PIXELS:
        raise Image.DecompressionBombError


def orientation(image: Image.Image) -> int:
    """The EXIF orientation, which is 1 for an upright image."""
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def decode(opener: Callable[[], Image.Image], most: int) -> tuple[tuple[int, int], Image.Image]:
    """The upright full size, and the upright pixels, of which there are no more than `most`."""
    with closing(opener()) as image:
        require_bounded(size := image.size)
        scale = min(1, (most / (size[0] * size[1])) ** 0.5)
        wanted = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        if scale < 1:
            image.draft("RGB", (max(1, int(size[0] * scale * DRAFT)), max(1, int(size[1] * scale * DRAFT))))
        with room_for(image.size):
            layout = str(image.tile[0].args) if isinstance(image, PngImageFile) and image.tile else ""
            profile = image.info.get("icc_profile")
            image.load()
            turn, step = orientation(image), max(1, int(0.5 / scale))
            if image.mode.startswith(("I", "F")):
                pixels = Image.fromarray(eight_bit(_sampled(image, step)))
            elif layout in LOW_BYTES:
                pixels = Image.fromarray(eight_bit(_deep_colour(image, opener, layout, step)))
            else:
                pixels = image
            pixels = _reduced(pixels, wanted, profile)
    pixels.getexif()[ExifTags.Base.Orientation] = turn
    ImageOps.exif_transpose(pixels, in_place=True)
    return size[::-1] if turn in (5, 6, 7, 8) else size, pixels


def eight_bit(values: Array) -> Array:
    """Deep data seldom fills its type, so its range is taken as the least power of four that holds it.

    That is 10, 12, 14 or 16 bits, or 1 for fractions. Lone hot pixels do not count.
    """
    if values.ndim == 3 and values.shape[2] == 4:
        return np.dstack([eight_bit(values[..., :-1]), eight_bit(values[..., -1])])
    values = np.nan_to_num(values, posinf=0, neginf=0) if values.dtype.kind == "f" else values
    low = min(float(values.min()), 0)
    peak = (
        float(max((np.minimum(*rows).max() for rows in pairwise(values)), default=low)) - low
        or float(values.max()) - low
        or 1
    )
    scale, scaled = 256 / 4 ** np.ceil(np.log2(peak) / 2), np.empty(values.shape, np.uint8)
    for row, source in zip(scaled, values, strict=True):  # All at once would take gigabytes as floats.
        row[:] = ((source - np.float64(low)) * scale).clip(0, 255)
    return scaled


def _sampled(image: Image.Image, step: int) -> Array:
    """Every `step`-th pixel, taken row by row so that the image is not copied whole."""
    rows = (np.asarray(image.crop((0, y, image.width, y + 1)))[0, ::step] for y in range(0, image.height, step))
    first = next(rows)
    return np.fromiter(chain([first], rows), np.dtype((first.dtype, first.shape)), -(-image.height // step))


def _deep_colour(image: Image.Image, opener: Callable[[], Image.Image], layout: str, step: int) -> Array:
    """All 16 bits of every `step`-th pixel, for which the file is read again. `image` is closed to make room."""
    high = _sampled(image, step)
    image.close()
    with closing(opener()) as again:
        again.tile = [tile._replace(args=LOW_BYTES[layout]) for tile in again.tile]  # type: ignore[attr-defined]
        low = _sampled(again, step)
    values = np.left_shift(high, 8, dtype=np.uint16)
    values |= low[..., [1, 1, 1, 3]] if layout.startswith("LA") else low
    return values


def _reduced(image: Image.Image, size: tuple[int, int], profile: bytes | None) -> Image.Image:
    """A new RGB image without metadata. What is transparent becomes white."""
    if image.has_transparency_data:
        clear, image = image if image.mode == "RGBA" else image.convert("RGBA"), Image.new("RGB", image.size, "white")
        image.paste(clear, mask=clear)
    elif image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("RGB")
    image = image.resize(size, reducing_gap=2) if image.width > size[0] or image.height > size[1] else image
    if image.mode == "CMYK" and profile:  # Inks have no colour without it.
        image = ImageCms.profileToProfile(image, BytesIO(profile), ImageCms.createProfile("sRGB"), outputMode="RGB")  # type: ignore[assignment]
    image = image.convert("RGB")
    image.info = {}
    return image
