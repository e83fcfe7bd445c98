"""Rows of named queries with part-2 before part-10, an order for which Cypher has no words."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any

from partgraph.data.text import natural

NAMES = {"category", "other", "one", "part", "neighbour", "parent", "child", "subcategory"}  # columns that hold one


def in_natural_order[R](cypher: str, rows: Iterable[R], cell: Callable[[R, str], Any]) -> Iterator[R]:
    """The query's rows, reordered only where its last ORDER BY comes down to a name. `cell` reads a row's column."""
    terms = [term.split() for term in cypher.rpartition("ORDER BY")[2].partition(" LIMIT")[0].split(",")]
    first = next((at for at, (column, *_) in enumerate(terms) if column in NAMES), None)
    if first is None:
        yield from rows
        return

    def key(column: str, row: R) -> tuple[bool, Any]:
        value = cell(row, column)
        return value is None, natural(value) if column in NAMES and value is not None else value

    for _tie, group in groupby(rows, lambda row: [cell(row, column) for column, *_ in terms[:first]]):
        tied = list(group)
        for column, *direction in reversed(terms[first:]):
            tied.sort(key=partial(key, column), reverse=direction == ["DESC"])
        yield from tied
