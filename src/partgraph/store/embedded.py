"""The default engine: LadybugDB in this process, in a folder of its own.

The database is open only for the length of a transaction, under a lock that readers share and a writer holds alone.
"""

import logging
import os
import pickle
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import threading
import weakref
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import IO, Any

import ladybug
from filelock import ReadWriteLock, Timeout

from partgraph.errors import QueryError, StoreError
from partgraph.files import replacing
from partgraph.store import ladybug_process, read_only, rewriting, rows
from partgraph.store.blobs import BlobFile
from partgraph.store.engine import Row, Table, Transaction, require_format
from partgraph.store.ladybug_process import connect
from partgraph.store.rewriting import tables
from partgraph.store.schema import FORMAT
from partgraph.store.watching import Cancelled, watching

GRAPH, BLOBS, LOCK, MARKER = "graph.lbug", "blobs.sqlite", "lock", "format"
START_SECONDS = 1.5  # that a query's process gets beyond the time limit
QUIET_WAIT = 2.0  # seconds; after that, say what is being waited for
NEW_FORMAT = f"MATCH (s:Store) WHERE s.format < {FORMAT} SET s.format = {FORMAT}"

log = logging.getLogger("partgraph")
_copying = threading.Lock()


class _Transaction:
    indexed = False

    def __init__(self, connection: ladybug.Connection, blobs: BlobFile, address: str) -> None:
        self.connection, self.blobs, self.written = connection, blobs, defaultdict[str, list[Row]](list)
        self._address = address

    def run(self, statement: str, /, **parameters: Any) -> list[Row]:
        if [] in parameters.values():  # The engine cannot type an empty list; no statement here matches on one.
            return []
        with _translated(self._address):
            result: Any = self.connection.execute(statement, parameters)
            with result:
                return list(result.rows_as_dict())

    def for_each(self, rows: list[Row], clauses: str) -> None:
        self.run(f"UNWIND $rows AS row {clauses}", rows=rows)

    def put(self, pgid: str, content: bytes) -> None:
        self.run("CREATE (:Blob {pgid: $pgid})", pgid=pgid)
        with _translated(self._address):
            self.blobs.put(pgid, content)

    def get(self, pgid: str) -> bytes | None:
        with _translated(self._address):
            return self.blobs.get(pgid)

    def get_many(self, pgids: list[str]) -> dict[str, bytes]:
        return {pgid: content for pgid in pgids if (content := self.get(pgid)) is not None}

    def drop(self, pgids: list[str]) -> None:
        self.run("UNWIND $pgids AS pgid MATCH (b:Blob {pgid: pgid}) DELETE b", pgids=pgids)
        with _translated(self._address):
            self.blobs.doubt(pgids)

    def existing(self, pgids: list[str]) -> set[str]:
        rows = self.run("UNWIND $pgids AS id MATCH (b:Blob {pgid: id}) RETURN b.pgid AS pgid", pgids=pgids)
        return {row["pgid"] for row in rows}


