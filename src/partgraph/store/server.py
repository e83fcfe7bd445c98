"""The Neo4j engine, through the official driver."""

import logging
import os
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

import neo4j
from neo4j.exceptions import AuthError, ClientError, DriverError, IncompleteCommit, Neo4jError
from neo4j.graph import Entity, Path

from partgraph.errors import QueryError, StoreError
from partgraph.store.engine import Row, Table, Transaction, missing_parameters, require_format
from partgraph.store.schema import FORMAT, INDEXED, NODES
from partgraph.store.server_guard import require_reading
from partgraph.store.watching import Cancelled, watching

SCHEMES = {name + security for name in ("bolt", "neo4j") for security in ("", "+s", "+ssc")}
RETRY_SECONDS = 60  # long enough for a server to restart in the middle of a run
WAITING_BYTES = 4 << 20  # of blobs in one statement
HEADER = "MATCH (s:Store {pgid: 'store'})"
FORMAT_QUERY = f"{HEADER} RETURN s.format AS format, s.migrating AS migrating"
MARKED = "SHOW TRANSACTIONS YIELD transactionId, metaData WHERE metaData.partgraph = $mark RETURN transactionId"
NEW_FORMAT = f"{HEADER} WHERE s.format < {FORMAT} SET s.format = {FORMAT}, s.migrating = true"

logging.getLogger("neo4j").addHandler(logging.NullHandler())  # Its warnings repeat what is raised.


class _Transaction:
    indexed = True

    def __init__(self, transaction: neo4j.ManagedTransaction) -> None:
        self._transaction, self.written = transaction, defaultdict[str, list[Row]](list)
        self._waiting: list[Row] = []  # blobs, which go together before the next statement

    def run(self, statement: str, /, **parameters: Any) -> list[Row]:
        self.flush()
        result = self._transaction.run(statement, parameters)
        names = result.keys()
        return [dict(zip(names, record, strict=True)) for record in result]

    def for_each(self, rows: list[Row], clauses: str) -> None:
        """Rows travel as lists: the names would be most of the work of sending them."""
        named = ", ".join(f"`{name}`: listed[{at}]" for at, name in enumerate(rows[0]))
        statement = f"UNWIND $rows AS listed WITH {{{named}}} AS row {clauses}"
        self.run(statement, rows=[list(row.values()) for row in rows])

    def put(self, pgid: str, content: bytes) -> None:
        self._waiting.append({"pgid": pgid, "content": content})
        if sum(len(row["content"]) for row in self._waiting) > WAITING_BYTES:
            self.flush()

    def flush(self) -> None:
        if waiting := self._waiting:
            self._waiting = []
            self.for_each(waiting, "CREATE (:Blob {pgid: row.pgid, content: row.content})")

    def get(self, pgid: str) -> bytes | None:
        return self.get_many([pgid]).get(pgid)

    def get_many(self, pgids: list[str]) -> dict[str, bytes]:
        rows = self.run(
            "MATCH (b:Blob) WHERE b.pgid IN $pgids RETURN b.pgid AS pgid, b.content AS content", pgids=pgids
        )
        return {row["pgid"]: row["content"] for row in rows}

    def drop(self, pgids: list[str]) -> None:
        self.run("UNWIND $pgids AS pgid MATCH (b:Blob {pgid: pgid}) DETACH DELETE b", pgids=pgids)


