"""An abstracted class's closure in the store: as a blob for each revision that changed it, and as a subgraph."""

from collections.abc import Sequence

from partgraph.data.exemplar import Closure
from partgraph.store import codec, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import closure_id
from partgraph.store.schema import (
    CLOSURE_LABELS,
    HAS_ABSTRACTION,
    Link,
)


def load(tx: Transaction, pgid: str, number: int) -> tuple[Closure, list[str]]:
    """A closure, and the pgids of the evidence that holds its exemplars."""
    return codec.unpack_closure(codec.load(tx, closure_id(pgid, number)))


def save(tx: Transaction, pgid: str, number: int, closure: Closure, evidence: Sequence[Row]) -> None:
    """Store a closure as that of revision `number`."""
    tx.put(closure_id(pgid, number), codec.pack_closure(closure, [row["pgid"] for row in evidence]))


def replace_subgraph(tx: Transaction, pgid: str, nodes: dict[str, list[Row]], links: dict[Link, list[Row]]) -> None:
    """Make these the nodes and links of a class's closure."""
    for link in links:
        rows.delete_links(tx, link, "target" if link == HAS_ABSTRACTION else "source", category=[pgid])
    for label in CLOSURE_LABELS:
        rows.replace_nodes(tx, label, nodes[label], category=[pgid])
    for link, found_links in links.items():
        rows.create_links(tx, link, found_links)
