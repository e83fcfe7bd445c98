"""The pages of a TIFF file. tifffile finds them and reads the deep ones, and Pillow reads those of up to 8 bits."""

import hashlib
import os
import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageOps
from tifffile import EXTRASAMPLE, PHOTOMETRIC, SAMPLEFORMAT, TiffFile

from partgraph.data.scene import Array
from partgraph.formats.decoding import eight_bit, require_bounded, room_for

SUFFIXES = (".tif", ".tiff")
SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
PAGE = re.compile(r"(.+)#([2-9]|[1-9]\d+)", re.DOTALL)  # the stem of a page after the first
GREY = (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.MINISWHITE)
# With its data, these decide a page's pixels: size, depth, compression, colour model, orientation, layout and palette.
DECISIVE_TAGS = (256, 257, 258, 259, 262, 266, 274, 277, 278, 284, 317, 320, 322, 323, 338, 339, 347)


def pages(path: Path) -> dict[Path, int]:
    """For each page of a file, the path that stands for it, as in scan#2.tif, and its place among the file's images.

    Any other file has one page. So has an unreadable one, and reading that page gives the cause.
    """
    try:
        with path.open("rb") as file:
            places = _places(file) if is_tiff(file) else [0]
    except OSError, ValueError:
        places = [0]
    return {path.with_stem(f"{path.stem}#{n}") if n > 1 else path: place for n, place in enumerate(places, 1)}


def open_stored(path: Path) -> Image.Image:
    """The picture or the page that a path stands for, with its values as they are stored."""
    if path.suffix.lower() not in SUFFIXES:
        return Image.open(path)
    later = not path.exists() and PAGE.fullmatch(path.stem)
    holder = path.with_stem(later[1]) if later else path
    place, image = _known_pages(holder, holder.stat())[path], Image.open(holder)
    try:
        image.seek(place)
    except EOFError as error:
        image.close()
        raise ValueError("the page is cut off") from error
    return image


@lru_cache(maxsize=1)
def _known_pages(path: Path, _: os.stat_result) -> dict[Path, int]:
    """A stack's pages are read in turn, and finding them anew for each would take quadratic time."""
    return pages(path)


def is_tiff(file: IO[bytes]) -> bool:
    """Whether an open file begins as a TIFF does. It is left at its start."""
    start = file.read(4)
    file.seek(0)
    return start in SIGNATURES


def page_digest(file: IO[bytes], place: int) -> str:
    """The SHA-256 of one page, which other pages do not change."""
    with _opened(file) as tiff:
        page = tiff.pages[place]
        facts = [np.ravel(page.tags.valueof(tag, ())).tolist() for tag in DECISIVE_TAGS]
        digest = hashlib.sha256(repr((tiff.byteorder, facts)).encode())
        for offset, count in zip(page.dataoffsets, page.databytecounts, strict=False):
            file.seek(offset)
            digest.update(file.read(min(count, tiff.filehandle.size)))
    return digest.hexdigest()


def read_page(file: IO[bytes], place: int) -> Image.Image:
    """A page, upright and with at most 8 bits a sample."""
    with _opened(file) as tiff:
        page = tiff.pages[place]
        require_bounded(size := (page.imagewidth, page.imagelength))
        with room_for(size):
            if np.max(page.bitspersample) <= 8 and page.sampleformat == SAMPLEFORMAT.UINT:
                image: Image.Image = Image.open(file, formats=["TIFF"])
                image.seek(place)
                image.load()  # which turns it
                return image
            image = _deep(page)
            image.info["icc_profile"] = page.iccprofile
            image.getexif()[ExifTags.Base.Orientation] = int(page.tags.valueof("Orientation", 1))
            ImageOps.exif_transpose(image, in_place=True)
            return image


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Any]:
    try:
        with TiffFile(file, is_lsm=False, is_scanimage=False) as tiff:  # Those kinds would give pages without tags.
            yield tiff
    except (LookupError, TypeError, ArithmeticError, struct.error) as error:  # as a damaged table of tags gives
        raise ValueError("a page is cut off, or its tags make no sense") from error


def _places(file: IO[bytes]) -> list[int]:
    """A page that is cut off has a place too, so that it is named when it is read."""
    places, last = [], None
    with _opened(file) as tiff:
        for place in range(count := len(tiff.pages)):
            try:
                page = tiff.pages[place]
            except ValueError, LookupError, TypeError, struct.error:
                places.append(place)
                continue
            if not (page.is_reduced or page.is_mask or (last and _is_level(page, last))):
                places.append(place)
                last = page
        file.seek(tiff.pages.next_page_offset)
        following = int.from_bytes(file.read(tiff.tiff.offsetsize), "little" if tiff.byteorder == "<" else "big")
        return (places or [0]) + [count] * (count > 0 and following + 2 > tiff.filehandle.size)


def _is_level(page: Any, full: Any) -> bool:
    """Many pyramids do not mark their levels, which follow a tiled page and have its shape at half its size or less."""
    scale = page.imagewidth / full.imagewidth
    alike = abs(page.imagelength - scale * full.imagelength) <= 1 + full.imagelength / full.imagewidth
    return full.is_tiled and alike and 2 * page.imagewidth <= full.imagewidth + 1


def _deep(page: Any) -> Image.Image:
    planes, depth, height, width, samples = page.shaped
    kind, extras = page.photometric, page.extrasamples
    alpha = bool(extras) and extras[-1] != EXTRASAMPLE.UNSPECIFIED
    channels = planes * samples - alpha
    colours = channels if kind in GREY else {PHOTOMETRIC.RGB: 3, PHOTOMETRIC.SEPARATED: 4}.get(kind, 0)
    if depth > 1 or channels < colours or colours not in ((1, 3) if kind in GREY else (3, 4)):
        raise Image.UnidentifiedImageError
    values = np.moveaxis(page.asarray(squeeze=False, maxworkers=1)[:, 0], 0, -1).reshape(height, width, -1)
    if kind == PHOTOMETRIC.SEPARATED:  # Inks fill their type, however pale the page is.
        inks = values[..., :4] * 255 if values.dtype.kind == "f" else values[..., :4] >> (page.bitspersample - 8)
        return Image.frombytes("CMYK", (width, height), inks.astype(np.uint8).tobytes())
    pixels: Array = eight_bit(values[..., 0] if colours == 1 else values[..., :3])
    image = Image.fromarray(~pixels if kind == PHOTOMETRIC.MINISWHITE else pixels)
    if not alpha:
        return image
    bands = [*image.convert("RGB").split(), Image.fromarray(eight_bit(values[..., -1]))]
    return Image.merge("RGBa" if extras[-1] == EXTRASAMPLE.ASSOCALPHA else "RGBA", bands).convert("RGBA")
