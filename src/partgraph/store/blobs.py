"""The embedded store's bulk arrays, in SQLite beside the graph.

LadybugDB rewrites a whole column at each checkpoint, so with photos in it both the time of a write and the file
would grow with the square of their number. The graph keeps a Blob node for each blob, and decides what exists: an
id is marked doubtful here before the graph commits, and afterwards its content stays only if its node does.
"""

import sqlite3
from collections.abc import Callable
from pathlib import Path


class BlobFile:
    def __init__(self, path: Path) -> None:
        self._db = sqlite3.connect(path)
        self._db.execute("PRAGMA secure_delete = ON")  # A forgotten photo is overwritten.

    def create(self) -> None:
        """Make the tables that are missing."""
        self._db.executescript(
            "PRAGMA auto_vacuum = FULL;"
            "CREATE TABLE IF NOT EXISTS blob (pgid TEXT PRIMARY KEY, content BLOB NOT NULL);"
            "CREATE TABLE IF NOT EXISTS doubtful (pgid TEXT PRIMARY KEY);"
        )

    def get(self, pgid: str) -> bytes | None:
        """A blob's content, or None."""
        row = self._db.execute("SELECT content FROM blob WHERE pgid = ?", (pgid,)).fetchone()
        return row[0] if row else None

    def put(self, pgid: str, content: bytes) -> None:
        """Store a blob, as doubtful until the graph has committed too."""
        self._db.execute("INSERT OR REPLACE INTO blob VALUES (?, ?)", (pgid, content))
        self.doubt([pgid])

    def doubt(self, pgids: list[str]) -> None:
        """Note blobs that may be left without a node in the graph."""
        self._db.executemany("INSERT OR IGNORE INTO doubtful VALUES (?)", [(pgid,) for pgid in pgids])

    def commit(self) -> None:
        """Make the changes so far durable."""
        self._db.commit()

    def settle(self, existing: Callable[[list[str]], set[str]]) -> None:
        """Delete the doubtful blobs that the graph does not have."""
        if doubtful := [pgid for (pgid,) in self._db.execute("SELECT pgid FROM doubtful")]:
            gone = set(doubtful) - existing(doubtful)
            self._db.executemany("DELETE FROM blob WHERE pgid = ?", [(pgid,) for pgid in gone])
            self._db.execute("DELETE FROM doubtful")
            self._db.commit()

    def close(self) -> None:
        """Close the file, and lose what was not committed."""
        self._db.close()
