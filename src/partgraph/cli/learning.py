"""Learning categories."""

from pathlib import Path
from typing import Annotated

import typer

from partgraph import PartGraph
from partgraph.cli.common import Backbone, Collection, Jobs, Scheduler, Store, Weights, app, counted, finish


@app.command()
def learn(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]", help="Default: the stored photos.")] = None,
    name: Annotated[str | None, typer.Option(help="Learn or grow one category, from the dominant object.")] = None,
    collection: Collection = None,
    labels: Annotated[
        Path | None, typer.Option(help="Boxes or masks for some or all photos: COCO, YOLO, LabelMe or mask PNGs.")
    ] = None,
    store: Store = None,
    backbone: Backbone = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Learn the objects that recur in photos, or grow the categories that are known."""
    with PartGraph(store, backbone=backbone, weights=weights, jobs=jobs, scheduler=scheduler, progress=True) as graph:
        result = graph.learn(paths or None, name=name, collection=collection, labels=labels)
    for growth in result.categories:
        category = growth.category
        news = (
            f"found in {growth.showing} of {counted(growth.examined, 'new photo')}" if growth.examined else "unchanged"
        )
        size = f"{counted(category.parts, 'part')} from {counted(category.occurrences, 'occurrence')}"
        print(f"{category.name}: {news}; revision {category.revision} has {size}.")
    finish(result.skipped)