class Server:
    """An `Engine`, whose methods are described there."""

    guards_queries = True
    reads_are_stable = False

    def __init__(self, address: str) -> None:
        advice = "set NEO4J_USERNAME, NEO4J_PASSWORD and NEO4J_DATABASE, and give --store as bolt://HOST:PORT"
        if "@" in address:  # The address is not repeated: it may hold a password.
            raise StoreError(f"A store's address cannot hold a user or a password; {advice}.")
        password = os.environ.get("NEO4J_PASSWORD")
        try:
            parts = urlsplit(address)
            if parts.scheme not in SCHEMES:
                raise StoreError(f"A store is a folder, or Neo4j over Bolt; {advice}.")
            self.address = f"{parts.scheme}://{parts.hostname}:{parts.port or 7687}"
            self._driver = neo4j.GraphDatabase.driver(
                address,
                auth=(os.environ.get("NEO4J_USERNAME") or "neo4j", password) if password else None,
                max_transaction_retry_time=RETRY_SECONDS,
                notifications_min_severity="OFF",
            )
        except DriverError, ValueError:
            raise StoreError(f"The store's address is not one that Neo4j's driver takes; {advice}.") from None
        self._database = os.environ.get("NEO4J_DATABASE") or None
        self._headers: list[Row] | None = None  # as `exists` last saw them

    def exists(self) -> bool:
        if self._headers is None:
            with self._session() as session:  # First contact is not retried, so that a wrong address fails at once.
                self._headers = session.run(FORMAT_QUERY).data()
        else:
            self._headers = self.read(lambda transaction: transaction.run(FORMAT_QUERY))
        for header in self._headers:
            require_format(header["format"], self.address)
        return bool(self._headers)

    def is_outdated(self) -> bool:
        return any(header["format"] < FORMAT or header["migrating"] for header in self._headers or [])

    def create(self) -> None:
        statements = [
            f"CREATE CONSTRAINT partgraph_{label} IF NOT EXISTS FOR (n:{label}) REQUIRE n.pgid IS UNIQUE"
            for label in NODES
        ]
        statements += [
            f"CREATE INDEX partgraph_{label}_{name} IF NOT EXISTS FOR (n:{label}) ON (n.{name})"
            for label, name in INDEXED
        ]
        for statement in [*statements, "CALL db.awaitIndexes()", NEW_FORMAT]:
            self._change_schema(statement)

    def require_writable(self) -> None:
        """The server refuses a write itself."""

    def mark_migrated(self) -> None:
        self.write(lambda transaction: transaction.run(f"{HEADER} REMOVE s.migrating"))

    def _change_schema(self, statement: str) -> None:
        """IF NOT EXISTS is not atomic: it fails while another process is making the same thing, and holds after."""
        deadline = time.monotonic() + RETRY_SECONDS
        while True:
            try:
                self.write(lambda transaction: transaction.run(statement))
                return
            except StoreError as error:
                if ".Schema." not in (getattr(error.__cause__, "code", None) or "") or time.monotonic() > deadline:
                    raise
            time.sleep(0.2)

    def read[T](self, work: Callable[[Transaction], T]) -> T:
        with self._session() as session:
            return session.execute_read(lambda transaction: work(_Transaction(transaction)))

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        def flushed(managed: neo4j.ManagedTransaction) -> T:
            result = work(transaction := _Transaction(managed))
            transaction.flush()
            return result

        with self._session() as session:
            return session.execute_write(flushed)

    @contextmanager
    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any],
        seconds: float,
        named: bool = False,
        cancelled: Cancelled = None,
    ) -> Iterator[Table]:
        mark = uuid4().hex
        with (
            self._session(default_access_mode=neo4j.READ_ACCESS) as session,
            watching(cancelled, partial(self._terminate, mark)),
        ):
            try:
                with session.begin_transaction({"partgraph": mark}, seconds) as transaction:
                    if not named:
                        require_reading(transaction, cypher, parameters)
                    result = transaction.run(cypher, dict(parameters))
                    yield list(result.keys()), ([_plain(value) for value in record] for record in result)
            except OverflowError as error:
                raise QueryError(f"The query failed: {error}") from error
            except Neo4jError as error:
                if "TimedOut" in (error.code or ""):
                    raise TimeoutError from error
                if error.code == "Neo.ClientError.Statement.ParameterMissing":
                    raise missing_parameters((error.message or "").partition(": ")[2].split(", ")) from error
                raise QueryError(f"The query failed: {error.message}") from error

    def _terminate(self, mark: str) -> None:
        with self._session(default_access_mode=neo4j.READ_ACCESS) as session:
            if ids := session.run(MARKED, mark=mark).value():
                session.run("TERMINATE TRANSACTIONS $ids", ids=ids).consume()

    def close(self) -> None:
        self._driver.close()

    @contextmanager
    def _session(self, **options: Any) -> Iterator[neo4j.Session]:
        try:
            bookmarks = self._driver.execute_query_bookmark_manager  # A cluster's readers then see our writes.
            with self._driver.session(database=self._database, bookmark_manager=bookmarks, **options) as session:
                yield session
        except AuthError as error:
            raise StoreError(f"{self.address} refused the login; set NEO4J_USERNAME and NEO4J_PASSWORD.") from error
        except ClientError as error:
            raise StoreError(f"{self.address} refused the request: {error.message}") from error
        except Neo4jError as error:
            raise StoreError(
                f"{self.address} failed ({error.message}); check its disk and its log, then run the command again."
            ) from error
        except IncompleteCommit as error:
            raise StoreError(
                f"{self.address} went away during a commit, which took effect wholly or not at all; see `partgraph "
                "history`, or run `ingest` or `learn` again."
            ) from error
        except DriverError as error:
            raise StoreError(
                f"Neo4j cannot be reached at {self.address} ({str(error).splitlines()[0]}); check that it is running "
                "and that the scheme suits its encryption, then run the command again."
            ) from error


def _plain(value: Any) -> Any:
    """A node or relationship as its properties, and a path as its nodes and relationships."""
    if isinstance(value, Path):
        return {"nodes": _plain(list(value.nodes)), "relationships": _plain(list(value.relationships))}
    if isinstance(value, Entity | dict):
        return {name: _plain(item) for name, item in sorted(value.items())}
    return [_plain(item) for item in value] if isinstance(value, list) else value
