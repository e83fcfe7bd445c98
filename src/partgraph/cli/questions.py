"""Commands that ask the store."""

import json
import re
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from partgraph import CategorySummary, Change, PartGraph
from partgraph.api import QUERY_SECONDS
from partgraph.cli.common import Category, Format, Store, app, print_values
from partgraph.errors import PartgraphError
from partgraph.formats import require_picture_name
from partgraph.formats.tables import write_rows
from partgraph.queries.guard import reading_statement
from partgraph.queries.named import NAMED


@app.command()
def query(
    text: Annotated[str | None, typer.Argument(metavar="[CYPHER_OR_NAME]", help="Leave out to list the names.")] = None,
    param: Annotated[list[str] | None, typer.Option(metavar="NAME=VALUE", help="May be repeated.")] = None,
    style: Format = "table",
    timeout: Annotated[float, typer.Option(help="Seconds.")] = QUERY_SECONDS,
    store: Store = None,
) -> None:
    """Run a named query, or any Cypher that only reads."""
    if text is None:
        listed = [(name, " ".join(sorted(reading_statement(q.cypher)[1])), q.answers) for name, q in NAMED.items()]
        write_rows(sys.stdout, ["name", "parameters", "answers"], listed, style)
        return
    if any("=" not in pair for pair in param or []):
        raise typer.BadParameter("write it as NAME=VALUE.", param_hint="--param")
    pairs = (pair.split("=", 1) for pair in param or [])
    parameters = {name: value if text in NAMED else _value(value) for name, value in pairs}
    with PartGraph(store) as graph, graph.stream(text, parameters, timeout=timeout) as (columns, rows):
        write_rows(sys.stdout, columns, rows, style)


def _value(text: str) -> Any:
    """JSON if it is that, and otherwise text."""
    try:
        return json.loads(text, parse_constant=str)
    except json.JSONDecodeError:
        return text


@app.command("list")
def list_categories(style: Format = "table", store: Store = None) -> None:
    """List the categories."""
    with PartGraph(store) as graph:
        print_values(CategorySummary, graph.categories(), style)


@app.command()
def show(
    category: Category,
    out: Annotated[Path | None, typer.Option(dir_okay=False, help="Default: CATEGORY-parts.png.")] = None,
    store: Store = None,
) -> None:
    """Draw a category's part graph, with example crops."""
    out = out or Path(re.sub(r"\W+", "_", category)[:50] + "-parts.png")
    picture_name(out)
    with PartGraph(store) as graph:
        graph.show(category, out=out)
    print(f"Wrote {out}.")


def picture_name(out: Path | None) -> Path | None:
    """The path, if `--out` can name a picture with it."""
    try:
        return out and require_picture_name(out)
    except PartgraphError as error:
        raise typer.BadParameter(str(error), param_hint="--out") from error


@app.command()
def history(
    category: Annotated[str | None, typer.Argument(metavar="[CATEGORY]")] = None,
    style: Format = "table",
    store: Store = None,
) -> None:
    """List the revisions of a category, or of all."""
    with PartGraph(store) as graph:
        print_values(Change, graph.history(category), style)
