"""What the readers of labels share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from partgraph.errors import LabelError

NAME_LISTS = ("classes.txt", "class_names.txt", "labels.txt", "obj.names", "classes.names")


@contextmanager
def blaming(path: Path, subject: str = "cannot be read as labels") -> Iterator[None]:
    """Turn whatever a malformed file raises into a message that names it."""
    try:
        yield
    except (OSError, ValueError, LookupError, TypeError, AttributeError, OverflowError, SyntaxError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else getattr(error, "strerror", None) or error
        remedy = "save it as UTF-8" if isinstance(error, UnicodeError) else "correct it, or export it again"
        raise LabelError(f"{path} {subject} ({cause}); {remedy}.") from error


def lines(path: Path) -> list[str]:
    return [line.strip() for line in path.read_text("utf-8-sig").splitlines()]


def listed_names(folders: Iterable[Path]) -> list[str]:
    """The class names in the first list that lies in one of the folders."""
    for path in (folder / name for folder in folders for name in NAME_LISTS):
        if path.is_file():
            with blaming(path):
                return [line for line in lines(path) if line]
    return []
