"""Users' text: which names are taken, and how text is shown."""

from partgraph.errors import PartgraphError

LONGEST_NAME = 200


def printable(text: str) -> str:
    """Text whose control characters cannot act on a terminal."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def valid_name(name: str) -> str:
    """The name, if a category, a part or a collection can have it."""
    if not name.strip() or len(name) > LONGEST_NAME or not name.replace("\u00a0", " ").isprintable():
        raise PartgraphError(f"{name[:40]!r} cannot be a name; use 1 to {LONGEST_NAME} printable characters.")
    return name
