"""`history`."""

from collections.abc import Iterator

from partgraph.data.results import Change
from partgraph.store import revisions, rows
from partgraph.store.engine import Transaction
from partgraph.store.revisions import Revision


def history(tx: Transaction, name: str | None) -> list[Change]:
    """The revisions of one category or of all, each with the photos and occurrences that count at it."""
    if name is None:
        histories = [revisions.history(tx, pgid) for pgid in sorted(rows.distinct(tx, "Revision", "category"))]
    else:
        histories = [revisions.require_history(tx, name)]
    return [change for found in sorted(histories, key=lambda found: found[-1].name) for change in _changes(tx, found)]


def _changes(tx: Transaction, found: list[Revision]) -> Iterator[Change]:
    added: dict[int, dict[str, int]] = {revision.number: {} for revision in found}
    for row in rows.nodes(tx, "Evidence", category=[found[0].category]):
        added[row["revision"]][row["image"]] = row["occurrences"]
    last_use = {revision.base: revision.number for revision in found}
    counted: dict[int, dict[str, int]] = {}  # occurrences by photo, at each revision that a later one is based on
    for revision in found:
        own = counted.get(revision.base, {}) | added[revision.number]  # A photo's new evidence replaces its old.
        counted = {
            n: held for n, held in (counted | {revision.number: own}).items() if last_use.get(n, 0) > revision.number
        }
        photos = sum(occurrences > 0 for occurrences in own.values())
        yield Change(revision.name, revision.number, revision.time, revision.action, photos, sum(own.values()))
