"""A store on either engine: its header, and the rule that writers take turns."""

from collections.abc import Callable
from pathlib import Path

from partgraph.errors import NotFoundError, StoreError
from partgraph.store import derived, statements
from partgraph.store.engine import Engine, T, Transaction, require_format
from partgraph.store.schema import FORMAT


class Store:
    def __init__(self, address: str | Path) -> None:
        self.engine: Engine
        if "://" in str(address):
            from partgraph.store.server import Server

            self.engine = Server(str(address))
        else:
            from partgraph.store.embedded import Embedded

            self.engine = Embedded(Path(address).expanduser())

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
        if (stored := self.backbone()) not in (None, backbone):
            raise StoreError(
                f"{self.engine.address} holds descriptors of the backbone {stored}, which cannot mix with those of "
                f"{backbone}; use another --store."
            )

    def require(self) -> None:
        if not self.engine.exists():
            raise NotFoundError(f"There is no store at {self.engine.address}; run `partgraph learn`, or give --store.")
        if self.engine.is_outdated():
            from partgraph.store.migration import migrate

            migrate(self.engine, self._write)

    def read(self, work: Callable[[Transaction], T]) -> T:
        self.require()
        return self.engine.read(work)

    def snapshot(self, work: Callable[[Transaction], T]) -> T:
        """Read in many statements that all see one state. Where a read cannot promise that, writers must wait."""
        return self.read(work) if self.engine.reads_are_stable else self.write(work)

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` in one transaction, with no other writer at work: what it reads stays true until it commits.

        The taxonomy and the context are brought up to date in the same transaction.
        """
        self.engine.require_writable()
        self.require()
        return self._write(work)

    def _write(self, work: Callable[[Transaction], T]) -> T:
        def in_turn(tx: Transaction) -> T:
            # Neo4j reads committed data only, and takes no lock to read; writing the header first takes one.
            for header in tx.run(statements.TAKE_TURN):
                require_format(header["format"], self.engine.address)
            result = work(tx)
            derived.follow(tx)
            return result

        return self.engine.write(in_turn)
