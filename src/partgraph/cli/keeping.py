"""Commands that look after the store."""

from pathlib import Path
from typing import Annotated

import typer

from partgraph import PartGraph
from partgraph.cli.common import Category, Store, app, counted
from partgraph.data.text import printable


@app.command()
def rename(
    category: Category,
    name: Annotated[str, typer.Argument(metavar="NEW_NAME")],
    part: Annotated[str | None, typer.Option(help="Rename this part of the category.")] = None,
    store: Store = None,
) -> None:
    """Rename a category or a part."""
    with PartGraph(store) as graph:
        revision = graph.rename(category, name, part=part)
    print(f"{part or category} is {name} from revision {revision}.")


@app.command()
def rollback(
    category: Category,
    revision: Annotated[
        int | None, typer.Argument(metavar="[REVISION]", help="Default: the last earlier one with a model.")
    ] = None,
    store: Store = None,
) -> None:
    """Bring a category back to an earlier revision, as a new revision."""
    with PartGraph(store) as graph:
        print(f"Rolled {category} back, as revision {graph.rollback(category, revision)}.")


@app.command()
def forget(
    category: Annotated[str | None, typer.Argument(metavar="[CATEGORY]")] = None,
    photo: Annotated[list[str] | None, typer.Option(help="Its file, stored name or key; may be repeated.")] = None,
    store: Store = None,
) -> None:
    """Remove a category, which rollback undoes, or erase photos, which nothing undoes."""
    if (category is None) == (not photo):
        raise typer.BadParameter("give either a category or --photo.")
    with PartGraph(store) as graph:
        if category is not None:
            graph.forget(category)
            print(f"Forgot {category}; `partgraph rollback` brings it back.")
        elif photo:
            refolded = graph.forget_photos(photo)
            print(f"Erased {counted(len(photo), 'photo')}; refolded {', '.join(refolded) or 'no category'}.")


@app.command()
def export(
    file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)],
    category: Annotated[str | None, typer.Option(help="Only this one, with its history and its photos.")] = None,
    store: Store = None,
) -> None:
    """Write the store to a file that either engine can import."""
    with PartGraph(store, progress=True) as graph:
        moved = graph.export(file, category=category)
    print(f"Wrote {counted(moved.categories, 'category')} and {counted(moved.photos, 'photo')} to {file}.")


@app.command("import")
def import_(file: Annotated[Path, typer.Argument(metavar="FILE", dir_okay=False)], store: Store = None) -> None:
    """Add an exported file to the store."""
    with PartGraph(store, progress=True) as graph:
        moved = graph.import_(file)
    print(f"Added {counted(moved.categories, 'category')} and {counted(moved.photos, 'photo')}.")


@app.command()
def check(store: Store = None) -> None:
    """Verify the store's invariants."""
    with PartGraph(store, progress=True) as graph:
        faults = graph.check()
    print("\n".join(map(printable, faults)) or "The store is whole.")
    if faults:
        raise typer.Exit(1)