class Embedded:
    """An `Engine`, whose methods are described there."""

    guards_queries = False
    reads_are_stable = True

    def __init__(self, folder: Path) -> None:
        self.folder, self.address = folder.absolute(), str(folder)
        self._given = self.folder  # which `folder` is, unless a read-only store had to be copied
        self._remove_copy: Callable[[], object] = lambda: None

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

    def require_writable(self) -> None:
        if self._given.is_dir() and not _is_writable(self._given):
            raise StoreError(f"{self.address} is read-only for this user; copy its folder to change it.")

    def create(self) -> None:
        if self.exists():
            if self.is_outdated():
                self._upgrade()
            return
        with self._translated():
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / LOCK).touch()  # Left to the lock, it would be closed to readers who are other users.
            with self._locked(write=True):
                if self.exists():
                    return
                with closing(BlobFile(self.folder / BLOBS)) as blobs:
                    blobs.create()
                if not (self.folder / GRAPH).exists():
                    with replacing(self.folder / GRAPH) as scratch, connect(scratch, write=True) as connection:
                        connection.execute(f"BEGIN TRANSACTION; {'; '.join(tables())}; COMMIT; CHECKPOINT")
                self.mark_migrated()

    def mark_migrated(self) -> None:
        with self._translated(), replacing(self.folder / MARKER) as scratch:
            scratch.write_text(f"{FORMAT}\n")

    def read[T](self, work: Callable[[Transaction], T]) -> T:
        with self._held(write=False), self._connected(write=False) as transaction:
            return work(transaction)

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        with self._held(write=True):
            with self._connected(write=True) as transaction:
                transaction.run("BEGIN TRANSACTION")
                result = work(transaction)
                with self._translated():
                    if erased := _has_erased(transaction):
                        rewriting.schedule(self.folder / GRAPH)
                    transaction.blobs.commit()
                    transaction.run("COMMIT")
                    transaction.blobs.settle(transaction.existing)
            if erased:
                self._rewrite()
            return result

    @contextmanager
    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any],
        seconds: float,
        named: bool = False,
        cancelled: Cancelled = None,
    ) -> Iterator[Table]:
        # The rows wait in a file, so that a slow reader does not hold the lock.
        with tempfile.TemporaryFile() as rows:
            with self._held(write=False):
                request: dict[str, Any] = {"path": self.folder / GRAPH, "cypher": cypher, "seconds": seconds}
                answer = ladybug_process.answer if named else partial(_answer_apart, cancelled=cancelled)
                failure = answer(rows, **request, given=dict(parameters))
            if failure.startswith("Interrupted"):
                raise TimeoutError
            if failure:
                raise QueryError(f"The query failed: {failure}")
            rows.seek(0)
            found = _unpickled(rows)
            yield next(found), found

    def close(self) -> None:
        """Nothing stays open between transactions, but for the copy of a read-only store."""
        self._remove_copy()
        self.folder = self._given

    def _format(self) -> int:
        """That of the data, which lags behind the header's during a migration; 0 if there is no store."""
        text = (self.folder / MARKER).read_bytes().strip() if (self.folder / MARKER).is_file() else b""
        return int(text) if text.isdigit() else 0

    def _upgrade(self) -> None:
        if not _is_writable(self.folder):
            with self._translated(), self._locked(write=False):
                self._use_copy("has an older format")
        self.write(lambda transaction: [transaction.run(statement) for statement in [*tables(), NEW_FORMAT]])
        if self.folder == self._given:
            with self._translated(), self._locked(write=True):  # It may hold the names of photos forgotten earlier.
                rewriting.schedule(self.folder / GRAPH)

    def _use_copy(self, reason: str) -> None:
        """From now on read a temporary copy, which can be mended as the store itself cannot."""
        with _copying:
            if self.folder != self._given:
                return
            log.info("%s is read-only and %s, so a temporary copy of it is read.", self.address, reason)
            copy = Path(tempfile.mkdtemp(prefix="partgraph-"))
            self._remove_copy = weakref.finalize(self, shutil.rmtree, copy, ignore_errors=True)
            try:
                for path in self.folder.iterdir():
                    if path.name.startswith((GRAPH, BLOBS, MARKER)):
                        shutil.copyfile(path, copy / path.name)
            except OSError as error:
                raise StoreError(
                    f"{self.address} is read-only and {reason}, and cannot be copied to {copy.parent} "
                    f"({error.strerror}); open it once where it can be written, or set TMPDIR."
                ) from error
            self.folder = copy

    def _rewrite(self) -> None:
        try:
            rewriting.rewrite(self.folder / GRAPH)
        except (RuntimeError, OSError) as error:
            raise StoreError(
                f"The names of forgotten photos are still in the files of {self.address} ({str(error).rstrip('.')}); "
                "check that its disk has room for a second graph file, and any command will erase them."
            ) from error

    @contextmanager
    def _connected(self, write: bool) -> Iterator[_Transaction]:
        with self._entered() as stack:
            with self._translated():
                connection = stack.enter_context(connect(self.folder / GRAPH, write))
                blobs = stack.enter_context(closing(BlobFile(self.folder / BLOBS)))
                transaction = _Transaction(connection, blobs, self.address)
                if write:
                    blobs.settle(transaction.existing)
            yield transaction

    @contextmanager
    def _held(self, write: bool) -> Iterator[None]:
        """Locked, and fit to be opened."""
        with self._entered() as stack:
            with self._translated():
                folder = self.folder
                stack.enter_context(self._locked(write))
                if not (folder / GRAPH).exists() or not (folder / BLOBS).exists():
                    raise StoreError(
                        f"{self.address} has lost {GRAPH} or {BLOBS}; restore the whole folder from a backup."
                    )
                # A writer that was killed leaves its log, which only a writer can replay.
                cut_short = any(folder.glob(f"{GRAPH}.*")) or (folder / f"{BLOBS}-journal").exists()
                if cut_short and not _is_writable(folder):
                    self._use_copy("its last write was cut short")
                if _is_writable(self.folder) and (cut_short or rewriting.is_due(self.folder / GRAPH)):
                    stack.close()
                    stack.enter_context(self._locked(write=True))
                    self._mend()
            yield

    def _mend(self) -> None:
        with self._connected(write=True):
            pass
        if rewriting.is_due(self.folder / GRAPH):
            try:
                self._rewrite()
            except StoreError as error:  # The store is whole all the same, and may be needed to make that room.
                log.warning("%s", error)

    @contextmanager
    def _locked(self, write: bool) -> Iterator[None]:
        if write or _is_writable(self.folder):
            with closing(ReadWriteLock(self.folder / LOCK, is_singleton=False)) as lock:
                acquire = lock.acquire_write if write else lock.acquire_read
                try:
                    acquire(timeout=QUIET_WAIT)
                except Timeout:
                    self._say_waiting()
                    acquire()
                yield
        elif os.access(self.folder / LOCK, os.R_OK):
            with read_only.sharing(self.folder / LOCK, QUIET_WAIT, self._say_waiting):
                yield
        else:
            with read_only.unchanged([self.folder / GRAPH, self.folder / BLOBS], self.address):
                yield

    def _say_waiting(self) -> None:
        log.info("Waiting for another process to finish with %s…", self.address)

    @contextmanager
    def _entered(self) -> Iterator[ExitStack]:
        """A stack whose own failures to close are the store's, and those of the caller's work are not."""
        stack = ExitStack()
        try:
            yield stack
        finally:
            with self._translated():
                stack.close()

    def _translated(self) -> AbstractContextManager[None]:
        return _translated(self.address)


