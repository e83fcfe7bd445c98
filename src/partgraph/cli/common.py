"""The application, and the options and output that its commands share."""

import logging
import sys
import warnings
from collections.abc import Sequence
from dataclasses import astuple, fields
from io import TextIOWrapper
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

import typer

from partgraph.data.vocabulary import BackboneName
from partgraph.formats.tables import TableFormat, write_rows

app = typer.Typer(
    help="Learn the objects that recur in unlabelled photos as graphs of parts, and outline them in new photos.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.callback()
def _before_every_command() -> None:
    if isinstance(sys.stdout, TextIOWrapper):  # On Windows a pipe's encoding cannot hold every name.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Higra's plots, which nothing here uses, import matplotlib wherever that is installed.
    sys.modules.setdefault("higra.plot", ModuleType("higra.plot"))
    # Pillow's remarks on metadata and on large images do not name the file; a file that fails is named anyway.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("tifffile").disabled = True


Store = Annotated[
    str | None,
    typer.Option(help="A folder, or bolt://HOST:PORT for Neo4j. Default: $PARTGRAPH_STORE, or ./partgraph.db."),
]
Photos = Annotated[list[Path], typer.Argument(metavar="PATH...", help="Photos, or folders of them.")]
Collection = Annotated[str | None, typer.Option(help="A name for this set of photos.")]
Category = Annotated[str, typer.Argument(metavar="CATEGORY")]
Backbone = Annotated[BackboneName | None, typer.Option(help="Default: the store's, or dinov2-small for a new one.")]
Weights = Annotated[
    Path | None,
    typer.Option(help="A folder with the networks' weights. Default: $PARTGRAPH_WEIGHTS, or a download."),
]
Jobs = Annotated[int | None, typer.Option(min=1, help="The cores to use. Default: all.")]
Scheduler = Annotated[str | None, typer.Option(help="tcp://HOST:PORT of a Dask scheduler, whose workers do the work.")]
Format = Annotated[TableFormat, typer.Option("--format")]


def print_values(kind: Any, values: Sequence[Any], style: TableFormat) -> None:
    """Print dataclasses as rows."""
    write_rows(sys.stdout, [field.name for field in fields(kind)], map(astuple, values), style)


def counted(number: int, noun: str) -> str:
    """A number with its noun, as in "2 categories"."""
    return f"{number} {noun}" if number == 1 else f"{number} {noun.replace('category', 'categorie')}s"


def finish(skipped: Sequence[str]) -> None:
    """End with status 1 if any file was skipped."""
    if skipped:
        print(f"Skipped {counted(len(skipped), 'file')}.", file=sys.stderr)
        raise typer.Exit(1)
