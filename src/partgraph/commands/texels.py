"""`texels`: the repeated element of each photo, and with a name, its model as a category."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path

from partgraph.commands.growing import starting_point
from partgraph.commands.ingest import COMMIT_EVERY, readable
from partgraph.commands.reporting import Totals, require_options
from partgraph.commands.texel_photos import UNNAMED, Examined, Outcome, count_unnamed, examine, report
from partgraph.commands.workspace import Workspace, valid_name
from partgraph.data.category import Category
from partgraph.data.textures import Texels, TexturedArea
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.errors import NothingToLearnError, PartgraphError
from partgraph.formats import ResultFormat
from partgraph.formats.output_folder import OVERLAYS
from partgraph.formats.photos import find_photos
from partgraph.formats.result_files import TEXTURE_ENTRIES, Encoder, ResultFiles
from partgraph.formats.texture_files import with_textures
from partgraph.queries.asking import summaries
from partgraph.store import categories, detections, images
from partgraph.store.engine import Transaction
from partgraph.texels.evidence import is_same_element, rematched, taught
from partgraph.texels.model import Texel

HELD_ELEMENTS = 5000  # A batch is committed once it holds so many, at about 15 kB each.


log = logging.getLogger("partgraph")


def texels(
    workspace: Workspace,
    paths: list[Path],
    out: Path | None,
    name: str | None,
    formats: list[ResultFormat],
    threshold: float,
    keep: bool,
) -> Texels:
    require_options(threshold, formats, out)
    store, files = workspace.store, find_photos(paths, leave_out=out and out / OVERLAYS)
    if name is not None and valid_name(name) and store.backbone():
        store.read(partial(_texel_category, name=name))
    recipe = threshold if name is None else None  # A category grows with each batch, and so would its results.
    kinds: list[ResultFormat] = list(dict.fromkeys([*formats, "csv"]))
    folder = ResultFiles(out, kinds, [name or UNNAMED], files, recipe, TEXTURE_ENTRIES) if out else None
    encoder = folder.encoder if folder else None
    totals, areas, skipped = Totals(files, keep), list[TexturedArea](), list[str]()
    with workspace.mapper(here=True) as mapper, ExitStack() as ending:
        if folder:
            ending.enter_context(folder)
        areas += [area for record in totals.resume(folder, files) if keep for area in record.areas]
        left = totals.left
        if name is None:
            outcomes = readable(mapper, partial(count_unnamed, threshold, encoder), left, skipped)
        else:
            work = partial(examine, threshold, workspace.backbone(len(files)))
            outcomes = _named(workspace, name, encoder, readable(mapper, work, files, skipped))
        for outcome in workspace.track(outcomes, "Counting", len(left)):
            photo = outcome.photo
            if folder and outcome.files:
                folder.add(
                    photo, with_textures(outcome.files[0], photo, outcome.areas, outcome.files[1]), outcome.areas
                )
            totals.add(photo)
            areas += outcome.areas if keep else []
    known = store.read(summaries) if name is not None and store.backbone() else []
    category = next((summary for summary in known if summary.name == name), None)
    if name is not None and category is None:
        raise NothingToLearnError(f"Nothing repeats within these photos, so there is no {name!r} to keep; give others.")
    order = {file.name: position for position, file in enumerate(files)}
    areas.sort(key=lambda area: order[area.photo])
    return Texels(totals.photos, tuple(areas), tuple(skipped), category, **totals.counts)


def _named(workspace: Workspace, name: str, encoder: Encoder | None, examined: Iterable[Examined]) -> Iterator[Outcome]:
    """Each batch grows the category, is reported with the category's parts, and is saved for queries."""
    store, backbone = workspace.store, workspace.backbone_name()
    blank = Category.blank(name, DESCRIPTOR_WIDTHS[backbone])
    for batch in _batches(examined):
        if not any(one.stored for one in batch):
            yield from (report(one, blank, encoder) for one in batch)
            continue
        if not store.backbone():
            store.create(backbone)
        stored, showing = store.write(partial(_grow, blank=blank, batch=batch))
        outcomes, texel = [], Texel.of(stored.category)
        for one in batch:
            if one.photo.key in showing:
                outcomes.append(
                    report(replace(one, textures=[rematched(texel, one.textures[0])]), stored.category, encoder)
                )
            else:
                if one.textures:
                    log.warning("What repeats in %s is unlike %r; it is counted, and not kept.", one.photo.name, name)
                outcomes.append(report(one, blank, encoder))
        searched = {name: detections.Searched(stored.pgid, stored.category.revision, None)}
        saved = [outcome.photo for outcome in outcomes if outcome.photo.key in showing]
        store.write(partial(detections.save, photos=saved, searched=searched))
        yield from outcomes


def _batches(examined: Iterable[Examined]) -> Iterator[list[Examined]]:
    batch: list[Examined] = []
    for one in examined:
        batch.append(one)
        if len(batch) == COMMIT_EVERY or sum(len(t.elements) for one in batch for t in one.textures) >= HELD_ELEMENTS:
            yield batch
            batch = []
    if batch:
        yield batch


def _texel_category(tx: Transaction, name: str) -> categories.Stored | None:
    if (stored := categories.load(tx, name)) and not stored.category.texel:
        raise PartgraphError(f"The category {name!r} is not a texel; give another --name.")
    return stored


def _grow(tx: Transaction, blank: Category, batch: list[Examined]) -> tuple[categories.Stored, set[str]]:
    """One revision from the photos that the category has not seen; also the keys of all those that show it."""
    stored = _texel_category(tx, blank.name) or starting_point(tx, blank, batch[0].photo.key)
    keys = [one.photo.key for one in batch]
    showing = set(categories.learned_among(tx, keys, [stored.pgid]))
    category, evidence, new = stored.category, [], []
    for one in batch:
        if one.stored and one.photo.key not in showing and is_same_element(category, one.textures[0]):
            category, item = taught(category, one.textures[0], one.stored[0], one.photo.size)
            evidence.append(item)
            new.append(one.stored[1])
            showing.add(one.photo.key)
    if evidence:
        images.add(tx, new)
        categories.grow(tx, stored.pgid, stored.category, category, evidence)
    return categories.require(tx, blank.name), showing & {one.photo.key for one in batch if one.textures}
