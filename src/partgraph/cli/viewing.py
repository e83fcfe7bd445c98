"""Commands that browse and correct what was learned."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

import partgraph
from partgraph import PartGraph
from partgraph.api import REVIEWED_PHOTOS
from partgraph.cli.common import Category, Format, Jobs, Store, Weights, app, counted
from partgraph.data.text import printable
from partgraph.formats.tables import write_rows


@app.command()
def view(
    port: Annotated[int, typer.Option(min=0, max=65535, help="Default: any free one.", show_default=False)] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
    store: Store = None,
    weights: Weights = None,
    jobs: Jobs = None,
) -> None:
    """Browse, ask and correct the store in a web browser, until Ctrl-C."""
    with PartGraph(store, weights=weights, jobs=jobs) as graph:
        partgraph.viewer.serve(graph, port, browser=not no_browser)


@app.command()
def review(
    category: Category,
    limit: Annotated[int, typer.Option(min=1, help="Rows.")] = 20,
    photos: Annotated[int, typer.Option(min=1, help="How many stored photos to search.")] = REVIEWED_PHOTOS,
    out: Annotated[Path | None, typer.Option(file_okay=False, help="A folder for a picture of each row.")] = None,
    style: Format = "table",
    store: Store = None,
    weights: Weights = None,
    jobs: Jobs = None,
) -> None:
    """List a category's detections and near misses that have no verdict, those that would teach most first."""
    with PartGraph(store, weights=weights, jobs=jobs, progress=True) as graph:
        found = graph.review(category, count=photos, limit=limit, out=out)
    rows = [
        (number, c.photo.name, c.photo.key, c.detection.score, *c.detection.mask.box)
        for number, c in enumerate(found.candidates, 1)
    ]
    write_rows(sys.stdout, ["number", "photo", "key", "score", "x", "y", "width", "height"], rows, style)
    if found.searched < found.total:
        print(f"Searched {found.searched} of {counted(found.total, 'photo')}; --photos takes more.", file=sys.stderr)


@app.command()
def judge(
    category: Category,
    photo: Annotated[str, typer.Argument(metavar="PHOTO", help="Its file, stored name or key.")],
    verdict: Annotated[Literal["right", "wrong"], typer.Argument(metavar="right|wrong")],
    box: Annotated[
        tuple[int, int, int, int] | None,
        typer.Option(metavar="X Y WIDTH HEIGHT", help="Which detection, if the photo has several."),
    ] = None,
    store: Store = None,
    weights: Weights = None,
) -> None:
    """Teach a category that a detection or a near miss is right, or is something else.

    Give no verdict on a piece of the object: "wrong" would also reject objects that are partly hidden.
    """
    with PartGraph(store, weights=weights) as graph:
        revision = graph.judge(category, photo, verdict == "right", outline=box)
    print(printable(f"Marked {verdict} in {photo}; {category} is at revision {revision}."))


@app.command()
def merge(
    kept: Annotated[str, typer.Argument(metavar="KEPT")],
    absorbed: Annotated[str, typer.Argument(metavar="ABSORBED")],
    store: Store = None,
) -> None:
    """Make two categories one, under the first's name."""
    with PartGraph(store) as graph:
        print(f"{kept} took in {absorbed} at revision {graph.merge(kept, absorbed)}; rolling it back parts them.")
