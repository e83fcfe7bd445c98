"""Admitting only reading Cypher on the embedded engine, and finding a statement's parameters.

A read-only connection is not enough: the engine would still read and write files, load extensions or lift its own
time limit, and its EXPLAIN opens the file that a statement names. So the statement is split into tokens here, and only
those tokens, without their comments, reach the engine.
"""

import re

from partgraph.errors import QueryError

TOKEN = re.compile(
    r"""
    (?P<gap> \s+ | //[^\r\n]* | /\*.*?\*/ )
  | (?P<text> '(?:[^'\\]|\\.)*' | "(?:[^"\\]|\\.)*" )
  | (?P<name> `[^`]*` )
  | (?P<number> (?:0x[0-9a-fA-F]+ | 0o[0-7]+ | [0-9][0-9_]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?) (?!\w) )
  | (?P<word> [^\W\d]\w* | \$\w+ )
  | (?P<sign> (?!/\*)[-+*/%^=<>!~&|.,:;()\[\]{}$] )
    """,
    re.VERBOSE | re.DOTALL,
)
FIRST_WORDS = {"MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN"}
# The clauses that can follow a reading one, and do more than read the graph.
REFUSED = {"CREATE", "INSERT", "MERGE", "SET", "REMOVE", "DELETE", "FOREACH", "LOAD", "CALL", "USE", "TERMINATE"}


def reading_statement(cypher: str) -> tuple[str, set[str]]:
    """The statement to send, and the names of its parameters. Raises `QueryError` unless it only reads the graph."""
    pieces, tokens, at = [], [], 0
    cypher = cypher.removeprefix("\ufeff")
    while at < len(cypher):
        if (found := TOKEN.match(cypher, at)) is None:
            raise QueryError(f"The query cannot be read from {cypher[at : at + 20]!r}; check its quotes and spaces.")
        at = found.end()
        pieces.append(" " if found.lastgroup == "gap" else "" if found[0] == ";" else found[0])
        if found.lastgroup != "gap":
            tokens.append((found.lastgroup, found[0]))
    while tokens and tokens[-1][1] == ";":
        tokens.pop()
    if not tokens or tokens[0][1].upper() not in FIRST_WORDS:
        raise QueryError(
            "A query is the name of a named query, or Cypher that only reads and starts with MATCH, WITH, UNWIND or "
            "RETURN; `partgraph query` alone lists the names."
        )
    _refuse_effects([("sign", ""), ("sign", ""), *tokens, ("sign", "")])
    return "".join(pieces), {text[1:] for kind, text in tokens if kind == "word" and text.startswith("$")}


def _refuse_effects(tokens: list[tuple[str | None, str]]) -> None:
    for at in range(2, len(tokens) - 1):
        (kind, text), before, after = tokens[at], tokens[at - 1][1], tokens[at + 1][1]
        owner = tokens[at - 2]
        is_member = before == "." and (owner[0] in ("word", "name") or owner[1] in (")", "]", "}"))
        if text == ";":
            raise QueryError("A query is one statement; run the others one by one.")
        if kind == "word" and text.upper() in REFUSED and not (is_member or after == ":"):
            raise QueryError(f"A query only reads, so it cannot use {text}; if that is a name, put it in `backticks`.")
