"""Repeated elements within single images."""

from pathlib import Path
from typing import Annotated

import typer

from partgraph import PartGraph
from partgraph.cli.common import Backbone, Jobs, Photos, Store, Weights, app, counted, finish
from partgraph.cli.photos import FormatName
from partgraph.data.vocabulary import THRESHOLD


@app.command()
def texels(
    paths: Photos,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for detections.json, tables and pictures.")],
    name: Annotated[str | None, typer.Option(help="Keep the element as this category, or grow it.")] = None,
    formats: Annotated[
        list[FormatName] | None, typer.Option("--format", help="Write this beside COCO and CSV; may be repeated.")
    ] = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The lowest score to report.")] = THRESHOLD,
    store: Store = None,
    backbone: Backbone = None,
    weights: Weights = None,
    jobs: Jobs = None,
) -> None:
    """Find the element that repeats within each photo, and outline and count it."""
    kinds = [kind.value for kind in formats or []]
    with PartGraph(store, backbone=backbone, weights=weights, jobs=jobs, progress=True) as graph:
        result = graph.texels(paths, out=out, name=name, formats=kinds, threshold=threshold, keep=False)
    if result.read:
        print(f"Found {counted(result.instances, 'element')} in {result.showing} of {counted(result.read, 'photo')}.")
        print(f"Wrote {out / 'detections.json'} and {out / 'counts.csv'}; the pictures are in {out / 'overlays'}.")
    if kept := result.category:
        print(f"{kept.name}: revision {kept.revision}, from {counted(kept.photos, 'photo')}.")
    finish(result.skipped)
