"""Commands that label and correct stored photos, and that write the data set."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

import partgraph
from partgraph import NotFoundError, PartGraph, PartgraphError, commands
from partgraph.api import VALIDATION_SHARE
from partgraph.cli.common import Category, Format, Jobs, Scheduler, Store, Weights, app, counted, finish
from partgraph.cli.photos import FormatName
from partgraph.data.text import printable
from partgraph.formats.tables import write_rows

Photo = Annotated[str, typer.Argument(metavar="PHOTO", help="A stored photo's file, name or key.")]
Points = Annotated[list[str], typer.Argument(metavar="X,Y...", help="A point on each object, in pixels.")]
Among = Annotated[str | None, typer.Option("--category", help="Whose objects are meant, where several overlap.")]


@app.command()
def labels(photo: Photo, style: Format = "table", store: Store = None, weights: Weights = None) -> None:
    """List a photo's labels, and then what the model suggests, each with a point that lies on it."""
    with PartGraph(store, weights=weights) as graph:
        said, suggested = (editor := graph.edit(photo)).labels(), editor.suggestions()
    point = commands.editing.point_on
    rows: list[tuple[object, ...]]
    rows = [("label", one.category, None, "{},{}".format(*point(one)), *one.box) for one in said.labels]
    rows += [("model", one.category, one.score, "{},{}".format(*point(one)), *one.mask.box) for one in suggested]
    write_rows(sys.stdout, ["source", "category", "score", "point", "x", "y", "width", "height"], rows, style)
    if said.complete:
        print(printable(f"{said.name} is complete."), file=sys.stderr)


@app.command()
def outline(
    category: Category,
    photo: Photo,
    inside: Annotated[list[str] | None, typer.Argument(metavar="[X,Y...]", help="Points on the object.")] = None,
    outside: Annotated[list[str] | None, typer.Option(metavar="X,Y", help="A point off it; may be repeated.")] = None,
    box: Annotated[tuple[float, float, float, float] | None, typer.Option(metavar="X Y WIDTH HEIGHT")] = None,
    store: Store = None,
    weights: Weights = None,
) -> None:
    """Label one object, from points or a box. A category that is new is made."""
    on, off = _points(inside or []), _points(outside or [])
    with PartGraph(store, weights=weights) as graph:
        mask = (editor := graph.edit(photo)).outline(on, off, box, category=category)
        done = editor.add(partgraph.Annotation.of(category, mask))
    print("Outlined {} pixels within the box {} {} {} {}.".format(mask.area, *mask.box))
    _report(done)


@app.command()
def join(photo: Photo, points: Points, among: Among = None, store: Store = None, weights: Weights = None) -> None:
    """Make one object of two or more labels or detections."""
    places = _points(points)
    _correct(store, weights, photo, lambda editor: editor.join(*editor.at(places, category=among)))


@app.command()
def split(photo: Photo, points: Points, among: Among = None, store: Store = None, weights: Weights = None) -> None:
    """Divide the label or detection at the first point among all the points."""
    places = _points(points)
    _correct(store, weights, photo, lambda editor: editor.split(editor.at(places[:1], category=among)[0], places))


@app.command()
def move(
    photo: Photo,
    point: Annotated[str, typer.Argument(metavar="X,Y", help="A point on the object, in pixels.")],
    to: Category,
    among: Among = None,
    store: Store = None,
    weights: Weights = None,
) -> None:
    """Move a label or a detection to another category, or to a new one."""
    places = _points([point])
    _correct(store, weights, photo, lambda editor: editor.move(editor.at(places, category=among)[0], to))


@app.command()
def reject(photo: Photo, points: Points, among: Among = None, store: Store = None, weights: Weights = None) -> None:
    """Delete labels or detections, as things that are not of their category."""
    places = _points(points)
    _correct(store, weights, photo, lambda editor: editor.reject(*editor.at(places, category=among)))


@app.command()
def complete(
    photo: Photo,
    accept: Annotated[
        bool | None, typer.Option("--accept/--reject", help="What becomes of the model's suggestions.")
    ] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take the mark back; the labels stay.")] = False,
    store: Store = None,
    weights: Weights = None,
) -> None:
    """Approve a photo: its labels are all that it shows."""

    def change(editor: partgraph.PhotoEditor) -> partgraph.Corrected:
        if undo:
            return editor.reopen()
        suggested = [] if accept is False else editor.suggestions()
        if suggested and accept is None:
            raise PartgraphError(f"The model still suggests {counted(len(suggested), 'object')}; --accept or --reject.")
        return editor.complete(*suggested)

    _correct(store, weights, photo, change)


@app.command("next")
def next_photo(store: Store = None) -> None:
    """Name the photo that would teach most, of those that are not complete."""
    with PartGraph(store) as graph:
        key, count = graph.next_photo(), graph.approval()
        if not count.photos:
            raise NotFoundError("The store has no photo; add some with `partgraph ingest`.")
        if key:
            print(printable(f"{key}  {graph.edit(key).name}"))
    print(f"Approved: {count.approved} of {counted(count.photos, 'photo')}.", file=sys.stderr)


@app.command()
def dataset(
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for the data set.")],
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]", help="Default: the stored photos.")] = None,
    formats: Annotated[
        list[FormatName] | None, typer.Option("--format", help="May be repeated. Default: coco.")
    ] = None,
    val: Annotated[float, typer.Option(min=0, max=1, help="The share of photos for validation.")] = VALIDATION_SHARE,
    approved_only: Annotated[bool, typer.Option("--approved-only", help="Only the photos that are complete.")] = False,
    store: Store = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the approved labels, and the model's detections for the rest, as a data set for a trainer."""
    kinds = list(dict.fromkeys(kind.value for kind in formats or []))
    with PartGraph(store, weights=weights, jobs=jobs, scheduler=scheduler, progress=True) as graph:
        done = graph.dataset(paths or None, out=out, formats=kinds, val=val, approved_only=approved_only)
    if done.photos:
        print(
            f"Wrote {counted(done.labels, 'label')} and {counted(done.detections, 'detection')} to {out}. Of "
            f"{counted(done.photos, 'photo')}, approved: {done.approved}; for validation: {done.validation}."
        )
    finish(done.skipped)


def _correct(
    store: str | None, weights: Path | None, photo: str, change: Callable[[partgraph.PhotoEditor], partgraph.Corrected]
) -> None:
    with PartGraph(store, weights=weights) as graph:
        _report(change(graph.edit(photo)))


def _report(done: partgraph.Corrected) -> None:
    state = (
        f"{done.photo.name} has {counted(len(done.photo.labels), 'label')}" + " and is complete" * done.photo.complete
    )
    moves = ", ".join(f"{move.name} is at revision {move.after}" for move in done.moves)
    print(printable(f"{state}; {moves or 'nothing has changed'}."))


def _points(texts: Sequence[str]) -> list[tuple[float, float]]:
    try:
        return [(float(x), float(y)) for x, y in (text.split(",") for text in texts)]
    except ValueError as error:
        raise typer.BadParameter("write each point as X,Y.") from error
