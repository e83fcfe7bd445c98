"""Finding photos in folders, and decoding them."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from partgraph.errors import PartgraphError, UnreadablePhotoError
from partgraph.scene import Photo

SUFFIXES = {
    ".jpg",
    ".jpeg",
    ".jpe",
    ".jfif",
    ".png",
    ".tif",
    ".tiff",
    ".webp",
    ".bmp",
    ".gif",
    ".avif",
    ".heic",
    ".heif",
}
MOST_PIXELS = 80_000_000  # in a file; more would not decode within the memory that the manual promises
KEPT_PIXELS = 750_000  # Larger photos are reduced to about this many, at which their outlines are settled.


@dataclass(frozen=True)
class PhotoFile:
    path: Path
    name: str  # the path below the folder that was given; no two files of a run share one

    def key(self) -> str:
        """What identifies the photo in a store: a hash of the file's content."""
        try:
            with self.path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()[:32]
        except OSError as error:
            raise UnreadablePhotoError(f"{self.path} cannot be read ({error.strerror}).") from error

    def read(self) -> Photo:
        key = self.key()
        try:
            with Image.open(self.path) as image:
                if image.width * image.height > MOST_PIXELS:
                    raise Image.DecompressionBombError
                size, pixels = _decode(image)
        except Image.DecompressionBombError as error:
            raise UnreadablePhotoError(f"{self.path} has over {MOST_PIXELS // 10**6} megapixels; reduce it.") from error
        except UnidentifiedImageError as error:
            raise UnreadablePhotoError(
                f"{self.path} is not a photo in a known format; save it as JPEG or PNG."
            ) from error
        except (OSError, ValueError, SyntaxError, RuntimeError) as error:
            raise UnreadablePhotoError(f"{self.path} is damaged ({error}); copy it again from its source.") from error
        return Photo(key, self.name, size, np.asarray(pixels))


def find_photos(paths: Iterable[Path], leave_out: Path | None = None) -> list[PhotoFile]:
    """The given files and the photos below the given folders, in a fixed order.

    `leave_out` is a folder that will be written to.
    """
    paths = list(paths)
    found: dict[Path, PhotoFile] = {}
    for path in paths:
        if not path.exists():
            raise PartgraphError(f"{path} does not exist; check the path.")
        for file in _walk(path, {leave_out.resolve()} if leave_out else set()) if path.is_dir() else [path]:
            name = file.relative_to(path).as_posix() if path.is_dir() else file.name
            found.setdefault(file.resolve(), PhotoFile(file, name))
    if not found:
        raise PartgraphError(f"No photos in {', '.join(map(str, paths))}; give a folder of JPEG, PNG or like files.")
    if leave_out and any(path.is_relative_to(leave_out.resolve()) for path in found):
        raise PartgraphError(f"The photos in {leave_out} would be written over; give another --out.")
    files = list(found.values())
    if max(Counter(file.name for file in files).values()) > 1:
        full = [Path(os.path.abspath(file.path)) for file in files]  # noqa: PTH100 - links keep their own names
        files = [PhotoFile(path, path.relative_to(os.path.commonpath(full)).as_posix()) for path in full]
    # A name that is not valid UTF-8 could be neither stored nor written to JSON.
    return [PhotoFile(file.path, os.fsencode(file.name).decode(errors="backslashreplace")) for file in files]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    seen.add(folder.resolve())
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            if path.suffix.lower() in SUFFIXES:
                yield path
        elif path.resolve() not in seen:
            yield from _walk(path, seen)


def _decode(image: Image.Image) -> tuple[tuple[int, int], Image.Image]:
    """The upright full size, and the upright pixels at no more than KEPT_PIXELS."""
    size = image.size
    # Pillow turns a TIFF as it loads it, and reports the turned size from the start.
    if image.format != "TIFF" and image.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8):
        size = size[::-1]
    scale = min(1, (KEPT_PIXELS / (size[0] * size[1])) ** 0.5)
    image.draft("RGB", (max(1, int(image.width * scale * 0.85)), max(1, int(image.height * scale * 0.85))))
    ImageOps.exif_transpose(image, in_place=True)
    image = _to_rgb(image)
    image.thumbnail((max(1, round(size[0] * scale)), max(1, round(size[1] * scale))))
    return size, image


def _to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith(("I", "F")):  # Deep data seldom fills its range, and Pillow would clip it at 255.
        values = np.nan_to_num(np.asarray(image, np.float32))
        low = min(values.min(), 0)
        image = Image.fromarray(((values - low) * (255 / (values.max() - low or 1))).round().astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")
