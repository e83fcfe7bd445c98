"""The default engine: LadybugDB in this process, in a folder of its own.

The database is open only for the length of a transaction, under a lock that readers share and a writer holds alone.
"""

import logging
import pickle
import sqlite3
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import IO, Any

import ladybug
from filelock import ReadWriteLock, Timeout

from partgraph.errors import QueryError, StoreError
from partgraph.files import replacing
from partgraph.queries import ladybug_process
from partgraph.queries.blobs import BlobFile
from partgraph.queries.engine import Row, T, Table, Transaction, require_format
from partgraph.queries.ladybug_process import connect
from partgraph.queries.schema import FORMAT, LINKS, NODES, Columns

GRAPH, BLOBS, LOCK, MARKER = "graph.lbug", "blobs.sqlite", "lock", "format"
START_SECONDS = 1.5  # that a query's process gets beyond the time limit
QUIET_WAIT = 2.0  # seconds; after that, say what is being waited for
TYPES = {str: "STRING", int: "INT64", float: "DOUBLE", bool: "BOOLEAN"}
NEW_FORMAT = f"MATCH (s:Store) WHERE s.format < {FORMAT} SET s.format = {FORMAT}"

log = logging.getLogger("partgraph")


class _Transaction:
    indexed = False

    def __init__(self, connection: ladybug.Connection, blobs: BlobFile) -> None:
        self.connection, self.blobs, self.written = connection, blobs, defaultdict[str, list[Row]](list)

    def run(self, statement: str, /, **parameters: Any) -> list[Row]:
        if [] in parameters.values():  # The engine cannot type an empty list; no statement here matches on one.
            return []
        result: Any = self.connection.execute(statement, parameters)
        with result:
            return list(result.rows_as_dict())

    def for_each(self, rows: list[Row], clauses: str) -> None:
        self.run(f"UNWIND $rows AS row {clauses}", rows=rows)

    def put(self, pgid: str, content: bytes) -> None:
        self.run("CREATE (:Blob {pgid: $pgid})", pgid=pgid)
        self.blobs.put(pgid, content)

    def get(self, pgid: str) -> bytes | None:
        return self.blobs.get(pgid)

    def get_many(self, pgids: list[str]) -> dict[str, bytes]:
        return {pgid: content for pgid in pgids if (content := self.get(pgid)) is not None}

    def drop(self, pgids: list[str]) -> None:
        self.run("UNWIND $pgids AS pgid MATCH (b:Blob {pgid: pgid}) DELETE b", pgids=pgids)
        self.blobs.doubt(pgids)

    def existing(self, pgids: list[str]) -> set[str]:
        rows = self.run("UNWIND $pgids AS id MATCH (b:Blob {pgid: id}) RETURN b.pgid AS pgid", pgids=pgids)
        return {row["pgid"] for row in rows}


