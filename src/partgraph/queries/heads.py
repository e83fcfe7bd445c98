"""Where each category stands, and the check that it still does."""

from collections.abc import Iterable

from partgraph.data.rows import Head
from partgraph.data.text import natural
from partgraph.errors import ConflictError
from partgraph.store import revisions, rows
from partgraph.store.engine import Transaction
from partgraph.store.ids import revision_id
from partgraph.store.revisions import FORGOTTEN, Revision


def heads(tx: Transaction) -> list[Head]:
    """The head of every category, forgotten ones too, in order of name."""
    ends = sorted(rows.nodes(tx, "Revision", action=[FORGOTTEN]), key=lambda row: row["number"])
    last = {row["category"]: row["number"] for row in ends}
    last |= {row["pgid"]: row["revision"] for row in rows.nodes(tx, "Category")}
    found = revisions.by_id(tx, [revision_id(*pair) for pair in last.items()])
    return sorted((_head(tx, revision) for revision in found), key=lambda head: (natural(head.name), head.id))


def require_unchanged(tx: Transaction, expected: Iterable[Head]) -> None:
    """Refuse to go on unless each category is at its head still, and its name stands for it."""
    now = {head.id: head for head in heads(tx)}
    for head in expected:
        if head.id not in now or now[head.id].revision != head.revision:
            raise ConflictError(f"The category {head.name!r} has been changed meanwhile; look at it again first.")
        if now[head.id].shadowed:
            raise ConflictError(f"The name {head.name!r} now belongs to another category; rename that one first.")


def _head(tx: Transaction, last: Revision) -> Head:
    forgotten = last.action == FORGOTTEN
    shadowed = forgotten and revisions.find_history(tx, last.name)[0].category != last.category
    return Head(last.category, last.name, last.number, last.kind, forgotten, shadowed)
