"""Where a page can make the server write outside the store: photos and data sets, each in a folder of their own.

Both are directly in the folder in which the viewer was started. The page gives names, and never paths.
"""

import filecmp
import shutil
from itertools import chain, count
from pathlib import Path

from flask import abort, current_app

from partgraph.files import LEDGERS, replacing
from partgraph.formats.output_folder import LONGEST_NAME
from partgraph.formats.photos import SUFFIXES

PHOTOS = "partgraph-photos"


def _plain_name(name: str) -> str:
    """The name, if it is that of something in a folder on any system, and is not hidden."""
    is_path = Path(name).name != name or "\\" in name or name.startswith(".")
    if not name or is_path or "\0" in name or len(name.encode(errors="replace")) > LONGEST_NAME:
        abort(400, f"{name[:40]!r} cannot be used; give a name without a slash, and with no dot at its start.")
    return name


def photo_name(name: str) -> str:
    """The name, if a photo's file can have it. A file can be both a photo and a script, and must not be run."""
    if Path(_plain_name(name)).suffix.lower() not in SUFFIXES:
        abort(400, f"{name} is not a photo by its name, which does not end in .jpg, .png or the like.")
    return name


def keep_original(upload: Path) -> Path:
    """A lasting copy of a photo. Another photo of the same name goes into a numbered folder, and replaces nothing."""
    folder = _in_folder(PHOTOS)
    places = chain([folder / upload.name], (folder / str(number) / upload.name for number in count(2)))
    place = next(one for one in places if not one.exists() or filecmp.cmp(one, upload, shallow=False))
    if not place.exists():
        with replacing(place) as scratch:
            shutil.copyfile(upload, scratch)
    return place


def dataset_folder(name: str) -> Path:
    """One that is new, empty, or partgraph's own."""
    folder = _in_folder(_plain_name(name))
    is_free = not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))
    if folder.is_symlink() or name.casefold() == PHOTOS or not (is_free or (folder / LEDGERS).is_dir()):
        abort(400, f"{folder} is there for something else; give another name.")
    return folder


def _in_folder(name: str) -> Path:
    return Path(current_app.config["FOLDER"], name)