class Embedded:
    reads_are_stable = True

    def __init__(self, folder: Path) -> None:
        self.folder, self.address = folder.absolute(), str(folder)

    def exists(self) -> bool:
        if found := self._format():
            require_format(found, self.address)
            return True
        ours = (GRAPH, BLOBS, LOCK, MARKER, ".")
        if self.folder.is_file() or any(not path.name.startswith(ours) for path in self.folder.glob("*")):
            raise StoreError(f"{self.address} exists and is not a partgraph store; give --store another path.")
        return False

    def is_outdated(self) -> bool:
        return self._format() < FORMAT

    def create(self) -> None:
        if self.exists():
            if self.is_outdated():
                self.write(lambda transaction: [transaction.run(statement) for statement in [*_tables(), NEW_FORMAT]])
            return
        with self._translated():
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._locked(write=True):
                if self.exists():
                    return
                with closing(BlobFile(self.folder / BLOBS)) as blobs:
                    blobs.create()
                if not (self.folder / GRAPH).exists():
                    with replacing(self.folder / GRAPH) as scratch, connect(scratch, write=True) as connection:
                        connection.execute(f"BEGIN TRANSACTION; {'; '.join(_tables())}; COMMIT; CHECKPOINT")
                self.mark_migrated()

    def mark_migrated(self) -> None:
        with self._translated(), replacing(self.folder / MARKER) as scratch:
            scratch.write_text(f"{FORMAT}\n")

    def read(self, work: Callable[[Transaction], T]) -> T:
        with self._opened(write=False) as transaction:
            return work(transaction)

    def write(self, work: Callable[[Transaction], T]) -> T:
        with self._opened(write=True) as transaction:
            transaction.run("BEGIN TRANSACTION")
            result = work(transaction)
            transaction.blobs.commit()
            transaction.run("COMMIT")
            transaction.blobs.settle(transaction.existing)
            return result

    @contextmanager
    def query(self, cypher: str, parameters: Mapping[str, Any], seconds: float, named: bool = False) -> Iterator[Table]:
        request: dict[str, Any] = {"path": self.folder / GRAPH, "cypher": cypher, "seconds": seconds}
        # The rows wait in a file, so that a slow reader does not hold the lock.
        with tempfile.TemporaryFile() as rows:
            with self._held(write=False):
                failure = (ladybug_process.answer if named else _answer_apart)(rows, **request, given=dict(parameters))
            if failure.startswith("Interrupted"):
                raise TimeoutError
            if failure:
                raise QueryError(f"The query failed: {failure}")
            rows.seek(0)
            found = _unpickled(rows)
            yield next(found), found

    def close(self) -> None:
        """Nothing stays open between transactions."""

    def _format(self) -> int:
        """That of the data, which lags behind the header's during a migration; 0 if there is no store."""
        text = (self.folder / MARKER).read_bytes().strip() if (self.folder / MARKER).is_file() else b""
        return int(text) if text.isdigit() else 0

    @contextmanager
    def _opened(self, write: bool) -> Iterator[_Transaction]:
        with (
            self._held(write),
            connect(self.folder / GRAPH, write) as connection,
            closing(BlobFile(self.folder / BLOBS)) as blobs,
        ):
            transaction = _Transaction(connection, blobs)
            if write:
                blobs.settle(transaction.existing)
            yield transaction

    @contextmanager
    def _held(self, write: bool) -> Iterator[None]:
        """Locked, and fit to be opened."""
        with self._translated(), ExitStack() as stack:
            stack.enter_context(self._locked(write))
            if not (self.folder / GRAPH).exists() or not (self.folder / BLOBS).exists():
                raise StoreError(f"{self.address} has lost {GRAPH} or {BLOBS}; restore the whole folder from a backup.")
            if not write and any(self.folder.glob(f"{GRAPH}.*")):
                # A writer was killed and left its log, which only a writer can replay.
                stack.close()
                stack.enter_context(self._locked(write=True))
                with connect(self.folder / GRAPH, write=True):
                    pass
            yield

    @contextmanager
    def _locked(self, write: bool) -> Iterator[None]:
        with closing(ReadWriteLock(self.folder / LOCK, is_singleton=False)) as lock:
            acquire = lock.acquire_write if write else lock.acquire_read
            try:
                acquire(timeout=QUIET_WAIT)
            except Timeout:
                log.info("Waiting for another process to finish with %s…", self.address)
                acquire()
            yield

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except TimeoutError:
            raise
        except (RuntimeError, sqlite3.Error, OSError) as error:
            raise StoreError(
                f"The store {self.address} failed ({str(error).rstrip('.')}); check that its disk has room and can be "
                "written, then run the command again."
            ) from error


def _answer_apart(out: IO[bytes], **request: Any) -> str:
    """As `ladybug_process.answer`, in a process that can be killed."""
    command, limit = [sys.executable, "-P", ladybug_process.__file__], request["seconds"] + START_SECONDS
    try:
        done = subprocess.run(command, input=pickle.dumps(request), stdout=out, stderr=subprocess.PIPE, timeout=limit)
    except subprocess.TimeoutExpired as error:
        raise TimeoutError from error
    return (done.stderr.decode(errors="replace") or "it ran out of memory or crashed.") if done.returncode else ""


def _tables() -> Iterator[str]:
    for label, columns in NODES.items():
        yield f"CREATE NODE TABLE IF NOT EXISTS {label} ({', '.join(_declared(columns))}, PRIMARY KEY (pgid))"
    for kind, group in groupby(sorted(LINKS, key=lambda link: link.type), key=lambda link: link.type):
        links = list(group)
        ends = [f"FROM {link.source} TO {link.target}" for link in links]
        yield f"CREATE REL TABLE IF NOT EXISTS {kind} ({', '.join(ends + _declared(links[0].columns))})"


def _declared(columns: Columns) -> list[str]:
    return [f"`{name}` {TYPES[kind]}" for name, kind in columns.items()]


def _unpickled(file: IO[bytes]) -> Iterator[Any]:
    """What our own query process wrote."""
    with suppress(EOFError):
        while True:
            yield pickle.load(file)
