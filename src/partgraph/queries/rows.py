"""Statements that follow from the schema: making, reading, changing and deleting the rows of any label or link."""

from collections.abc import Iterable, Mapping
from typing import Any

from partgraph.queries.engine import Row, Transaction
from partgraph.queries.schema import NODES, Columns, Link

BATCH = 5000  # rows a statement
ENDS: Columns = {"source": str, "target": str}


def create_nodes(tx: Transaction, label: str, rows: Iterable[Mapping[str, Any]]) -> None:
    _unwind(tx, f"CREATE (:{label} {_from_row(NODES[label])})", NODES[label], rows)


def update_nodes(tx: Transaction, label: str, rows: Iterable[Mapping[str, Any]]) -> None:
    changes = ", ".join(f"n.`{name}` = row.`{name}`" for name in NODES[label] if name != "pgid")
    _unwind(tx, f"MATCH (n:{label} {{pgid: row.pgid}}) SET {changes}", NODES[label], rows)


def replace_nodes(tx: Transaction, label: str, rows: list[Row], **among: list[str]) -> set[str]:
    """Make `rows` the nodes that have the given values, and return the new pgids. Those that stay keep their links."""
    old, wanted = set(pgids(tx, label, **among)), {row["pgid"] for row in rows}
    delete_nodes(tx, label, sorted(old - wanted))
    update_nodes(tx, label, [row for row in rows if row["pgid"] in old])
    create_nodes(tx, label, [row for row in rows if row["pgid"] not in old])
    return wanted - old


def delete_nodes(tx: Transaction, label: str, pgids: Iterable[str]) -> None:
    _unwind(tx, f"MATCH (n:{label} {{pgid: row.pgid}}) DETACH DELETE n", {"pgid": str}, [{"pgid": p} for p in pgids])


def nodes(tx: Transaction, label: str, **among: list[str]) -> list[Row]:
    """The nodes of a label whose given properties have one of the given values, in order of pgid."""
    columns = ", ".join(f"n.`{name}` AS `{name}`" for name in NODES[label])
    found = tx.run(f"MATCH (n:{label}) WHERE {_where('n', among)} RETURN {columns}", **among)
    return sorted(found, key=lambda row: row["pgid"])


def distinct(tx: Transaction, label: str, column: str, **among: list[str]) -> set[str]:
    found = tx.run(f"MATCH (n:{label}) WHERE {_where('n', among)} RETURN DISTINCT n.`{column}` AS value", **among)
    return {row["value"] for row in found}


def pgids(tx: Transaction, label: str, **among: list[str]) -> list[str]:
    return sorted(distinct(tx, label, "pgid", **among))


def create_links(tx: Transaction, link: Link, rows: Iterable[Mapping[str, Any]]) -> None:
    # One MATCH with two patterns would be a cross product on the embedded engine.
    ends = f"MATCH (a:{link.source} {{pgid: row.source}}) MATCH (b:{link.target} {{pgid: row.target}})"
    _unwind(tx, f"{ends} CREATE (a)-[:{link.type} {_from_row(link.columns)}]->(b)", ENDS | link.columns, rows)


def links(tx: Transaction, link: Link, end: str = "source", **among: list[str]) -> list[Row]:
    """The links whose node at one `end` has one of the given values, in a fixed order."""
    columns = "".join(f", r.`{name}` AS `{name}`" for name in link.columns)
    found = tx.run(f"{_matching(link, end, among)} RETURN a.pgid AS source, b.pgid AS target{columns}", **among)
    return sorted(found, key=lambda row: tuple(row.values()))


def delete_links(tx: Transaction, link: Link, end: str = "source", **among: list[str]) -> None:
    tx.run(f"{_matching(link, end, among)} DELETE r", **among)


def _matching(link: Link, end: str, among: Mapping[str, list[str]]) -> str:
    near, far = ("a", "b") if end == "source" else ("b", "a")
    pattern = f"(a:{link.source})-[r:{link.type}]->(b:{link.target})"
    return f"MATCH {pattern} WHERE {_where(near, among)} AND {_where(far, {})}"


def _where(node: str, among: Mapping[str, list[str]]) -> str:
    return " AND ".join([f"{node}.pgid IS NOT NULL", *(f"{node}.`{name}` IN ${name}" for name in among)])


def _from_row(columns: Columns) -> str:
    return "{" + ", ".join(f"`{name}`: row.`{name}`" for name in columns) + "}" if columns else ""


def _unwind(tx: Transaction, clauses: str, columns: Columns, rows: Iterable[Mapping[str, Any]]) -> None:
    # The embedded engine swaps values between rows whose keys differ in order, and refuses NumPy's scalars.
    typed = [{name: kind(row[name]) for name, kind in columns.items()} for row in rows]
    for start in range(0, len(typed), BATCH):
        tx.run(f"UNWIND $rows AS row {clauses}", rows=typed[start : start + BATCH])
