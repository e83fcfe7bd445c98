"""`detect`: stored categories against new photos."""

from functools import partial
from pathlib import Path
from typing import get_args

from partgraph.api.detector import Detector, Search
from partgraph.api.ingesting import COMMIT_EVERY, for_store, readable
from partgraph.api.workspace import Workspace, batches
from partgraph.detections import PhotoDetections
from partgraph.errors import PartgraphError
from partgraph.formats.coco import save_coco
from partgraph.formats.overlay import overlay, save_overlay
from partgraph.ingest.backbone import Backbone
from partgraph.ingest.photos import PhotoFile, find_photos
from partgraph.queries import detections, images
from partgraph.queries.engine import Transaction
from partgraph.results import Detected
from partgraph.vocabulary import Level

Outcome = tuple[PhotoDetections, images.NewImage | None]


def detect(
    workspace: Workspace,
    paths: list[Path],
    out: Path | None,
    names: list[str],
    search: Search,
    save: bool,
) -> Detected:
    if not 0 <= search.threshold <= 1 or search.level not in get_args(Level):
        raise PartgraphError(f"The threshold lies between 0 and 1, and the level is {' or '.join(get_args(Level))}.")
    files = find_photos(paths, leave_out=out and out / "overlays")
    detector = workspace.store.read(partial(Detector.load, names=names))
    searched = detector.searched
    results: list[PhotoDetections] = []
    skipped: list[str] = []
    with workspace.mapper() as mapper:
        work = partial(_detect, detector, workspace.backbone(len(files)), search, out, save)
        outcomes = workspace.track(readable(mapper, work, files, skipped), "Detecting", len(files))
        for batch in batches(outcomes, COMMIT_EVERY):
            results += [result for result, _ in batch]
            if save:
                workspace.store.write(partial(_save, batch=batch, searched=searched))
    if out and results:
        save_coco(out / "detections.json", results, list(searched))
    return Detected(tuple(results), tuple(skipped))


def _detect(
    detector: Detector, backbone: Backbone, search: Search, out: Path | None, save: bool, file: PhotoFile
) -> Outcome:
    photo = file.read()
    found = detector.in_photo(photo, backbone, search)
    if out:
        save_overlay(out / "overlays", photo.name, overlay(photo.pixels, found.detections, found.owners, found.parts))
    result = PhotoDetections(photo.key, photo.name, photo.size, tuple(found.detections))
    return result, for_store(photo, found.scene) if save else None


def _save(tx: Transaction, batch: list[Outcome], searched: dict[str, detections.Searched]) -> None:
    images.add(tx, [image for _, image in batch if image])
    detections.save(tx, [result for result, _ in batch], searched)
