"""What a rollback across a merge means for the category that was absorbed."""

from collections.abc import Iterator

from partgraph.store import revisions, rows
from partgraph.store.engine import Transaction
from partgraph.store.revisions import FORGOTTEN, ROLLBACK, Revision


def undone(tx: Transaction, history: list[Revision], number: int) -> list[list[Revision]]:
    """The histories of the categories that are still absorbed, by merges that revision `number` does not have."""
    counted, line = set(revisions.chain(history, number)), revisions.line(history, number)
    return [
        other
        for other, end, merge in _absorbed(tx, history)
        if end == other[-1] and merge not in counted and revisions.line(history, merge) == line
    ]


def redone(tx: Transaction, history: list[Revision], number: int) -> dict[str, int]:
    """By name, the categories that are unchanged since they were parted from a merge that revision `number` has."""
    last = len(history) - (history[-1].action == FORGOTTEN)
    regained = set(revisions.chain(history, number)) - set(revisions.chain(history, last))
    return {
        other[-1].name: merge
        for other, end, merge in _absorbed(tx, history)
        if merge in regained and _origin(other, len(other)) == _origin(other, end.number - 1)
    }


def _absorbed(tx: Transaction, history: list[Revision]) -> Iterator[tuple[list[Revision], Revision, int]]:
    """Each time that a category went into this one: its history, its revision then, and the merge's revision."""
    for pgid in sorted(rows.distinct(tx, "Revision", "category", action=[FORGOTTEN])):
        for end in (other := revisions.history(tx, pgid)):
            if end.into and end.into[0] == history[0].category and end.into[1] <= len(history):
                yield other, end, end.into[1]


def _origin(history: list[Revision], number: int) -> int:
    """The revision that this one is equal to, and that is no rollback."""
    return next(n for n in revisions.chain(history, number) if not history[n - 1].action.startswith(ROLLBACK))
