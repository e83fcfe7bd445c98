"""`abstract`: exemplars into a closure, and its median into files."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.closure import PAIRS_PER_EXEMPLAR, extend, is_closed
from partgraph.abstraction.generic_model import GenericModel
from partgraph.abstraction.oversegmentation import oversegment
from partgraph.commands import growing
from partgraph.commands.classes import Class, load_class, pictured, write_results, write_subgraph
from partgraph.commands.growing import starting_point
from partgraph.commands.ingest import ingest, restore
from partgraph.commands.workspace import Workspace
from partgraph.data.category import AbstractedCategory, Category
from partgraph.data.exemplar import Closure, Exemplar
from partgraph.data.results import Abstracted
from partgraph.data.scene import Array
from partgraph.data.text import valid_name
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.detection.masks import snapped
from partgraph.errors import NothingToLearnError, PartgraphError
from partgraph.formats.labels import Labels
from partgraph.formats.output_folder import CLOSURE
from partgraph.formats.photos import Given, PhotoFile, find_photos
from partgraph.formats.result_files import ResultFiles
from partgraph.learning.discovery import Mapper
from partgraph.learning.folding import Finding, fold
from partgraph.learning.learner import find_single_objects
from partgraph.store import closures, codec, images, rows
from partgraph.store.engine import Transaction

MOST_EXEMPLARS = 60  # in a class; the closure grows faster than their number, and its median gains little

log = logging.getLogger("partgraph")


@dataclass(frozen=True)
class _New:
    finding: Finding
    exemplar: Exemplar


def abstract(
    workspace: Workspace, paths: list[Given], name: str, labels: Path | None, out: Path | None, budget: int | None
) -> Abstracted:
    """Add the photos to a class as exemplars, and return its median and how the search went."""
    valid_name(name)
    store, files = workspace.store, find_photos(paths, leave_out=out and out / "overlays")
    if labels and out and labels.resolve() in (out.resolve(), (out / "detections.json").resolve()):
        raise PartgraphError(f"The labels in {labels} would be written over; give another --out.")
    known = Labels(labels) if labels else None
    if known:
        known.require_photos([file.path for file in files])
    _require_few(len(files))
    ingested = ingest(workspace, paths, None, leave_out=out and out / "overlays")
    if not ingested.keys:
        raise NothingToLearnError("There is no readable photo to abstract from; give a folder of exemplars.")
    by_key = {
        key: next((file for file in same if known and known.lists(file.path)), same[0])
        for key, same in ingested.copies.items()
    }
    blank = Category.blank(name, DESCRIPTOR_WIDTHS[workspace.backbone_name()])
    results = ResultFiles(out, [], [name], files, extras=[CLOSURE]) if out else nullcontext()

    with results as folder, workspace.mapper(here=True) as mapper:
        while True:  # until no other process has changed the class during the search
            before = store.read(partial(load_class, name=name))
            seen = {row["image"] for row in before.evidence} if before else set()
            fresh = {key: file for key, file in sorted(by_key.items()) if key not in seen}
            new = list(_exemplars(workspace, mapper, before.stored.category if before else blank, fresh, known))
            if not new and not before:
                raise NothingToLearnError("None of the photos shows an object; give photos of one object each.")
            closure = before.closure if before else Closure()
            graphs = [*(before.graphs if before else []), *(RegionAdjacency(item.exemplar) for item in new)]
            _require_few(len(graphs))
            allowed, done = PAIRS_PER_EXEMPLAR * len(graphs) if budget is None else budget, len(closure.pairs)
            for _ in workspace.track(extend(closure, graphs, allowed), "Abstracting", max(1, allowed - done)):
                pass
            if not new and len(closure.pairs) == done:
                break
            GenericModel(closure, graphs).polish()
            if store.write(partial(_commit, before=before, blank=blank, new=new, closure=closure, graphs=graphs)):
                break
        found, picture = store.read(partial(pictured, name=name))
        names = {key: file.name for key, file in by_key.items()}
        photos, split = write_results(found, picture, names, folder, mapper)

    model = found.model
    result = Abstracted(
        category=name,
        revision=found.stored.category.revision,
        parts=tuple(model.names),
        exemplars=len(found.graphs),
        merged=len(model.abstraction.partitions),
        split=split,
        abstractions=len(closure.nodes) - len(graphs),
        new_pairs=len(closure.pairs) - done,
        closed=is_closed(closure),
        photos=tuple(replace(photo, file=by_key.get(photo.key)) for photo in photos),
        skipped=ingested.skipped,
    )
    for note in _notes(result, closure):
        log.warning(note)
    return result


def _require_few(count: int) -> None:
    if count > MOST_EXEMPLARS:
        raise PartgraphError(
            f"A class takes up to {MOST_EXEMPLARS} exemplars, not {count}; choose some, or use `learn`."
        )


def _exemplars(
    workspace: Workspace, mapper: Mapper, category: Category, files: dict[str, PhotoFile], labels: Labels | None
) -> Iterator[_New]:
    stored, sizes = workspace.store.read(lambda tx: (images.load(tx, list(files)), images.sizes(tx, list(files))))
    pixels = [codec.unpack_pixels(image.blob)[0] for image in stored]
    given = [
        _resized(labels.silhouette(files[image.key].path, sizes[image.key]) if labels else None, copy)
        for image, copy in zip(stored, pixels, strict=True)
    ]
    scenes = list(mapper(restore, stored))
    for finding, copy, mask in zip(find_single_objects(category, scenes, given), pixels, given, strict=True):
        if not finding.occurrences:
            log.warning("%s shows no object, and is left out.", files[finding.scene.key].path)
            continue
        silhouette = snapped(copy, finding.scene, finding.figure) if mask is None else mask
        yield _New(finding, oversegment(copy, silhouette, finding.scene.patches))


def _resized(mask: Array | None, like: Array) -> Array | None:
    if mask is None:
        return None
    return np.asarray(Image.fromarray(mask * np.uint8(255)).resize(like.shape[1::-1], Image.Resampling.BILINEAR)) > 127


def _commit(
    tx: Transaction,
    before: Class | None,
    blank: Category,
    new: list[_New],
    closure: Closure,
    graphs: Sequence[RegionAdjacency],
) -> bool:
    keys = [item.finding.scene.key for item in new]
    now = [(row["pgid"], row["revision"]) for row in rows.nodes(tx, "Category", name=[blank.name])]
    expected = [(before.stored.pgid, before.stored.category.revision)] if before else []
    if now != expected or len(rows.pgids(tx, "Image", pgid=keys)) < len(keys):
        return False
    stored = before.stored if before else starting_point(tx, blank, keys[0])
    grown, evidence = fold(stored.category, [item.finding for item in new])
    evidence = [replace(found, exemplar=item.exemplar) for found, item in zip(evidence, new, strict=True)]
    grown = AbstractedCategory.of(grown, closure=grown.revision + 1)
    counted = (before.evidence if before else []) + growing.grow(tx, stored.pgid, stored.category, grown, evidence)
    closures.save(tx, stored.pgid, grown.closure, closure, counted)
    write_subgraph(tx, stored.pgid, closure, graphs, counted)
    return True


def _notes(result: Abstracted, closure: Closure) -> Iterator[str]:
    if result.exemplars == 1:
        yield "One exemplar has nothing to be compared with, so its own regions are kept; add more with `abstract`."
    elif len(result.parts) == 1:
        yield "The exemplars share no structure but their silhouette; check that they show one class in one view."
    if not result.closed:
        yield f"The budget ran out after {len(closure.pairs)} pairs; the median is the best so far, see --budget."
    if result.new_pairs and closure.cut_short:
        yield f"In {closure.cut_short} pairs the search kept its best result without trying every backtracking point."
