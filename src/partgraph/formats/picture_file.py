"""Naming and writing a picture."""

from pathlib import Path
from typing import TYPE_CHECKING

from partgraph.errors import PartgraphError
from partgraph.files import replacing

if TYPE_CHECKING:
    from PIL import Image


def require_picture_name(path: Path) -> Path:
    if path.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise PartgraphError(f"{path} cannot name a picture; end it in .png, .jpg or .webp.")
    return path


def save_picture(path: Path, picture: "Image.Image") -> None:
    with replacing(require_picture_name(path)) as scratch:
        picture.save(scratch, compress_level=1)  # Photos shrink little more at the default level, which is far slower.
