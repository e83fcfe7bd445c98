"""Commands that read photos."""

import json
import shlex
import sys
from enum import Enum
from pathlib import Path
from typing import Annotated

import typer

from partgraph import PartGraph, commands
from partgraph.cli import questions
from partgraph.cli.common import (
    Backbone,
    Collection,
    Format,
    Jobs,
    Photos,
    Scheduler,
    Store,
    Weights,
    app,
    counted,
    finish,
)
from partgraph.data.text import natural, printable
from partgraph.data.vocabulary import THRESHOLD, Level
from partgraph.formats import ENTRIES
from partgraph.formats.tables import write_rows

FormatName = Enum("FormatName", {name: name for name in ENTRIES})  # type: ignore[misc]  # Typer takes no list of literals.


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The folder to work in.")] = Path("partgraph-demo"),
    store: Annotated[str | None, typer.Option(help="Default: partgraph.db in that folder.")] = None,
    weights: Weights = None,
) -> None:
    """Learn coins from a few photos, find them in others, and run a query. Then discover two kinds in collages."""
    known, new = commands.demo.write_demo_photos(out)
    store = store or str(out / "partgraph.db")
    cypher = "MATCH (d:Detection)-[:IN_IMAGE]->(i:Image) RETURN i.name AS photo, count(*) AS coins ORDER BY photo"
    print(f"$ partgraph learn {shlex.quote(str(known))} --name coin", flush=True)
    learn([known], name="coin", store=store, weights=weights)
    print(f"\n$ partgraph detect {shlex.quote(str(new))} --out {shlex.quote(str(out))} --save", flush=True)
    detect([new], out, ["coin"], save=True, store=store, weights=weights)
    print(f'\n$ partgraph query "{cypher}"')
    questions.query(cypher, store=store)
    print("\n$ partgraph show coin")
    questions.show("coin", out / "coin.png", store)
    known, new = commands.demo.write_collages(mixed := out / "collages")
    own = f"--store {shlex.quote(store := str(mixed / 'partgraph.db'))}"
    print(f"\n$ partgraph learn {shlex.quote(str(known))} {own}", flush=True)
    learn([known], store=store, weights=weights)
    print(f"\n$ partgraph detect {shlex.quote(str(new))} --out {shlex.quote(str(mixed))} {own}", flush=True)
    detect([new], mixed, store=store, weights=weights)


RELIABLE = 0.6  # the share of its own objects that a category has to find, to go without advice
UNRELIABLE = "Outline more of them, in sharper or closer photos, or give unlike ones categories of their own."


