"""Reading a folder that this process cannot write, while others may: through another mount, or as another user."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import count
from pathlib import Path

from partgraph.errors import StoreError


@contextmanager
def sharing(lock: Path, patience: float, on_wait: Callable[[], None]) -> Iterator[None]:
    """Hold SQLite's shared lock on the file, as filelock's readers do; those need to open it for writing."""
    with closing(sqlite3.connect(f"{lock.as_uri()}?mode=ro", uri=True, timeout=patience)) as connection:
        connection.execute("BEGIN")
        for attempt in count():
            try:
                connection.execute("SELECT name FROM sqlite_schema").fetchall()
                break
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY:
                    raise
            if not attempt:
                on_wait()
        yield


@contextmanager
def unchanged(files: list[Path], address: str) -> Iterator[None]:
    """Without a lock to take, refuse what was read if the files were written meanwhile."""

    def stamps() -> list[int]:
        return [file.stat().st_mtime_ns for file in files if file.exists()]

    before = stamps()
    yield
    if stamps() != before:
        raise StoreError(f"{address} changed while it was read; run the command again, or make its `lock` readable.")
