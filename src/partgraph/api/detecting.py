"""`detect`: stored categories against new photos."""

import logging
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from partgraph.api.detector import Detector, Search
from partgraph.api.ingesting import COMMIT_EVERY, for_store, readable
from partgraph.api.workspace import Workspace
from partgraph.detections import PhotoDetections
from partgraph.errors import PartgraphError
from partgraph.formats import ENTRIES, ResultFormat
from partgraph.formats.overlay import OVERLAYS, overlay
from partgraph.formats.result_files import Encoded, Encoder, ResultFiles
from partgraph.ingest.backbone import Backbone
from partgraph.ingest.decoding import MOST_PIXELS, room_for
from partgraph.ingest.photos import PhotoFile, find_photos
from partgraph.queries import detections, images
from partgraph.queries.engine import Transaction
from partgraph.results import Detected
from partgraph.vocabulary import Level

log = logging.getLogger("partgraph")


@dataclass(frozen=True)
class _Outcome:
    photo: PhotoDetections
    encoded: Encoded | None  # for the folder
    image: images.NewImage | None  # for the store


def detect(
    workspace: Workspace,
    paths: list[Path],
    out: Path | None,
    formats: list[ResultFormat],
    names: list[str],
    search: Search,
    save: bool,
    keep: bool,
) -> Detected:
    if not 0 <= search.threshold <= 1 or search.level not in get_args(Level):
        raise PartgraphError(f"The threshold lies between 0 and 1, and the level is {' or '.join(get_args(Level))}.")
    if set(formats) - ENTRIES.keys() or (formats and not out):
        raise PartgraphError(f"The formats are {', '.join(ENTRIES)}, and they need `out`.")
    files = find_photos(paths, leave_out=out and out / OVERLAYS)
    by_name = {file.name: file for file in files}
    detector = workspace.store.read(partial(Detector.load, names=names, store=workspace.store))
    folder = ResultFiles(out, formats, list(detector.searched), files) if out else None
    encoder = folder.encoder if folder else None
    kept, skipped, unsaved, counts = list[PhotoDetections](), list[str](), list[_Outcome](), Counter[str]()

    def commit() -> None:
        if batch := unsaved.copy():
            unsaved.clear()
            workspace.store.write(partial(_save, batch=batch, searched=detector.searched))

    with workspace.mapper(len(files)) as mapper, ExitStack() as ending:
        work = partial(_detect, detector, workspace.backbone(len(files)), search, encoder, save)
        ending.callback(commit)
        if folder:
            ending.enter_context(folder)
        outcomes = readable(mapper, work, workspace.for_workers(files), skipped)
        try:
            for outcome in workspace.track(outcomes, "Detecting", len(files)):
                photo = outcome.photo
                if folder and outcome.encoded:
                    folder.add(photo, outcome.encoded)
                counts.update(read=1, showing=int(bool(photo.detections)), instances=len(photo.detections))
                if keep:
                    kept.append(replace(photo, file=by_name[photo.name]))
                if save:
                    unsaved.append(replace(outcome, encoded=None))
                if len(unsaved) == COMMIT_EVERY:
                    commit()
        except KeyboardInterrupt:
            if out or save:
                log.warning("Interrupted; the results of %d of %d photos are kept.", counts["read"], len(files))
            raise
    return Detected(tuple(kept), tuple(skipped), **counts)


def _detect(
    detector: Detector, backbone: Backbone, search: Search, encoder: Encoder | None, save: bool, file: PhotoFile
) -> _Outcome:
    photo = file.read()
    if detector.texels and photo.pixels.shape[1::-1] != photo.size:
        with room_for(photo.size):
            found = detector.in_photo(photo, backbone, search, file.read(MOST_PIXELS))
    else:
        found = detector.in_photo(photo, backbone, search)
    result, encoded = PhotoDetections(photo.key, photo.name, photo.size, tuple(found.detections)), None
    if encoder:
        picture = overlay(photo.pixels, found.detections, found.owners, found.parts)
        encoded = encoder.encode(file, result, photo.pixels, picture)
    return _Outcome(result, encoded, for_store(photo, found.scene) if save else None)


def _save(tx: Transaction, batch: list[_Outcome], searched: dict[str, detections.Searched]) -> None:
    images.add(tx, [outcome.image for outcome in batch if outcome.image])
    detections.save(tx, [outcome.photo for outcome in batch], searched)
