"""Statements that follow from the schema: making, reading, changing and deleting the rows of any label or link."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from partgraph.store.engine import Row, Transaction
from partgraph.store.schema import IN_IMAGE, NODES, Columns, Link

BATCH = 5000  # rows a statement
ONE_BY_ONE = 256  # nodes whose links are followed singly, a millisecond each; for more, one scan is cheaper
ROUNDING = 1e-5  # by which single-precision results may differ between machines
ENDS: Columns = {"source": str, "target": str}


def create_nodes(tx: Transaction, label: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Make a node for each row."""
    _unwind(tx, label, f"CREATE (:{label} {_from_row(NODES[label])})", NODES[label], rows)


def update_nodes(tx: Transaction, label: str, rows: Iterable[Mapping[str, Any]]) -> None:
    """Set the properties of the nodes with these rows' pgids."""
    changes = ", ".join(f"n.`{name}` = row.`{name}`" for name in NODES[label] if name != "pgid")
    _unwind(tx, label, f"MATCH (n:{label} {{pgid: row.pgid}}) SET {changes}", NODES[label], rows)


def replace_nodes(tx: Transaction, label: str, rows: list[Row], **among: list[str]) -> set[str]:
    """Make `rows` the nodes that have the given values, and return the new pgids. Those that stay keep their links."""
    old, wanted = set(pgids(tx, label, **among)), {row["pgid"] for row in rows}
    delete_nodes(tx, label, sorted(old - wanted))
    update_nodes(tx, label, [row for row in rows if row["pgid"] in old])
    create_nodes(tx, label, [row for row in rows if row["pgid"] not in old])
    return wanted - old


def delete_nodes(tx: Transaction, label: str, pgids: Iterable[str]) -> None:
    """Delete nodes with their links."""
    gone = [{"pgid": pgid} for pgid in pgids]
    _unwind(tx, label, f"MATCH (n:{label} {{pgid: row.pgid}}) DETACH DELETE n", {"pgid": str}, gone)


def nodes(tx: Transaction, label: str, **among: list[str]) -> list[Row]:
    """The nodes of a label whose given properties have one of the given values, in order of pgid."""
    columns = ", ".join(f"n.`{name}` AS `{name}`" for name in NODES[label])
    return sorted(_on_nodes(tx, label, among, f"RETURN {columns}"), key=lambda row: row["pgid"])


def distinct(tx: Transaction, label: str, column: str, **among: list[str]) -> set[str]:
    """The values that one property has among the chosen nodes."""
    return {row["value"] for row in _on_nodes(tx, label, among, f"RETURN DISTINCT n.`{column}` AS value")}


def pgids(tx: Transaction, label: str, **among: list[str]) -> list[str]:
    """The pgids of the chosen nodes, in order."""
    return sorted(distinct(tx, label, "pgid", **among))


def create_links(tx: Transaction, link: Link, rows: Iterable[Mapping[str, Any]]) -> None:
    """Make a link for each row, from its `source` to its `target`."""
    # One MATCH with two patterns would be a cross product on the embedded engine.
    ends = f"MATCH (a:{link.source} {{pgid: row.source}}) MATCH (b:{link.target} {{pgid: row.target}})"
    _unwind(tx, link, f"{ends} CREATE (a)-[:{link.type} {_from_row(link.columns)}]->(b)", ENDS | link.columns, rows)


def replace_links(tx: Transaction, link: Link, old: Iterable[Row], new: Iterable[Row]) -> None:
    """Turn the links `old` into `new`, writing only what differs. No two of them join the same two nodes."""
    before, after = ({(row["source"], row["target"]): row for row in rows} for rows in (old, new))
    pattern = f"(:{link.source} {{pgid: row.source}})-[r:{link.type}]->(:{link.target} {{pgid: row.target}})"
    _unwind(
        tx, link, f"MATCH {pattern} DELETE r", ENDS, [row for ends, row in before.items() if after.get(ends) != row]
    )
    create_links(tx, link, [row for ends, row in after.items() if before.get(ends) != row])


