"""The taxonomy and the context follow from the rest of a store, and follow each change to it, whoever makes it."""

from partgraph.store.engine import Transaction
from partgraph.store.ids import detection_photo
from partgraph.store.schema import SEARCHED


def follow(tx: Transaction) -> None:
    """Bring both up to date with what the transaction has written."""
    if changed := {row["pgid"] for row in tx.written["Category"]}:
        from partgraph.store import taxonomy

        taxonomy.refresh(tx, sorted(changed))
    photos = {row["target"] for row in tx.written[str(SEARCHED)]}
    if photos := photos | {detection_photo(row["pgid"]) for row in tx.written["Detection"]}:
        from partgraph.store import context

        context.refresh(tx, sorted(photos))
