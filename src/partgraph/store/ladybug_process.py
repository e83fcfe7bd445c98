"""Connecting to LadybugDB, and the process in which a user's query runs.

The engine's own time limit does not reach into every function: `range(1, 2000000000)` would run until memory is
gone. A process can be killed. This file is run as a script, and imports nothing of partgraph so as to start fast.
"""

import pickle
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import ladybug

BUFFER_BYTES = 1 << 30  # The engine's default is most of the machine's memory.
LEAST_ROOM = {False: 1 << 28, True: 1 << 30}  # bytes of address space for the file of a reader, and of a writer
GROWTH = 4  # A checkpoint may write every column anew, beside its shadow.

# This loads the native module while Python's import lock is held. Left to the first open, it is not thread-safe.
ladybug.Database.get_version()


@contextmanager
def connect(path: Path, write: bool, expected: int = 0) -> Iterator[ladybug.Connection]:
    """A connection to the database, which has or is `expected` to have so many bytes."""
    # By default each open database reserves 8 TB of address space. The size has to be a power of two.
    size = expected + sum(file.stat().st_size for file in path.parent.iterdir() if file.name.startswith(path.name))
    room = max(LEAST_ROOM[write], 1 << (size * (GROWTH if write else 1)).bit_length())
    # A kill can tear the log's last record, which was never acknowledged: it is skipped, not an error.
    database = ladybug.Database(
        path, buffer_pool_size=BUFFER_BYTES, max_db_size=room, read_only=not write, throw_on_wal_replay_failure=False
    )
    with database, ladybug.Connection(database) as connection:
        connection.execute("CALL enable_cached_prepared_statement='none'")  # The cache has returned stale rows.
        try:
            yield connection
        finally:
            # Closing waits for this count to fall, which it never does if Ctrl-C came while a call was being counted.
            connection._calls_in_flight = 0


def answer(out: IO[bytes], path: Path, cypher: str, given: dict[str, Any], seconds: float) -> str:
    """Write the column names, and then each row. Returns what went wrong, if anything did."""
    try:
        with connect(path, write=False) as connection:
            connection.set_query_timeout(max(1, round(seconds * 1000)))
            result: Any = connection.execute(cypher, given)
            with result:
                pickle.dump(result.get_column_names(), out)
                for row in result:
                    pickle.dump(_plain(row), out)
    except (RuntimeError, MemoryError) as error:
        return str(error) or "it ran out of memory."
    return ""


def _plain(value: Any) -> Any:
    """A node or relationship as its properties, and a path as its nodes and relationships."""
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "_NODES" in value:
        return {"nodes": _plain(value["_NODES"]), "relationships": _plain(value["_RELS"])}
    if "_LABEL" in value:
        return {name: item for name, item in sorted(value.items()) if not name.startswith("_") and item is not None}
    return {name: _plain(item) for name, item in value.items()}


if __name__ == "__main__":
    if failure := answer(sys.stdout.buffer, **pickle.load(sys.stdin.buffer)):
        sys.stderr.buffer.write(failure.encode(errors="replace"))
        sys.exit(1)
