"""`detect`: stored categories against new photos."""

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import get_args

from partgraph.abstraction.boundary_graph import RegionAdjacency
from partgraph.abstraction.generic_model import GenericModel
from partgraph.abstraction.oversegmentation import oversegment
from partgraph.api.generic import class_of
from partgraph.api.ingesting import COMMIT_EVERY, for_store, readable
from partgraph.api.workspace import Workspace, batches
from partgraph.detections import PhotoDetections
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.formats.coco import save_coco
from partgraph.formats.overlay import overlay, save_overlay
from partgraph.ingest.backbone import Backbone
from partgraph.ingest.hierarchy import analyse
from partgraph.ingest.photos import PhotoFile, find_photos
from partgraph.learning.detection import Instance, Model, candidates, winners
from partgraph.learning.masks import render, snapped
from partgraph.queries import categories, detections, images
from partgraph.queries.engine import Transaction
from partgraph.results import Detected
from partgraph.scene import Photo, Scene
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
    files = find_photos(paths, leave_out=out and out / "overlays")
    stored, classes = workspace.store.read(partial(_pull, names=names))
    searched = {
        name: detections.Searched(item.pgid, item.category.revision, classes[name].node if name in classes else None)
        for name, item in stored.items()
    }
    results: list[PhotoDetections] = []
    skipped: list[str] = []
    with workspace.mapper() as mapper:
        models = [
            Model(item.category, len(classes[name].names) if name in classes else 0) for name, item in stored.items()
        ]
        detector = _Detector(workspace.backbone(len(files)), models, classes, threshold, level, out, save)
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
    classes: dict[str, GenericModel]
    threshold: float
    level: Level
    out: Path | None
    save: bool

    def __call__(self, file: PhotoFile) -> Outcome:
        photo = file.read()
        scene = analyse(photo, self.backbone)
        likely = [
            self._recognised(photo, scene, found)
            for found in candidates(scene, self.models)
            if found.score >= self.threshold
        ]
        instances = winners(scene, [found for found in likely if found and found.score >= self.threshold])
        found, owners, parts = render(photo, scene, instances, self.level)
        if self.out:
            save_overlay(self.out / "overlays", photo.name, overlay(photo.pixels, found, owners, parts))
        result = PhotoDetections(photo.key, photo.name, photo.size, tuple(found))
        return result, for_store(photo, scene) if self.save else None

    def _recognised(self, photo: Photo, scene: Scene, instance: Instance) -> Instance | None:
        """An instance of an abstracted class has to have its structure too, and gets its meta-regions as parts."""
        if (model := self.classes.get(instance.model.category.name)) is None:
            return instance
        silhouette = snapped(photo.pixels, scene, instance.found.inside)
        seen = (
            model.recognise(RegionAdjacency(oversegment(photo.pixels, silhouette, scene.patches)))
            if silhouette.any()
            else None
        )
        return replace(instance, score=min(instance.score, seen.score), meta_regions=seen.tiles) if seen else None


def _pull(tx: Transaction, names: list[str]) -> tuple[dict[str, categories.Stored], dict[str, GenericModel]]:
    stored = {name: categories.require(tx, name) for name in sorted(set(names)) or categories.names(tx)}
    if not (stored := {name: item for name, item in stored.items() if item.category.union.occurrences}):
        raise NotFoundError("There is no learned category to look for; run `partgraph learn` first.")
    return stored, {name: class_of(tx, item).model for name, item in stored.items() if item.category.closure}


def _save(tx: Transaction, batch: list[Outcome], searched: dict[str, detections.Searched]) -> None:
    images.add(tx, [image for _, image in batch if image])
    detections.save(tx, [result for result, _ in batch], searched)
