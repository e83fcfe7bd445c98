"""Taxonomy, context and search by example."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from partgraph import PartGraph
from partgraph.api import TOP
from partgraph.cli.common import Format, Jobs, Store, Weights, app, print_values
from partgraph.cli.questions import picture_name
from partgraph.data.rows import Branch, Cue, Resemblance
from partgraph.data.text import printable

AnyCategory = Annotated[str | None, typer.Argument(metavar="[CATEGORY]", help="Default: all.")]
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
