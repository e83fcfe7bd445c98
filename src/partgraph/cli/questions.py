"""Commands that ask the store: queries, pictures, the taxonomy, the context and search by example."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from partgraph import CategorySummary, Change, PartGraph
from partgraph.api import QUERY_SECONDS, TOP
from partgraph.cli.common import Category, Format, Jobs, Store, Weights, app, print_values
from partgraph.data.rows import Branch, Cue, Resemblance
from partgraph.data.text import file_stem, printable
from partgraph.errors import PartgraphError
from partgraph.formats import require_picture_name
from partgraph.formats.tables import write_rows
from partgraph.queries.guard import reading_statement
from partgraph.queries.named import NAMED

AnyCategory = Annotated[str | None, typer.Argument(metavar="[CATEGORY]", help="Default: all.")]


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
    out = out or Path(f"{file_stem(category)}-parts.png")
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


Picture = Annotated[Path | None, typer.Option(dir_okay=False, callback=picture_name, help="The picture to write.")]


@app.command()
def taxonomy(category: AnyCategory = None, out: Picture = None, style: Format = "table", store: Store = None) -> None:
    """List the subcategories that categories are composed of, and share."""
    with PartGraph(store) as graph:
        print_values(Branch, graph.taxonomy(category, out=out), style)
    _wrote(out)


@app.command()
def context(category: AnyCategory = None, out: Picture = None, style: Format = "table", store: Store = None) -> None:
    """Say how strongly one category points to another, and where that one lies."""
    with PartGraph(store) as graph:
        print_values(Cue, cues := graph.context(category, out=out), style)
    if not cues:
        print("There is no context yet; it comes from `partgraph detect --save` with two categories.", file=sys.stderr)
    _wrote(out)


@app.command()
def similar(
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="A file, or a stored photo's name or key.")],
    box: Annotated[str | None, typer.Option(metavar="X,Y,W,H", help="In pixels. Default: what stands out.")] = None,
    top: Annotated[int, typer.Option(min=1, help="How many regions.")] = TOP,
    out: Picture = Path("similar.png"),
    save: Annotated[bool, typer.Option("--save", help="Store the photo and the results, for queries.")] = False,
    style: Format = "table",
    store: Store = None,
    weights: Weights = None,
    jobs: Jobs = None,
) -> None:
    """Find the stored regions that are most like an example."""
    try:
        numbers = None if box is None else [round(float(number)) for number in box.split(",")]
    except ValueError, OverflowError:
        numbers = []
    if numbers is not None and len(numbers) != 4:
        raise typer.BadParameter("write it as X,Y,WIDTH,HEIGHT.", param_hint="--box")
    with PartGraph(store, weights=weights, jobs=jobs) as graph:
        print_values(Resemblance, graph.similar(photo, box=numbers, top=top, out=out, save=save), style)
    _wrote(out)


def _wrote(out: Path | None) -> None:
    if out:
        print(printable(f"Wrote {out}."), file=sys.stderr)
