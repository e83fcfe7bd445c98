"""The schema as LadybugDB declares it."""

from collections.abc import Iterator
from itertools import groupby

from partgraph.store.schema import LINKS, NODES, Columns

TYPES = {str: "STRING", int: "INT64", float: "DOUBLE", bool: "BOOLEAN"}


def tables() -> Iterator[str]:
    """The statements that make each table that is missing."""
    for label, columns in NODES.items():
        yield f"CREATE NODE TABLE IF NOT EXISTS {label} ({', '.join(_declared(columns))}, PRIMARY KEY (pgid))"
    for kind, group in groupby(sorted(LINKS, key=lambda link: link.type), key=lambda link: link.type):
        links = list(group)
        ends = [f"FROM {link.source} TO {link.target}" for link in links]
        yield f"CREATE REL TABLE IF NOT EXISTS {kind} ({', '.join(ends + _declared(links[0].columns))})"


def _declared(columns: Columns) -> list[str]:
    return [f"`{name}` {TYPES[kind]}" for name, kind in columns.items()]
