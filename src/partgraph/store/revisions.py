"""A category's history: its revisions, and the evidence that each one added.

A revision holds no descriptors: only its base, the names, and which nodes were parts. Its model is the fold of the
evidence along its chain of bases. So any revision can be built again, and a forgotten photo leaves them all at once.
"""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from partgraph.errors import NotFoundError
from partgraph.store import rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import revision_id

FORGOTTEN = "forget"  # the action of a revision at which a category has no model
ROLLBACK = "rollback to "  # how the action of a rollback starts


@dataclass(frozen=True)
class Revision:
    category: str  # the category's pgid, which outlasts its names
    number: int
    base: int  # the revision that it was made from, or 0
    name: str
    action: str
    time: str
    parts: tuple[int, ...]
    part_names: dict[int, str]
    next_part: int
    closure: int
    texel: dict[str, Any]
    into: tuple[str, int] | None = None  # if a merge forgot it: the kept category's pgid, and the merge's revision

    @property
    def kind(self) -> str:
        return "abstracted" if self.closure else "texel" if self.texel else "learned"


def history(tx: Transaction, category: str) -> list[Revision]:
    """Oldest first: revision n is at index n - 1."""
    return sorted(map(_revision, rows.nodes(tx, "Revision", category=[category])), key=lambda r: r.number)


def revision(tx: Transaction, category: str, number: int) -> Revision:
    """One revision of a category, by number."""
    return _revision(rows.nodes(tx, "Revision", pgid=[revision_id(category, number)])[0])


def by_id(tx: Transaction, pgids: list[str]) -> list[Revision]:
    """The revisions that have these pgids."""
    return list(map(_revision, rows.nodes(tx, "Revision", pgid=pgids)))


def find_history(tx: Transaction, name: str) -> list[Revision]:
    """The history of the category with this name, or else of the last one that was forgotten under it, or nothing."""
    if living := rows.pgids(tx, "Category", name=[name]):
        return history(tx, living[0])
    forgotten = rows.nodes(tx, "Revision", name=[name], action=[FORGOTTEN])
    for row in sorted(forgotten, key=lambda row: row["time"], reverse=True):
        if (found := history(tx, row["category"]))[-1].number == row["number"]:
            return found
    return []


def require_history(tx: Transaction, name: str) -> list[Revision]:
    """The history that `find_history` gives, which must not be empty."""
    if not (found := find_history(tx, name)):
        raise no_category(name)
    return found


def no_category(name: str) -> NotFoundError:
    """The error for a name that no category has."""
    return NotFoundError(f"The store has no category {name!r}; `partgraph list` shows what it has.")


def new_category_id(tx: Transaction, seed: str) -> str:
    """An id that depends on the input alone, so that equal runs make equal stores."""
    while True:
        seed = hashlib.sha256(seed.encode()).hexdigest()[:16]
        if not rows.pgids(tx, "Revision", category=[seed]):
            return seed


def now() -> str:
    """The time in UTC, as ISO 8601."""
    return datetime.now(UTC).isoformat(timespec="seconds")


def add(tx: Transaction, new: Revision) -> None:
    """Store a revision."""
    rows.create_nodes(tx, "Revision", [_row(new)])


def rewrite(tx: Transaction, changed: Sequence[Revision]) -> None:
    """The past changes only to erase a photo from it."""
    rows.update_nodes(tx, "Revision", map(_row, changed))


def chain(revisions: Sequence[Revision], number: int) -> Iterator[int]:
    """The number of a revision, and then those of its bases, latest first."""
    while number:
        yield number
        number = revisions[number - 1].base


def line(revisions: Sequence[Revision], number: int) -> int:
    """The first revision among the bases of this one."""
    return min(chain(revisions, number))


def evidence(tx: Transaction, revisions: Sequence[Revision], number: int) -> list[Row]:
    """The Evidence nodes that count at a revision, in the order in which they were folded: each photo's latest."""
    counted = set(chain(revisions, number))
    found = [row for row in rows.nodes(tx, "Evidence", category=[revisions[0].category]) if row["revision"] in counted]
    found.sort(key=lambda row: (row["revision"], row["position"]))
    latest = {row["image"]: row for row in found}
    return [row for row in found if latest[row["image"]] is row]


def current(tx: Transaction, category: str) -> list[Row]:
    """The Evidence nodes that count now."""
    found = history(tx, category)
    return evidence(tx, found, len(found))


def _row(one: Revision) -> Row:
    state = {"parts": one.parts, "names": one.part_names, "next": one.next_part, "closure": one.closure}
    return vars(one) | {
        "pgid": revision_id(one.category, one.number),
        "state": json.dumps(state | {"texel": one.texel} | ({"into": one.into} if one.into else {})),
    }


def _revision(row: Row) -> Revision:
    state = json.loads(row["state"])
    names = {int(part): name for part, name in state["names"].items()}
    plain = {name: row[name] for name in ("category", "number", "base", "name", "action", "time")}
    into = tuple(state["into"]) if "into" in state else None
    kind = {"closure": state["closure"], "texel": state.get("texel", {}), "into": into}
    return Revision(**plain, parts=tuple(state["parts"]), part_names=names, next_part=state["next"], **kind)
