"""The photos that a caller gives: paths, Pillow images and arrays."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import cast

from PIL import Image

from partgraph.data.scene import Array
from partgraph.formats.photos import Given, PhotoFile

type Source = str | os.PathLike[str] | Image.Image | Array


def as_given(source: Source) -> Given:
    """The path that a caller gave, or the photo in their image or array."""
    return Path(source) if isinstance(source, str | os.PathLike) else PhotoFile.in_memory(source)


def as_many(sources: Source | Iterable[Source]) -> list[Given]:
    """One source or several, as a list. An array of four dimensions is several photos."""
    one = isinstance(sources, str) or not isinstance(sources, Iterable) or getattr(sources, "ndim", 1) in (0, 2, 3)
    return [as_given(source) for source in cast(Iterable[Source], [sources] if one else sources)]


def as_stored(photo: Source | Given) -> str:
    """What finds a photo in the store: its file, name or key as given, or the key of an image."""
    if isinstance(photo, str):
        return photo
    given = photo if isinstance(photo, PhotoFile) else as_given(photo)
    return given.key() if isinstance(given, PhotoFile) else given.as_posix()