@app.command()
def ingest(
    paths: Photos,
    collection: Collection = None,
    store: Store = None,
    backbone: Backbone = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Store the region hierarchy of each new photo."""
    with PartGraph(store, backbone=backbone, weights=weights, jobs=jobs, scheduler=scheduler, progress=True) as graph:
        result = graph.ingest(paths, collection=collection)
    print(f"Stored {counted(result.added, 'new photo')}; {len(result.keys) - result.added} already there.")
    finish(result.skipped)


@app.command()
def detect(
    paths: Photos,
    out: Annotated[Path, typer.Option(file_okay=False, help="The folder for detections.json and overlays/.")],
    category: Annotated[list[str] | None, typer.Option(help="Look only for this one; may be repeated.")] = None,
    formats: Annotated[
        list[FormatName] | None, typer.Option("--format", help="Write this beside COCO; may be repeated.")
    ] = None,
    threshold: Annotated[float, typer.Option(min=0, max=1, help="The lowest score to report.")] = THRESHOLD,
    level: Annotated[Level, typer.Option(help="The parts that tile each instance.")] = "fine",
    rotations: Annotated[
        bool, typer.Option("--rotations", help="Objects may lie at any angle; several times slower.")
    ] = False,
    save: Annotated[bool, typer.Option("--save", help="Store the photos and their detections, for queries.")] = False,
    store: Store = None,
    backbone: Backbone = None,
    weights: Weights = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Outline the learned objects, and their parts, in photos."""
    kinds = list(dict.fromkeys(kind.value for kind in formats or []))
    with PartGraph(store, backbone=backbone, weights=weights, jobs=jobs, scheduler=scheduler, progress=True) as graph:
        result = graph.detect(
            paths,
            out=out,
            formats=kinds,
            categories=category or [],
            threshold=threshold,
            level=level,
            rotations=rotations,
            save=save,
            keep=False,
        )
    if result.read:
        written = [str(out / entry) for entry in ["detections.json", *(e for kind in kinds for e in ENTRIES[kind])]]
        print(f"Found {counted(result.instances, 'instance')} in {result.showing} of {counted(result.read, 'photo')}.")
        print(f"Wrote {', '.join(written)}; the pictures are in {out / 'overlays'}.")
    finish(result.skipped)


@app.command()
def abstract(
    paths: Photos,
    name: Annotated[str, typer.Option(help="The class to make or extend.")],
    labels: Annotated[Path | None, typer.Option(help="Silhouettes, in any format. Default: find the objects.")] = None,
    out: Annotated[
        Path | None, typer.Option(file_okay=False, help="The folder for detections.json and pictures.")
    ] = None,
    budget: Annotated[int | None, typer.Option(min=1, help="Pairs to compare in all. Default: 16 an exemplar.")] = None,
    store: Store = None,
    backbone: Backbone = None,
    weights: Weights = None,
    jobs: Jobs = None,
) -> None:
    """Find the decomposition that exemplars of one class share, whatever their markings."""
    with PartGraph(store, backbone=backbone, weights=weights, jobs=jobs, progress=True) as graph:
        result = graph.abstract(paths, name=name, labels=labels, out=out, budget=budget)
    print(
        f"{name}: {counted(len(result.parts), 'meta-region')}, which {result.merged} of "
        f"{counted(result.exemplars, 'exemplar')} reach by merges and {result.split} by splits; "
        f"revision {result.revision} has {counted(result.abstractions, 'abstraction')}, "
        f"after {counted(result.new_pairs, 'new pair')}."
    )
    if out:
        print(f"Wrote {out / 'detections.json'}; the pictures are {out / 'closure.png'} and in {out / 'overlays'}.")
    finish(result.skipped)


@app.command()
def evaluate(
    truth: Annotated[Path, typer.Argument(metavar="TRUTH", help="Labels, in any format.")],
    found: Annotated[Path, typer.Argument(metavar="FOUND", help="A detections.json, or its folder.")],
    out: Annotated[Path, typer.Option(dir_okay=False, help="The plot.")] = Path("precision-recall.png"),
    style: Format = "table",
) -> None:
    """Score detections against labels, and plot precision against recall."""
    with PartGraph() as graph:
        result = graph.evaluate(truth, found, out=out)
    own = {f"ap:{name}": result.category_ap[name] for name in sorted(result.category_ap, key=natural)}
    figures = {**result.figures, **own}
    if style == "json":
        print(json.dumps(figures))
    else:
        write_rows(sys.stdout, ["figure", "value"], figures.items(), style)
    compared = f"{counted(result.detections, 'detection')} with {counted(result.instances, 'object')}"
    print(printable(f"Compared {compared} in {counted(result.photos, 'photo')}; wrote {out}."), file=sys.stderr)


@app.command()
def learn(
    paths: Annotated[list[Path] | None, typer.Argument(metavar="[PATH...]", help="Default: the stored photos.")] = None,
    name: Annotated[str | None, typer.Option(help="Learn or grow one category, from the dominant object.")] = None,
    collection: Collection = None,
    labels: Annotated[
        Path | None, typer.Option(help="Boxes or masks for some or all photos: COCO, YOLO, LabelMe, VOC or masks.")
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
    for growth in sorted(result.categories, key=lambda growth: natural(growth.category.name)):
        category = growth.category
        news = [f"learned from {growth.showing} of {counted(growth.examined, 'new photo')}"] * bool(growth.examined)
        news += [f"looked again at {counted(growth.revisited, 'photo')}"] * bool(growth.revisited)
        size = f"{counted(category.parts, 'part')} from {counted(category.occurrences, 'occurrence')}"
        print(f"{category.name}: {', and '.join(news) or 'unchanged'}; revision {category.revision} has {size}.")
        if check := growth.check:
            objects = f"{check.found} of the {counted(check.objects, 'object')} in {check.photos} of its own photos"
            advice = "" if check.found >= RELIABLE * check.objects else f" {UNRELIABLE}"
            print(f"{category.name}: finds {objects}.{advice}")
    finish(result.skipped)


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
