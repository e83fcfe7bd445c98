"""Users' text: which names are taken, and how text is shown."""

import re

from partgraph.errors import PartgraphError

LONGEST_NAME = 200


def printable(text: str) -> str:
    """Text whose control characters cannot act on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def escaped(name: str) -> str:
    """A file's name with each byte that is not UTF-8 as `\\xe9`, so that a store and JSON can hold it."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"\\x{ord(byte[0]) & 0xFF:02x}", name)


def natural(name: str) -> tuple[list[str | int], str]:
    """A key by which object-2 sorts before object-10."""
    return [int(piece) if at % 2 else piece for at, piece in enumerate(re.split(r"(\d+)", name))], name


def file_stem(name: str) -> str:
    """A name as the start of a file's name, which is in no other folder, not hidden, and taken for no option."""
    return re.sub(r"^\W+|[^\w .-]+", "_", name).encode()[:LONGEST_NAME].decode(errors="ignore")


def valid_name(name: str) -> str:
    """The name, if a category, a part or a collection can have it."""
    if not name.strip() or len(name) > LONGEST_NAME or not name.replace("\u00a0", " ").isprintable():
        raise PartgraphError(f"{name[:40]!r} cannot be a name; use 1 to {LONGEST_NAME} printable characters.")
    return name
