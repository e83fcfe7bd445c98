"""`query`, `list` and `history`: questions that need nothing but the store."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from partgraph.data.rows import CategorySummary, Change, Head
from partgraph.data.text import natural
from partgraph.errors import NotFoundError, QueryError
from partgraph.queries.guard import reading_statement
from partgraph.queries.heads import heads
from partgraph.queries.named import NAMED
from partgraph.queries.ordering import in_natural_order
from partgraph.store import lookup, revisions, rows, statements
from partgraph.store.engine import Row, Table, Transaction, missing_parameters
from partgraph.store.revisions import Revision
from partgraph.store.store import Store
from partgraph.store.watching import Cancelled


@contextmanager
def stream(
    store: Store, query: str, parameters: Mapping[str, Any], seconds: float, cancelled: Cancelled = None
) -> Iterator[Table]:
    """The columns and rows of a named query, or of Cypher that only reads, within a time limit."""
    if query not in NAMED and re.fullmatch(r"\s*[\w-]*\s*", query):
        raise QueryError(f"There is no named query {query!r}; `partgraph query` alone lists the names.")
    if store.engine.guards_queries and query not in NAMED:
        cypher = query.removeprefix("\ufeff")
        needed = {name for name in parameters if name in cypher}  # The server says which others it lacks.
    else:
        cypher, needed = reading_statement(NAMED[query].cypher if query in NAMED else query)
    if missing := needed - parameters.keys():
        raise missing_parameters(missing)
    if not 0 < seconds <= 86_400:
        raise QueryError("The time limit is a number of seconds above 0, and at most a day.")
    given = {name: parameters[name] for name in needed}
    store.require()
    if query in NAMED and given:
        store.read(lambda tx: _require_subjects(tx, **given))
    try:
        with store.engine.query(cypher, given, seconds, named=query in NAMED, cancelled=cancelled) as table:
            columns, found = table
            if query in NAMED:
                found = in_natural_order(cypher, found, lambda row, column: row[columns.index(column)])
            yield columns, found
    except TimeoutError as error:
        raise QueryError(f"The query took more than {seconds:g} seconds; narrow it, or raise --timeout.") from error


def named_rows(tx: Transaction, name: str, **parameters: str) -> list[Row]:
    """A named query's rows within a transaction, and so without a time limit."""
    _require_subjects(tx, **parameters)
    cypher = NAMED[name].cypher
    return list(in_natural_order(cypher, tx.run(cypher, **parameters), lambda row, column: row[column]))


def _require_subjects(tx: Transaction, category: Any = None, part: Any = None, photo: Any = None) -> None:
    """A misspelt name is an error, and not an empty answer."""
    pgids = [] if category is None else rows.pgids(tx, "Category", name=[str(category)])
    if category is not None and not pgids:
        raise revisions.no_category(category)
    if part is not None and not rows.pgids(tx, "Part", category=pgids, name=[str(part)]):
        raise no_part(category, part)
    if photo is not None and photo not in ((image := lookup.find_image(tx, str(photo)))["name"], image["pgid"]):
        raise NotFoundError(f"A query takes a photo's name or its whole key; give {image['pgid']}.")


def no_part(category: str, part: str) -> NotFoundError:
    """The error for a part that a category lacks."""
    return NotFoundError(f"The category {category!r} has no part {part!r}; the query `parts` lists those it has.")


def summaries(tx: Transaction) -> list[CategorySummary]:
    """A summary of each category, in order of name."""
    photos = {row["category"]: row["photos"] for row in tx.run(statements.PHOTO_COUNTS)}
    parts = Counter(row["category"] for row in rows.nodes(tx, "Part"))
    return [
        CategorySummary(
            row["name"], row["revision"], photos.get(row["pgid"], 0), row["occurrences"], parts[row["pgid"]]
        )
        for row in sorted(rows.nodes(tx, "Category"), key=lambda row: natural(row["name"]))
    ]


def history(tx: Transaction, name: str | None) -> list[Change]:
    """The revisions of one category or of all, each with the photos and occurrences that count at it."""
    if name is None:
        histories = [revisions.history(tx, pgid) for pgid in sorted(rows.distinct(tx, "Revision", "category"))]
    else:
        histories = [revisions.require_history(tx, name)]
    histories.sort(key=lambda found: natural(found[-1].name))
    return [change for found in histories for change in _changes(tx, found)]


def histories(tx: Transaction, pgid: str | None) -> dict[Head, list[Change]]:
    """The revisions of one category or of all, by head."""
    wanted = [head for head in heads(tx) if pgid in (None, head.id)]
    return {head: list(_changes(tx, revisions.history(tx, head.id))) for head in wanted}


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