@contextmanager
def _translated(address: str) -> Iterator[None]:
    try:
        yield
    except (RuntimeError, sqlite3.Error, OSError) as error:
        raise StoreError(
            f"The store {address} failed ({str(error).rstrip('.')}); check that its disk has room and can be "
            "written, then run the command again."
        ) from error


def _is_writable(folder: Path) -> bool:
    return all(os.access(path, os.W_OK) for path in (folder, folder / GRAPH, folder / LOCK) if path.exists())


def _has_erased(transaction: _Transaction) -> bool:
    """Whether a photo has been deleted."""
    keys = {row["pgid"] for row in transaction.written["Image"]}
    return len(rows.pgids(transaction, "Image", pgid=list(keys))) < len(keys)


def _answer_apart(out: IO[bytes], cancelled: Cancelled, **request: Any) -> str:
    """As `ladybug_process.answer`, in a process that can be killed."""
    command, limit = [sys.executable, "-P", ladybug_process.__file__], request["seconds"] + START_SECONDS
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=out, stderr=subprocess.PIPE) as process,
        watching(cancelled, process.kill),
    ):
        try:
            failure = process.communicate(pickle.dumps(request), limit)[1]
        except subprocess.TimeoutExpired as error:
            raise TimeoutError from error
        finally:
            process.kill()
    return (failure.decode(errors="replace") or "it ran out of memory or crashed.") if process.returncode else ""


def _unpickled(file: IO[bytes]) -> Iterator[Any]:
    """What our own query process wrote."""
    with suppress(EOFError):
        while True:
            yield pickle.load(file)
