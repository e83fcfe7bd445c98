"""Finding photos in folders or in memory, and reading them."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from io import BufferedReader, BytesIO
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image, ImageCms, UnidentifiedImageError
from pillow_heif import HeifImageFile, is_supported

from partgraph.data.scene import Photo
from partgraph.data.text import escaped
from partgraph.errors import PartgraphError, UnreadablePhotoError
from partgraph.files import is_output, walk
from partgraph.formats import tiff
from partgraph.formats.decoding import MOST_PIXELS, decode, eight_bit, orientation, require_bounded
from partgraph.formats.metadata import bare_jpeg, bare_png

SUFFIXES = {f".{name}" for name in "jpg jpeg jpe jfif png tif tiff webp bmp gif avif heic heif hif".split()}  # noqa: SIM905
KEPT_PIXELS = 750_000  # Larger photos are reduced to about this many, at which their outlines are settled.
KEY_LENGTH = 32  # hexadecimal digits
PORTABLE = {".jpg": ("JPEG", "MPO"), ".jpeg": ("JPEG", "MPO"), ".png": ("PNG",)}  # what every tool reads
LOSSY = ("JPEG", "MPO", "HEIF", "AVIF")
DRAWINGS = ("overlays", "masks")  # folders of partgraph's own that never hold photos


@dataclass(frozen=True)
class PhotoFile:
    path: Path  # For a TIFF's later page it is that of no file, as in scan#2.tif.
    name: str  # the path below the folder that was given; no two files of a run share one
    image: Image.Image | None = field(default=None, compare=False)  # of a photo that is in memory, and not at `path`
    content: bytes | Exception | None = field(default=None, compare=False, repr=False)  # what reading `path` gave
    place: int = 0  # among the images of a TIFF
    holder: Path | None = None  # the file, of a page after the first
    carried_key: str = field(default="", compare=False)  # of a page that travels as an `image`

    @classmethod
    def in_memory(cls, picture: Any) -> Self:
        """The photo in a Pillow image or an array, named after the image's file or else after its key."""
        name = Path(getattr(picture, "filename", "")).name
        with _reading(name or "An image"):
            image = picture if isinstance(picture, Image.Image) else _from_array(np.asarray(picture))
            require_bounded(image.size)
            if not min(image.size):
                raise ValueError("it has no pixels")
            image.load()
        name = name or f"image-{cls(Path(), '', image).key()[:8]}.png"
        return cls(Path(name), name, image)

    def carried(self) -> PhotoFile:
        """The same photo, for a machine that does not see `path`. A later page goes without the rest of its file."""
        try:
            if self.holder and not self.image:
                with _reading(self.path), self._open() as page:
                    return replace(self, image=page.copy(), carried_key=self.key())
            return self if self.image else replace(self, content=self.path.read_bytes())
        except (OSError, UnreadablePhotoError) as error:
            return replace(self, content=error)

    def key(self) -> str:
        """What identifies the photo in a store: a hash of the file's content, or of a later page's."""
        if self.carried_key:
            return self.carried_key
        if image := self.image:
            # The orientation is read from a copy, as in decoding and in another process.
            facts = image.mode, image.size, orientation(image.crop((0, 0, 1, 1))), image.getpalette()
            return hashlib.sha256(repr(facts).encode() + image.tobytes()).hexdigest()[:KEY_LENGTH]
        try:
            with self._stream() as file:
                if self.holder:
                    with _reading(self.path):
                        return tiff.page_digest(file, self.place)[:KEY_LENGTH]
                return hashlib.file_digest(file, "sha256").hexdigest()[:KEY_LENGTH]
        except OSError as error:
            raise UnreadablePhotoError(f"{self.path} cannot be read ({error.strerror}).") from error

    def read(self, most: int = KEPT_PIXELS) -> Photo:
        """The upright photo, reduced to about `most` pixels if it has more."""
        key = self.key()
        size, pixels = self._decoded(most)
        return Photo(key, self.name, size, np.asarray(pixels))

    def in_full(self, photo: Photo) -> Photo:
        """What `read` gave, or the file read again if that was reduced."""
        return photo if photo.pixels.shape[1::-1] == photo.size else self.read(MOST_PIXELS)

    def portable(self) -> tuple[str, bytes]:
        """The suffix and content of a file without metadata, in which every tool sees the same upright photo."""
        suffix, lossy = self.path.suffix.lower(), False
        if not self.image and suffix not in tiff.SUFFIXES:
            with _reading(self.path), self._open() as image:
                lossy, depth = image.format in LOSSY, str([tile.args for tile in getattr(image, "tile", [])])
                plain = image.mode in ("RGB", "L") and "16" not in depth and orientation(image) == 1
                if plain and image.format in PORTABLE.get(suffix, ()):
                    with self._stream() as original:
                        return suffix, (bare_jpeg if lossy else bare_png)(original.read())
        file = BytesIO()
        self._decoded(MOST_PIXELS)[1].save(file, "JPEG" if lossy else "PNG", quality=95, compress_level=3)
        return ".jpg" if lossy else ".png", file.getvalue()

    def _decoded(self, most: int) -> tuple[tuple[int, int], Image.Image]:
        with _reading(self.path):
            return decode(self.image.copy if self.image else self._open, most)

    def _open(self) -> Image.Image:
        with self._stream() as file:
            if tiff.is_tiff(file):
                return tiff.read_page(file, self.place)
        try:
            return Image.open(self._source())
        except UnidentifiedImageError:  # Registering HEIF with Pillow would change it for the caller's program too.
            with self._stream() as file:
                if not is_supported(file.read(32)):
                    raise
            return HeifImageFile(self._source())

    def _source(self) -> Path | BufferedReader | BytesIO:
        return self.path if self.content is None else self._stream()

    def _stream(self) -> BufferedReader | BytesIO:
        if isinstance(self.content, Exception):
            raise self.content
        return (self.holder or self.path).open("rb") if self.content is None else BytesIO(self.content)


