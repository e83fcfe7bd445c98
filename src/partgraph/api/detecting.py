"""`detect`: stored categories against new photos."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np

from partgraph.api.ingesting import COMMIT_EVERY, for_store, readable
from partgraph.api.workspace import Workspace, batches
from partgraph.detections import PhotoDetections
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.files import replacing
from partgraph.formats.coco import save_coco
from partgraph.formats.overlay import overlay
from partgraph.formats.palette import part_colours
from partgraph.ingest.backbone import Backbone
from partgraph.ingest.hierarchy import analyse
from partgraph.ingest.photos import PhotoFile, find_photos
from partgraph.learning.detection import Model, find_instances
from partgraph.learning.masks import render
from partgraph.queries import categories, detections, images
from partgraph.queries.engine import Transaction
from partgraph.results import Detected
from partgraph.vocabulary import Level

Outcome = tuple[PhotoDetections, images.NewImage | None]


def detect(
    workspace: Workspace,
    paths: list[Path],
    out: Path | None,
    names: list[str],
    threshold: float,
    level: Level,
    save: bool,
) -> Detected:
    if not 0 <= threshold <= 1 or level not in get_args(Level):
        raise PartgraphError(f"The threshold lies between 0 and 1, and the level is {' or '.join(get_args(Level))}.")
    overlays = out and out / "overlays"
    files = find_photos(paths, leave_out=overlays)
    if overlays and any(file.path.resolve().is_relative_to(overlays.resolve()) for file in files):
        raise PartgraphError(f"The pictures in {overlays} would be written over the photos; give another --out.")
    stored = workspace.store.read(partial(_pull, names=names))
    searched = {item.category.name: (item.pgid, item.category.revision) for item in stored}
    results: list[PhotoDetections] = []
    skipped: list[str] = []
    with workspace.mapper() as mapper:
        models = [Model(item.category) for item in stored]
        detector = _Detector(workspace.backbone(len(files)), models, threshold, level, overlays, save)
        outcomes = workspace.track(readable(mapper, detector, files, skipped), "Detecting", len(files))
        for batch in batches(outcomes, COMMIT_EVERY):
            results += [result for result, _ in batch]
            if save:
                workspace.store.write(partial(_save, batch=batch, searched=searched))
    if out and results:
        save_coco(out / "detections.json", results, list(searched))
    return Detected(tuple(results), tuple(skipped))


@dataclass(frozen=True)
class _Detector:
    backbone: Backbone
    models: list[Model]
    threshold: float
    level: Level
    overlays: Path | None
    save: bool

    def __call__(self, file: PhotoFile) -> Outcome:
        photo = file.read()
        scene = analyse(photo, self.backbone)
        found, owners, parts = render(photo, scene, find_instances(scene, self.models, self.threshold), self.level)
        if self.overlays:
            colours = np.zeros_like(photo.pixels)
            levels = {model.category.name: model.parts.levels[self.level] for model in self.models}
            for number, detection in enumerate(found, 1):
                inside = owners == number
                colours[inside] = part_colours(levels[detection.category])[parts[inside]]
            with replacing(self.overlays / f"{photo.name}.jpg") as scratch:
                overlay(photo.pixels, found, owners, colours).save(scratch, quality=90)
        result = PhotoDetections(photo.key, photo.name, photo.size, tuple(found))
        return result, for_store(photo, scene) if self.save else None


def _pull(tx: Transaction, names: list[str]) -> list[categories.Stored]:
    stored = [categories.require(tx, name) for name in sorted(set(names)) or categories.names(tx)]
    if not (stored := [item for item in stored if item.category.union.occurrences]):
        raise NotFoundError("There is no learned category to look for; run `partgraph learn` first.")
    return stored


def _save(tx: Transaction, batch: list[Outcome], searched: dict[str, tuple[str, int]]) -> None:
    images.add(tx, [image for _, image in batch if image])
    detections.save(tx, [result for result, _ in batch], searched)