def links(tx: Transaction, link: Link, end: str = "source", **among: list[str]) -> list[Row]:
    """The links whose node at one `end` has one of the given values, in a fixed order."""
    columns = "".join(f", r.`{name}` AS `{name}`" for name in link.columns)
    found = _on_links(tx, link, end, among, f"RETURN a.pgid AS source, b.pgid AS target{columns}")
    return sorted(found, key=lambda row: tuple(row.values()))


def delete_links(tx: Transaction, link: Link, end: str = "source", **among: list[str]) -> None:
    """Delete the links whose `end` is one of the chosen nodes."""
    tx.written[str(link)] += _on_links(tx, link, end, among, "DELETE r RETURN a.pgid AS source, b.pgid AS target")


def agree(some: Sequence[Row], others: Sequence[Row]) -> bool:
    """Whether the rows are the same, but for the rounding of floats."""

    def close(one: Any, other: Any) -> bool:
        return one == other or (isinstance(one, float) and math.isclose(one, other, rel_tol=ROUNDING, abs_tol=ROUNDING))

    return len(some) == len(others) and all(
        one.keys() == other.keys() and all(close(one[name], other[name]) for name in one)
        for one, other in zip(some, others, strict=True)
    )


def _on_nodes(tx: Transaction, label: str, among: Mapping[str, list[str]], clauses: str) -> list[Row]:
    """Run `clauses` on each node `n` with the given values.

    For `IN`, the embedded engine compares every node with every value. Unwound, a pgid is looked up.
    """
    among = {name: sorted(set(values)) for name, values in among.items()}
    if label == IN_IMAGE.source and among.keys() & {"image", "pgid"} == {"image"} and not tx.indexed:
        among["pgid"] = [row["source"] for row in links(tx, IN_IMAGE, "target", pgid=among.pop("image"))]
    if lead := next((name for name in ("pgid", "image") if name in among), None):
        match = f"UNWIND ${lead} AS wanted MATCH (n:{label} {{{lead}: wanted}})"
        return tx.run(f"{match} WHERE {_where('n', among.keys() - {lead})} {clauses}", **among)
    return tx.run(f"MATCH (n:{label}) WHERE {_where('n', among)} {clauses}", **among)


def _on_links(tx: Transaction, link: Link, end: str, among: Mapping[str, list[str]], clauses: str) -> list[Row]:
    """Run `clauses` on each link `r`, from `a` to `b`, that has the given values at one end."""
    near, far = ("a", "b") if end == "source" else ("b", "a")
    pattern = f"(a:{link.source})-[r:{link.type}]->(b:{link.target})"
    if among.keys() == {"pgid"} and not tx.indexed:  # The embedded engine follows links from one node, or scans all.
        if len(wanted := sorted(set(among["pgid"]))) > ONE_BY_ONE:
            return tx.run(f"UNWIND $pgids AS id MATCH {pattern} WHERE {near}.pgid = id {clauses}", pgids=wanted)
        statement = f"MATCH {pattern} WHERE {near}.pgid = $pgid {clauses}"
        return [row for pgid in wanted for row in tx.run(statement, pgid=pgid)]
    return tx.run(f"MATCH {pattern} WHERE {_where(near, among)} AND {_where(far, [])} {clauses}", **among)


def _where(node: str, among: Iterable[str]) -> str:
    return " AND ".join([f"{node}.pgid IS NOT NULL", *(f"{node}.`{name}` IN ${name}" for name in sorted(among))])


def _from_row(columns: Columns) -> str:
    return "{" + ", ".join(f"`{name}`: row.`{name}`" for name in columns) + "}" if columns else ""


def _unwind(
    tx: Transaction, what: str | Link, clauses: str, columns: Columns, rows: Iterable[Mapping[str, Any]]
) -> None:
    # The embedded engine swaps values between rows whose keys differ in order, and refuses NumPy's scalars.
    typed = [{name: kind(row[name]) for name, kind in columns.items()} for row in rows]
    tx.written[str(what)] += typed
    for start in range(0, len(typed), BATCH):
        tx.for_each(typed[start : start + BATCH], clauses)
