"""A store on either engine: its header, and the rule that writers take turns."""

from collections.abc import Callable
from copy import copy
from pathlib import Path
from typing import Any, Protocol, Self

from partgraph.errors import NotFoundError, StoreError
from partgraph.store import statements
from partgraph.store.engine import Engine, Transaction, require_format
from partgraph.store.schema import FORMAT


class Upkeep(Protocol):
    """The work on a store that takes algorithms, and so is given to it from above."""

    def follow(self, tx: Transaction) -> None:
        """Bring derived data up to date with what the transaction has written."""

    def migrate(self, engine: Engine, write: Callable[[Callable[[Transaction], Any]], Any]) -> None:
        """Bring a store of an older format up to date."""


class Store:
    def __init__(self, address: str | Path, upkeep: Callable[[], Upkeep]) -> None:
        """`upkeep` is first called by a write, and only the address's engine is imported, so reading starts quickly."""
        self._upkeep = upkeep
        self.engine: Engine
        self._checks: tuple[Callable[[Transaction], None], ...] = ()
        if "://" in str(address):
            from partgraph.store.server import Server  # noqa: PLC0415

            self.engine = Server(str(address))
        else:
            from partgraph.store.embedded import Embedded  # noqa: PLC0415

            self.engine = Embedded(Path(address).expanduser())

    def checking(self, check: Callable[[Transaction], None]) -> Self:
        """The same store, in which every write begins with a check that may refuse it."""
        other = copy(self)
        other._checks += (check,)
        return other

    def backbone(self) -> str | None:
        """The backbone of the stored descriptors, or None if there is no store yet."""
        header = self.engine.read(lambda tx: tx.run(statements.HEADER)) if self.engine.exists() else []
        return header[0]["backbone"] if header else None

    def create(self, backbone: str) -> None:
        """Make the store if there is none, and refuse one that has another backbone."""
        if self.backbone() is None:
            self.engine.create()
            self.engine.write(lambda tx: tx.run(statements.CREATE_HEADER, format=FORMAT, backbone=backbone))
        self.require_backbone(backbone)

    def require_backbone(self, backbone: str) -> None:
        """Refuse a store that holds another backbone's descriptors."""
        if (stored := self.backbone()) not in (None, backbone):
            raise StoreError(
                f"{self.engine.address} holds descriptors of the backbone {stored}, which cannot mix with those of "
                f"{backbone}; use another --store."
            )

    def require(self) -> None:
        """Refuse a store that does not exist, and migrate one that is outdated."""
        if not self.engine.exists():
            raise NotFoundError(f"There is no store at {self.engine.address}; run `partgraph learn`, or give --store.")
        if self.engine.is_outdated():
            self._upkeep().migrate(self.engine, self._write)

    def read[T](self, work: Callable[[Transaction], T]) -> T:
        """The result of `work`, run in one transaction that only reads."""
        self.require()
        return self.engine.read(work)

    def snapshot[T](self, work: Callable[[Transaction], T]) -> T:
        """Read in many statements that all see one state. Where a read cannot promise that, writers must wait."""
        return self.read(work) if self.engine.reads_are_stable else self.write(work)

    def write[T](self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in one transaction, with no other writer at work: what it reads stays true until it commits.

        The taxonomy and the context are brought up to date in the same transaction.
        """
        self.engine.require_writable()
        self.require()
        return self._write(work)

    def _write[T](self, work: Callable[[Transaction], T]) -> T:
        upkeep = self._upkeep()  # before the lock is taken

        def in_turn(tx: Transaction) -> T:
            # Neo4j reads committed data only, and takes no lock to read; writing the header first takes one.
            for header in tx.run(statements.TAKE_TURN):
                require_format(header["format"], self.engine.address)
            for check in self._checks:
                check(tx)
            result = work(tx)
            upkeep.follow(tx)
            return result

        return self.engine.write(in_turn)
