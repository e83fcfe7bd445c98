"""Naming and writing a picture that stands alone. Its EXIF holds a hash of its pixels, by which it is known again."""

import hashlib
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

from PIL import Image

from partgraph.files import replacing
from partgraph.formats import PICTURE_KINDS, require_picture_name
from partgraph.formats.ownership import require_replaceable

SOFTWARE = 0x0131  # the EXIF tag


def save_picture(path: Path, picture: Image.Image) -> None:
    """Write a picture, unless that would replace someone else's file."""
    kind, exif = PICTURE_KINDS[require_picture_name(path).suffix.lower()], Image.Exif()
    with Image.open(BytesIO(_encoded(picture, kind))) as decoded:
        exif[SOFTWARE] = seal = _seal(decoded)
    require_replaceable(path, partial(_is_ours, wanted=seal))
    with replacing(path) as scratch:
        scratch.write_bytes(_encoded(picture, kind, exif=exif))


def require_same_or_absent(path: Path, picture: Image.Image) -> None:
    """Return only if `path` is free, or holds this very picture."""
    require_replaceable(path, lambda file: _seals(file) == (_seal(picture), None))


def _is_ours(path: Path, wanted: str) -> bool:
    """Nothing is lost with an empty file, or with a bare one of the same pixels, as earlier versions wrote."""
    if not path.stat().st_size:
        return True
    return (seals := _seals(path)) is not None and seals[0] == (seals[1] or wanted)


def _seals(path: Path) -> tuple[str, str | None] | None:
    """The seal that a picture's pixels have, and the one that its file states."""
    try:
        with Image.open(path, formats=list(PICTURE_KINDS.values())) as image:
            return _seal(image), image.getexif().get(SOFTWARE)
    except OSError, ValueError, SyntaxError, Image.DecompressionBombError:
        return None


def _seal(picture: Image.Image) -> str:
    return f"partgraph {hashlib.sha256(picture.tobytes()).hexdigest()}"


def _encoded(picture: Image.Image, kind: str, **options: Any) -> bytes:
    file = BytesIO()
    picture.save(file, kind, compress_level=1, **options)  # The default level is far slower, and gains little.
    return file.getvalue()