type Given = Path | PhotoFile  # a file or a folder, or a photo that is in memory


def _from_array(array: Any) -> Image.Image:
    if array.dtype.kind not in "buif" or array.ndim < 2 or array.shape[2:] not in ((), (1,), (3,), (4,)):
        raise UnreadablePhotoError(
            f"An array of {array.dtype} with shape {array.shape} is not a photo; "
            "give numbers as (height, width), with 3 or 4 channels last for RGB or RGBA."
        )
    array = array[..., 0] if array.shape[2:] == (1,) else array
    return Image.fromarray(array if array.dtype == np.uint8 else eight_bit(array))


@contextmanager
def _reading(path: Path | str) -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise UnreadablePhotoError(f"{path} has over {MOST_PIXELS // 10**6} megapixels; reduce it.") from error
    except UnidentifiedImageError as error:
        raise UnreadablePhotoError(f"{path} is not a photo in a known format; save it as JPEG or PNG.") from error
    except (OSError, EOFError, ValueError, SyntaxError, RuntimeError, ImageCms.PyCMSError) as error:
        cause = " ".join(str(error).split())
        raise UnreadablePhotoError(f"{path} is damaged ({cause}); copy it again from its source.") from error


def find_photos(paths: Iterable[Given], leave_out: Path | None = None) -> list[PhotoFile]:
    """The given photos and those below the given folders, in a fixed order.

    `leave_out` is a folder that will be written to.
    """
    paths, written = list(paths), leave_out and leave_out.resolve()
    found: dict[Path | int, PhotoFile] = {}
    for number, path in enumerate(paths):
        if isinstance(path, PhotoFile):
            found[number] = path
        elif path.is_dir():
            for file in _below(path, written):
                found.setdefault(file.resolve(), PhotoFile(file, file.relative_to(path).as_posix()))
        elif path.exists():
            found.setdefault(path.resolve(), PhotoFile(path, path.name))
        else:
            raise PartgraphError(f"{path} does not exist; check the path.")
    if not found:
        raise PartgraphError(f"No photos in {', '.join(map(str, paths))}; give a folder of JPEG, PNG or like files.")
    if written and any(isinstance(path, Path) and path.is_relative_to(written) for path in found):
        raise PartgraphError(f"The photos in {leave_out} would be written over; give another --out.")
    return numbered([page for file in _named_apart(list(found.values())) for page in _pages(file)])


def _pages(file: PhotoFile) -> list[PhotoFile]:
    if file.image or file.holder or file.path.suffix.lower() not in tiff.SUFFIXES:
        return [file]
    (_, first), *later = tiff.pages(file.path).items()
    folder = file.name.removesuffix(file.path.name)
    return [replace(file, place=first)] + [
        PhotoFile(path, folder + path.name, place=place, holder=file.path) for path, place in later
    ]


def _below(folder: Path, written: Path | None) -> list[Path]:
    """The copies in a data set that partgraph wrote count only where there is nothing else."""
    files = walk(folder, lambda inner: inner.resolve() == written or (inner.name in DRAWINGS and is_output(inner)))
    photos = [file for file in files if file.suffix.lower() in SUFFIXES]
    copies = {
        inner
        for inner in {p for file in photos for p in file.relative_to(folder).parents[:-1]}
        if is_output(folder / inner)
    }
    return [file for file in photos if copies.isdisjoint(file.relative_to(folder).parents)] or photos


def _named_apart(files: list[PhotoFile]) -> list[PhotoFile]:
    """Where names collide, files are named from the folder that holds them all."""
    full = {file: Path(os.path.abspath(file.path)) for file in files if not file.image}  # noqa: PTH100 - links keep their own names
    if len({file.name for file in full}) < len(full) and len({path.drive for path in full.values()}) == 1:
        root = os.path.commonpath(list(full.values()))
        files = [
            file if file.image else replace(file, path=full[file], name=full[file].relative_to(root).as_posix())
            for file in files
        ]
    return files


def numbered(files: list[PhotoFile]) -> list[PhotoFile]:
    """Names that still collide get a number."""
    named, seen = [], Counter[str]()
    for file in files:
        name = escaped(file.name)
        seen[name] += 1
        named.append(replace(file, name=name if seen[name] == 1 else f"({seen[name]})/{name}"))
    return named
