"""Admitting only reading Cypher on Neo4j, by asking the server's own parser.

READ mode would still read files, call procedures and show the server's settings. The plan from EXPLAIN reveals those,
but it leaves out functions, and subqueries within an expression. So the statement is explained with the words that
begin them respelt, wherever they stand. In a string, a comment or a name that does no harm, and as a keyword it no
longer parses. Nothing here needs to know where a string ends, which differs between versions of Cypher.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

import neo4j
from neo4j.exceptions import CypherSyntaxError

from partgraph.errors import QueryError

MARK = "\N{LATIN LETTER ALVEOLAR CLICK}"  # a letter that no keyword has
CLAUSES = r"load|show|terminate|use|call(?!\s*[({])"  # A subquery's own clauses are checked like the rest.
ESCAPE = re.compile(r"(?<!\\)(?:\\\\)*\\(?:u([0-9a-fA-F]{4})?|U([0-9a-fA-F]{8}))")
READING_OPERATOR = re.compile(
    r"""
      \w*(Scan|Seek|SeekByRange|TypeLookup|NodeLookup|IndexSearch|FromCountStore|Join|SemiApply|ConditionalApply)
    | \w*(Expand|ShortestPath|Repeat|RepeatOptions|Aggregation|Distinct|Union|Sort|Top|Limit|Unwind)
    | Triadic\w+ | AssertSame\w+ | RemoteBatchProperties\w* | Argument\w* | Anti | Apply | RollUpApply | Optional
    | CacheProperties | CartesianProduct | Eager | EmptyResult | Filter | Input | NullifyMetadata | PathPropagatingBFS
    | PreserveOrder | ProduceResults | ProjectEndpoints | Projection | Skip
    """,
    re.VERBOSE,
)


def require_reading(transaction: neo4j.Transaction, cypher: str, parameters: Mapping[str, Any]) -> None:
    """Raises `QueryError` unless the statement only reads the graph. It is planned, and never run."""
    _refuse_spelt_keywords(cypher)
    summary = _explain(transaction, cypher, parameters, CLAUSES)
    if summary.query_type != "r" or not summary.plan:
        raise QueryError("A query only reads, and this one would change the database or manage the server.")
    for operator in _operators(summary.plan):
        if not READING_OPERATOR.fullmatch(operator):
            raise QueryError(f"A query only reads the graph, so it cannot use {operator}, which its plan has.")
    if "." in cypher and (plugins := _plugin_words(transaction, summary.plan["args"]["version"])):
        _explain(transaction, cypher, parameters, f"(?<![a-z])(?:{'|'.join(map(re.escape, plugins))})")


def _refuse_spelt_keywords(cypher: str) -> None:
    """Neo4j decodes escapes before it parses, so they could spell a word unseen."""
    for escape in ESCAPE.finditer(cypher):
        character = chr(min(int(escape[1] or escape[2] or "0", 16), 0x10FFFF))
        if re.match(r"[\0-\x7f]", character, re.IGNORECASE):
            raise QueryError("A query's \\uXXXX cannot stand for an ASCII character; type it, or pass it with --param.")


def _explain(tx: neo4j.Transaction, cypher: str, parameters: Mapping[str, Any], words: str) -> neo4j.ResultSummary:
    """The server's summary of the statement with the `words` respelt."""

    def respelt(text: str) -> str:
        return re.sub(f"(?:{words})(?![a-z])", rf"\g<0>{MARK}", text, flags=re.IGNORECASE)

    statement = f"EXPLAIN\n{respelt(cypher)}"
    try:
        return tx.run(statement, {respelt(name): value for name, value in parameters.items()}).consume()
    except CypherSyntaxError as error:
        message = error.message or ""
        if word := _culprit(statement, message, words):
            raise QueryError(
                f"A query only reads the graph, so it cannot use {word}: files, procedures, "
                "plugins' functions, other databases and the server's commands are out of its reach."
            ) from None
        message = re.sub(r"line (\d+)(, column \d+) \(offset: \d+\)", _as_typed, message.replace(MARK, ""))
        raise QueryError(f"The query failed: {message}") from None


def _culprit(statement: str, message: str, words: str) -> str | None:
    """The respelt word that the parser stopped at, or just after. It only chooses the message."""
    found = re.match(rf"(?:Invalid input|Unknown function) '([^'\"\s]*{MARK}[^'\s]*)'", message)
    if not found and (place := re.match(r"Invalid input .*\(offset: (\d+)\)", message)):
        found = re.search(rf"\b({words}){MARK}\W*$", statement[: int(place[1])], re.IGNORECASE)
    return found[1].replace(MARK, "") if found else None


def _as_typed(place: re.Match[str]) -> str:
    return f"line {max(int(place[1]) - 1, 1)}{place[2]}"


def _operators(plan: Mapping[str, Any]) -> Iterator[str]:
    yield re.split(r"\W", plan["operatorType"])[0]  # as in Expand(All)@neo4j
    for child in plan.get("children", []):
        yield from _operators(child)


def _plugin_words(transaction: neo4j.Transaction, version: str) -> set[str]:
    """A word from the name of each plugin's function: the first that no built-in function's name has, if any."""
    functions = transaction.run(f"CYPHER {version} SHOW FUNCTIONS YIELD name, isBuiltIn").values()
    taken = {word for name, built_in in functions if built_in for word in name.lower().split(".")}
    names = (name.lower().split(".") for name, built_in in functions if not built_in)
    return {next((word for word in words if word not in taken), words[-1]) for words in names}
