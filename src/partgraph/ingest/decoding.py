"""From an image as Pillow opens it to upright 8-bit RGB."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from io import BytesIO
from threading import RLock

import numpy as np
from PIL import ExifTags, Image, ImageCms, ImageFile, ImageOps
from pillow_heif import register_heif_opener

from partgraph.scene import Array

MOST_PIXELS = 80_000_000  # in a file; more would not decode within the memory that the manual promises
LARGE_PIXELS = 16_000_000  # Threads take turns at photos with more, so that their memory does not add up.
DRAFT = 0.85  # of the wanted width, which a JPEG may fall to if it then decodes at a smaller scale
# For each layout of 16-bit colour, of which Pillow keeps the high bytes, the layout that gives the low ones.
LOW_BYTES = {f"{mode};16{a}": f"{mode};16{b}" for mode in ("RGB", "RGBA", "RGBX") for a, b in ("BL", "LB", "NB")}
LOW_BYTES["LA;16B"] = "RGBA"

register_heif_opener()
_large = RLock()


def room_for(size: tuple[int, int]) -> AbstractContextManager[object]:
    """A context for work that holds arrays of this size."""
    return _large if size[0] * size[1] > LARGE_PIXELS else nullcontext()


def require_bounded(size: tuple[int, int]) -> None:
    if size[0] * size[1] > MOST_PIXELS:
        raise Image.DecompressionBombError


def orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def decode(opener: Callable[[], Image.Image], most: int) -> tuple[tuple[int, int], Image.Image]:
    """The upright full size, and the upright pixels, of which there are no more than `most`."""
    with opener() as image:
        require_bounded(size := image.size)
        scale = min(1, (most / (size[0] * size[1])) ** 0.5)
        wanted = max(1, round(size[0] * scale)), max(1, round(size[1] * scale))
        if scale < 1:
            image.draft("RGB", (max(1, int(size[0] * scale * DRAFT)), max(1, int(size[1] * scale * DRAFT))))
        with room_for(image.size):
            layout, profile = _layout(image), image.info.get("icc_profile")
            image.load()  # Pillow turns a TIFF as it loads it, and reports the turned size from the start.
            turn, step = orientation(image), max(1, int(0.5 / scale))
            if image.mode.startswith(("I", "F")):
                pixels = Image.fromarray(eight_bit(np.asarray(image)[::step, ::step]))
            elif layout in LOW_BYTES and (high := np.asarray(image)[::step, ::step].copy())[..., :3].max() < 255:
                image.close()
                pixels = Image.fromarray(eight_bit(high.astype(np.uint16) << 8 | _low_bytes(opener, layout, step)))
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
    if values.ndim == 3 and values.shape[2] in (2, 4):
        return np.dstack([eight_bit(values[..., :-1]), eight_bit(values[..., -1])])
    values = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    values -= min(values.min(), 0)
    peak = np.minimum(values[1:], values[:-1]).max(initial=0) or values.max() or 1
    values *= 256 / 4 ** np.ceil(np.log2(float(peak)) / 2)
    return values.clip(0, 255, out=values).astype(np.uint8)


def _layout(image: Image.Image) -> str:
    """Pillow's raw mode of a PNG or a TIFF."""
    if not isinstance(image, ImageFile.ImageFile) or image.format not in ("PNG", "TIFF") or not image.tile:
        return ""
    arguments = image.tile[0].args
    return str(arguments[0] if isinstance(arguments, tuple) else arguments)


def _low_bytes(opener: Callable[[], Image.Image], layout: str, step: int) -> Array:
    with opener() as image:
        assert isinstance(image, ImageFile.ImageFile)
        mode = LOW_BYTES[layout]
        image.tile = [t._replace(args=(mode, *t.args[1:]) if isinstance(t.args, tuple) else mode) for t in image.tile]
        low = np.asarray(image)[::step, ::step]
    return low[..., [1, 1, 1, 3]] if layout.startswith("LA") else low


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
