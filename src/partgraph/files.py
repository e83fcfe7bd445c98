"""Listing a folder, and writing a file so that it is either whole or as it was."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

LEDGERS = ".partgraph"  # a folder among the results, with a list of what was written for each of them


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place once the block has succeeded."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def walk(folder: Path, passed_over: Callable[[Path], bool] = lambda _: False) -> Iterator[Path]:
    """The files below a folder in a fixed order, but for hidden ones. Each folder is entered once, whatever links."""
    seen: set[Path] = set()

    def below(outer: Path) -> Iterator[Path]:
        seen.add(outer.resolve())
        for path in sorted(outer.iterdir()):
            if path.name.startswith((".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")):
                continue
            if not path.is_dir():
                yield path
            elif path.resolve() not in seen and not passed_over(path):
                yield from below(path)

    return below(folder)


def ledger(output: Path) -> Path:
    """The list of what partgraph wrote as this file or in this folder."""
    return output.parent / LEDGERS / output.name


def is_output(path: Path) -> bool:
    """Whether partgraph has written results there."""
    return ledger(path).is_file()
