"""What the store needs of a graph database."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

from partgraph.errors import QueryError, StoreError
from partgraph.store.schema import FORMAT
from partgraph.store.watching import Cancelled

Row = dict[str, Any]
Table = tuple[list[str], Iterator[list[Any]]]  # column names, and rows as they come


class Transaction(Protocol):
    indexed: bool  # whether properties other than the pgid have indexes, and a list of values can use one
    written: defaultdict[str, list[Row]]  # the rows made, changed or deleted so far, by label or link

    def run(self, statement: str, /, **parameters: Any) -> list[Row]:
        """The rows of one Cypher statement."""

    def for_each(self, rows: list[Row], clauses: str) -> None:
        """Run `clauses` with each of the rows as `row`. They have the same keys, in the same order."""

    def put(self, pgid: str, content: bytes) -> None:
        """Store a blob under an id that has none."""

    def get(self, pgid: str) -> bytes | None:
        """A blob's content, or None."""

    def get_many(self, pgids: list[str]) -> dict[str, bytes]:
        """Those of the blobs that exist."""

    def drop(self, pgids: list[str]) -> None:
        """Delete blobs."""


class Engine(Protocol):
    address: str  # safe to show
    guards_queries: bool  # whether `query` itself refuses a statement that does more than read the graph
    reads_are_stable: bool  # whether no write can commit during a `read`

    def exists(self) -> bool:
        """Whether a store has been made here. It changes nothing, and refuses a store of a newer format."""

    def is_outdated(self) -> bool:
        """Whether a store that `exists` has an older format, or was left in the middle of its migration."""

    def create(self) -> None:
        """Make the tables or constraints that are missing. From then on, an older partgraph cannot write."""

    def require_writable(self) -> None:
        """Refuse a store that is known to take no changes."""

    def mark_migrated(self) -> None:
        """Record that the store has the current format."""

    def read[T](self, work: Callable[[Transaction], T]) -> T:
        """The result of `work`, run in one transaction that only reads."""

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in one transaction. It may be run again if the transaction fails."""

    def query(
        self,
        cypher: str,
        parameters: Mapping[str, Any],
        seconds: float,
        named: bool = False,
        cancelled: Cancelled = None,
    ) -> AbstractContextManager[Table]:
        """Run a statement that only reads. Nodes and relationships come back as plain dictionaries.

        A `named` one is partgraph's own, and known to heed the engine's time limit. Any other is stopped once it is
        `cancelled`.
        """

    def close(self) -> None:
        """Release the engine's connections."""


def require_format(found: int, address: str) -> None:
    """Refuse a format that is newer than this version's."""
    if found > FORMAT:
        raise StoreError(f"{address} has format {found} and this partgraph reads format {FORMAT}; upgrade partgraph.")


def missing_parameters(names: Iterable[str]) -> QueryError:
    """The error that asks for these parameters."""
    return QueryError(f"The query needs {' '.join(f'--param {name}=…' for name in sorted(names))}.")
