"""Which labels are whose. Labels seldom hold the path that a photo has now, so paths are compared from their ends."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import groupby, takewhile
from pathlib import Path, PurePath
from unicodedata import normalize

from partgraph.annotations import Listing
from partgraph.errors import LabelError
from partgraph.formats.mask_images import ENDING

ROLES = ("images", "labels", "masks", "annotations")  # folders that tell a file's kind, and not its photo


class Pairing:
    def __init__(self, listings: Sequence[Listing]) -> None:
        self._named: dict[tuple[str, bool], list[tuple[Listing, list[str]]]] = defaultdict(list)
        paths = [listing.name.absolute() if isinstance(listing.name, Path) else listing.name for listing in listings]
        for listing, path in zip(listings, paths, strict=True):
            name = _text(path.name)
            for alias in {name, ENDING.sub("", name)} if listing.any_suffix else {name}:
                self._named[alias, listing.any_suffix].append((listing, _folders(path)))
        self._root = _shared(_folders(path) for path in paths if isinstance(path, Path))

    def pair(self, photos: Iterable[PurePath]) -> dict[PurePath, Listing]:
        """Each listing goes to the photo whose folders agree longest with its own, and then lie as deep."""
        folders = {photo: _folders(photo) for photo in photos}
        root = _shared(folders.values())
        offers = []
        for photo, own in folders.items():
            name, stem = _text(photo.name), _text(photo.stem)
            for alias, any_suffix in (name, False), (name, True), (stem, True):
                for listing, other in self._named.get((alias, any_suffix), []):
                    agreed = _shared([own[::-1], other[::-1]])
                    deeper = abs(len(own) - root - len(other) + self._root)
                    spelled = normalize("NFC", listing.name.name) in normalize("NFC", photo.name)
                    offers.append(((agreed, -deeper, alias == name, spelled), photo, listing))
        paired: dict[PurePath, Listing] = {}
        taken: dict[Listing, PurePath] = {}
        offers.sort(key=lambda offer: offer[0], reverse=True)
        for _, equals in groupby(offers, lambda offer: offer[0]):
            for _, photo, listing in [offer for offer in equals if offer[1] not in paired and offer[2] not in taken]:
                if paired.setdefault(photo, listing) is not listing:
                    raise LabelError(
                        f"{listing.source} lists {photo.name} twice, as {paired[photo].name} and {listing.name}; "
                        "give each its photo's folder."
                    )
                if taken.setdefault(listing, photo) != photo:
                    raise LabelError(
                        f"The labels in {listing.source} fit both {taken[listing]} and {photo}; "
                        "give them the photo's folder and full name."
                    )
        return paired


def _shared(paths: Iterable[list[str]]) -> int:
    """The number of leading folders that all paths have in common."""
    return len(list(takewhile(lambda names: len(set(names)) == 1, zip(*paths, strict=False))))


def _text(name: str) -> str:
    return normalize("NFC", name).casefold()


def _folders(path: PurePath) -> list[str]:
    return [part for part in map(_text, path.parts[:-1]) if part not in ROLES]
