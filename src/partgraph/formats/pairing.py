"""Which labels are whose. Labels seldom hold the path that a photo has now, so paths are compared from their ends."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from operator import itemgetter
from pathlib import Path, PurePath
from unicodedata import normalize
from urllib.parse import unquote

from partgraph.data.annotations import Listing
from partgraph.errors import LabelError
from partgraph.formats.mask_images import ENDING

ROLES = ("images", "labels", "masks", "annotations")  # folders that tell a file's kind, and not its photo
HASH = re.compile(r"(?!(19|20)\d\d[01]\d[0-3]\d)[0-9a-f]{8}(-|__)")  # eight hexadecimal digits that are no date

type Alias = tuple[str, bool, bool]  # a name, whether it is that of a file of labels, and whether an upload changed it


class Pairing:
    def __init__(self, listings: Sequence[Listing]) -> None:
        self._named: dict[Alias, list[tuple[Listing, list[str]]]] = defaultdict(list)
        paths = [listing.name.absolute() if isinstance(listing.name, Path) else listing.name for listing in listings]
        for listing, path in zip(listings, paths, strict=True):
            name = _text(path.name)
            for uploaded, known in (False, name), (True, _before_upload(name)):
                for alias in {known, ENDING.sub("", known)} if listing.any_suffix else {known}:
                    if not uploaded or known != name:
                        self._named[alias, listing.any_suffix, uploaded].append((listing, _folders(path)))
        self._root = _shared(_folders(path) for path in paths if isinstance(path, Path))

    def pair(self, photos: Iterable[PurePath]) -> dict[PurePath, Listing]:
        """Each listing goes to the photo whose folders agree longest with its own, and then lie as deep."""
        folders = {photo: _folders(photo) for photo in photos}
        root = _shared(folders.values())
        aliases = {photo: _aliases(photo) for photo in folders}
        named = {alias: self._named[alias] for own in aliases.values() for alias in own if alias in self._named}
        paired: dict[PurePath, Listing] = {}
        taken: dict[Listing, PurePath] = {}
        for agreed in reversed(range(1 + max(map(len, folders.values()), default=0))):
            free = defaultdict(list)
            for alias, listings in named.items():
                for listing, other in listings:
                    if listing not in taken and len(other) >= agreed:
                        free[alias, *other[len(other) - agreed :]].append((listing, len(other) - self._root))
            offers = [
                ((alias[2], abs(len(own) - root - depth), place, _respelled(listing, photo)), photo, listing)
                for photo, own in folders.items()
                if photo not in paired and len(own) >= agreed
                for place, alias in enumerate(aliases[photo])
                for listing, depth in free.get((alias, *own[len(own) - agreed :]), [])
            ]
            for _, equals in groupby(sorted(offers, key=itemgetter(0)), itemgetter(0)):
                for _, photo, listing in [o for o in equals if o[1] not in paired and o[2] not in taken]:
                    _require_one(photo, paired.setdefault(photo, listing), listing, taken.setdefault(listing, photo))
        return paired


def _require_one(photo: PurePath, first: Listing, listing: Listing, owner: PurePath) -> None:
    if first is not listing:
        raise LabelError(
            f"{listing.source} lists {photo.name} twice, as {first.name} and {listing.name}; "
            "give each its photo's folder."
        )
    if owner != photo:
        raise LabelError(
            f"The labels in {listing.source} fit both {owner} and {photo}; give them the photo's folder and full name."
        )


def _aliases(photo: PurePath) -> list[Alias]:
    """What labels may call the photo, best first."""
    names = [(_text(photo.name), False), (_text(photo.name), True), (_text(photo.stem), True)]
    return [(name, own, False) for name, own in names] + [(_safe(name), own, True) for name, own in names]


def _before_upload(name: str) -> str:
    """The name without the hash that Label Studio puts before it, or unchanged."""
    return _safe(_text(unquote(name[match.end() :]))) if (match := HASH.match(name)) else name


def _safe(name: str) -> str:
    """The name as Label Studio stores an upload."""
    return re.sub(r"[^-\w.]", "", name.strip().replace(" ", "_"))


def _respelled(listing: Listing, photo: PurePath) -> bool:
    return normalize("NFC", listing.name.name) not in normalize("NFC", photo.name)


def _shared(paths: Iterable[list[str]]) -> int:
    """The number of leading folders that all paths have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _text(name: str) -> str:
    return normalize("NFC", name).casefold()


def _folders(path: PurePath) -> list[str]:
    return [part for part in map(_text, path.parts[:-1]) if part not in ROLES]
