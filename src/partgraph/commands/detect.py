"""`detect`: stored categories against new photos."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from partgraph.commands import originals
from partgraph.commands.detector import Detector, Search
from partgraph.commands.ingest import COMMIT_EVERY, for_store, readable
from partgraph.commands.reporting import Totals, require_options
from partgraph.commands.searching import KnownFile, in_file, key_of, with_scenes
from partgraph.commands.workspace import Workspace
from partgraph.data.detections import PhotoDetections
from partgraph.data.results import Detected
from partgraph.data.vocabulary import Level
from partgraph.drawing.overlay import overlay
from partgraph.errors import PartgraphError
from partgraph.formats import ResultFormat
from partgraph.formats.output_folder import OVERLAYS
from partgraph.formats.photos import Given, PhotoFile, find_photos
from partgraph.formats.result_files import Encoded, Encoder, ResultFiles
from partgraph.networks.backbone import Backbone
from partgraph.store import class_ids, detections, images, labels, rows
from partgraph.store.engine import Transaction
from partgraph.store.ids import revision_id

log = logging.getLogger("partgraph")


@dataclass(frozen=True)
class _Outcome:
    photo: PhotoDetections
    encoded: Encoded | None  # for the folder
    image: images.NewImage | None  # for the store


def detect(
    workspace: Workspace,
    paths: list[Given],
    out: Path | None,
    formats: list[ResultFormat],
    names: list[str],
    search: Search,
    save: bool,
    keep: bool,
) -> Detected:
    """The instances in each photo. They also go to `out`, and with `save` to the store."""
    require_options(search.threshold, formats, out)
    if search.level not in get_args(Level):
        raise PartgraphError(f"The level is {' or '.join(get_args(Level))}.")
    files = find_photos(paths, leave_out=out and out / OVERLAYS)
    network = workspace.mask_network(len(files))
    detector = workspace.store.read(partial(Detector.load, network=network, names=names, store=workspace.store))
    recipe = out and (workspace.backbone_name(), search, workspace.store.read(partial(model_facts, detector=detector)))
    sought = {item.pgid: name for name, item in detector.searched.items()}
    classes, labelled = workspace.store.read(lambda tx: (class_ids.numbered(tx, sought), labels.labelled(tx)))
    folder = ResultFiles(out, formats, classes, files, recipe) if out else None
    encoder = folder.encoder if folder else None
    totals, skipped, unsaved, corrected = Totals(files, keep), list[str](), list[_Outcome](), set[str]()

    named = {file.name: file for file in files}

    def commit() -> None:
        if batch := unsaved.copy():
            unsaved.clear()
            workspace.store.write(partial(_save, batch=batch, searched=detector.searched, files=named))

    def hold(outcome: _Outcome) -> None:
        if outcome.photo.key in labelled:
            corrected.add(outcome.photo.key)
        if save:
            unsaved.append(replace(outcome, encoded=None))
        if len(unsaved) == COMMIT_EVERY:
            commit()

    with ExitStack() as ending:
        ending.callback(commit)
        if folder:
            ending.enter_context(folder)
        for record in totals.resume(folder, _in_store(workspace, files) if save else files):
            hold(_Outcome(record.photo, None, None))
        if left := totals.left:
            mapper = ending.enter_context(workspace.mapper(len(left)))
            work = partial(_detect, detector, workspace.backbone(len(left)), search, encoder, save)
            outcomes = readable(mapper, work, workspace.for_workers(with_scenes(workspace.store, left)), skipped)
            try:
                for outcome in workspace.track(outcomes, "Detecting", len(left)):
                    if folder and outcome.encoded:
                        folder.add(outcome.photo, outcome.encoded)
                    totals.add(outcome.photo)
                    hold(outcome)
            except KeyboardInterrupt:
                if out or save:
                    done = totals.counts["read"]
                    log.warning("Interrupted; the results of %d of %d photos are kept.", done, len(files))
                raise
    if corrected and out:
        log.info("These are the model's detections alone. Some photos have labels, which `partgraph dataset` writes.")
    return Detected(totals.photos, tuple(skipped), **totals.counts)


def model_facts(tx: Transaction, detector: Detector) -> list[object]:
    """What tells these models from any others, without reading them: their revisions, and what those learned from."""
    heads = [revision_id(item.pgid, item.revision) for item in detector.searched.values()]
    evidence = rows.nodes(tx, "Evidence", category=[item.pgid for item in detector.searched.values()])
    return [sorted(sorted(row.items()) for row in own) for own in (rows.nodes(tx, "Revision", pgid=heads), evidence)]


def _in_store(workspace: Workspace, files: list[PhotoFile]) -> Iterator[PhotoFile]:
    """The photos whose detections can be saved without analysing them again."""
    stored = set(workspace.store.read(lambda tx: rows.pgids(tx, "Image")))
    return (file for file in files if key_of(file) in stored)


def _detect(
    detector: Detector, backbone: Backbone, search: Search, encoder: Encoder | None, save: bool, file: PhotoFile
) -> _Outcome:
    photo = file.read()
    found = in_file(detector, backbone, search, file, photo)
    result, encoded = PhotoDetections(photo.key, photo.name, photo.size, tuple(found.detections)), None
    if encoder:
        picture = overlay(photo.pixels, found.detections, found.owners, found.parts)
        encoded = encoder.encode(file, result, photo.pixels, picture)
    new = save and not (isinstance(file, KnownFile) and file.stored.key == photo.key)
    return _Outcome(result, encoded, for_store(photo, found.scene) if new else None)


def _save(
    tx: Transaction, batch: list[_Outcome], searched: dict[str, detections.Searched], files: dict[str, PhotoFile]
) -> None:
    images.add(tx, [outcome.image for outcome in batch if outcome.image])
    originals.remember(tx, {outcome.photo.key: files[outcome.photo.name] for outcome in batch})
    detections.save(tx, [outcome.photo for outcome in batch], searched)
