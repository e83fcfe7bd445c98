"""Class ids. A category keeps its own for good, through renames and while it is forgotten, and none is used again."""

from partgraph.store import rows
from partgraph.store.engine import Row, Transaction


def assign(tx: Transaction, pgids: list[str]) -> None:
    """Give the next ids, in order of name, to those of the categories that have none."""
    if new := sorted(set(pgids) - set(rows.pgids(tx, "ClassId", pgid=pgids))):
        last = max((row["number"] for row in rows.nodes(tx, "ClassId")), default=0)
        living = sorted(rows.nodes(tx, "Category", pgid=new), key=lambda row: row["name"])
        rows.create_nodes(tx, "ClassId", [row | {"number": number} for number, row in enumerate(living, last + 1)])


def free(tx: Transaction, wanted: list[Row]) -> list[Row]:
    """Those of some ClassId nodes from another store whose numbers this one has not given away."""
    taken = {row["number"] for row in rows.nodes(tx, "ClassId")} if wanted else set()
    return [row for row in wanted if row["number"] not in taken]


def numbered(tx: Transaction, names: dict[str, str] | None = None) -> list[str | None]:
    """The name of class 1, class 2 and so on, or None for one that is not among the `names`, which are by pgid.

    The default is every category.
    """
    names = {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")} if names is None else names
    found = {row["number"]: names[row["pgid"]] for row in rows.nodes(tx, "ClassId", pgid=list(names))}
    return [found.get(number) for number in range(1, max(found, default=0) + 1)]
