"""`dataset`: the labels that users have approved, and the model's detections for the rest, split for a trainer."""

import hashlib
import logging
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path, PurePosixPath

import numpy as np

from partgraph.commands import originals
from partgraph.commands.detect import model_facts
from partgraph.commands.detector import Detector, Search
from partgraph.commands.examine import every_category
from partgraph.commands.ingest import readable
from partgraph.commands.reporting import Totals, require_options
from partgraph.commands.searching import in_file, with_scenes
from partgraph.commands.workspace import Workspace
from partgraph.data.detections import PhotoDetections
from partgraph.data.labelling import Approved, PhotoLabels
from partgraph.data.results import Dataset
from partgraph.data.scene import Array
from partgraph.data.vocabulary import THRESHOLD
from partgraph.drawing.objects import drawn_on
from partgraph.errors import NotFoundError, PartgraphError, StoreError
from partgraph.formats import SPLITS, TRAIN, VALIDATION, ResultFormat
from partgraph.formats.output_folder import OVERLAYS
from partgraph.formats.photos import KEY_LENGTH, Given, PhotoFile, find_photos, numbered
from partgraph.formats.result_files import Encoded, Encoder, ResultFiles
from partgraph.learning.splitting import ZOOMS, Lot, draw_lots, fingerprint
from partgraph.networks.backbone import Backbone
from partgraph.store import class_ids, labels, rows
from partgraph.store.engine import Transaction
from partgraph.store.store import Store

THUMBNAIL = 128 * 128  # pixels, at which a photo is read for its fingerprint

log = logging.getLogger("partgraph")


def dataset(
    workspace: Workspace, paths: list[Given] | None, out: Path, formats: list[ResultFormat], val: float, approved: bool
) -> Dataset:
    """Write the data set of the given or the stored photos. With `approved`, it has only those that are complete."""
    require_options(THRESHOLD, formats, out)
    if not 0 <= val < 1:
        raise PartgraphError("The share for validation is at least 0, and under 1.")
    store, skipped = workspace.store, list[str]()
    files = _stored_files(store, skipped) if paths is None else find_photos(paths, leave_out=out / OVERLAYS)
    network = workspace.mask_network(len(files))
    detector, classes, stored = store.read(
        lambda tx: (every_category(tx, network, store), class_ids.numbered(tx), _all_labels(tx))
    )
    if not classes:
        raise NotFoundError("There is no category to make a data set of; run `partgraph learn` first.")
    stems = {PurePosixPath(one.name).stem for one in stored.values()}
    with workspace.mapper(here=True) as mapper:
        found = list(readable(mapper, partial(_identified, stored, stems), files, skipped))
    begun = sum(bool(one.labels or one.wrong) and not one.complete for _, _, one in found)
    if approved and not (found := [item for item in found if item[2].complete]):
        raise NotFoundError("None of these photos is approved; use `partgraph complete`, or `learn --labels`.")
    if approved and begun:
        log.warning("Photos that have corrections and are not marked complete are left out: %d.", begun)
    lots = _lots(workspace, {key: file for file, key, _ in found}, skipped)
    found = [item for item in found if item[1] in lots]
    files, said = [file for file, _, _ in found], {file.name: one for file, _, one in found}
    splits = {file.name: VALIDATION if lots[key] < val else TRAIN for file, key, _ in found}
    if val and len(sides := set(splits.values())) == 1:
        log.warning("The photos are too few or too alike to be split, and all fell to %s.", *sides)
    recipe = workspace.backbone_name(), val, store.read(partial(_facts, detector=detector))
    totals, counts, shown = Totals(files, keep=False), Counter[str](), {split: set[str]() for split in SPLITS}

    def count(photo: PhotoDetections) -> None:
        given = sum(isinstance(one, Approved) for one in photo.detections)
        counts.update(photos=1, approved=said[photo.name].complete, validation=splits[photo.name] == VALIDATION)
        shown[splits[photo.name]].update(one.category for one in photo.detections)
        counts.update(labels=given, detections=len(photo.detections) - given)

    with ExitStack() as ending:
        folder = ending.enter_context(ResultFiles(out, formats or ["coco"], classes, files, recipe, splits=splits))
        for record in totals.resume(folder, files):
            count(record.photo)
        if left := totals.left:
            searched = detector and any(not said[file.name].complete for file in left)
            work = partial(_one, detector, workspace.backbone(len(left)) if searched else None, said, folder.encoder)
            mapper = ending.enter_context(workspace.mapper(len(left)))
            results = readable(
                mapper, work, workspace.for_workers(with_scenes(store, left) if searched else left), skipped
            )
            for photo, encoded in workspace.track(results, "Writing", len(left)):
                folder.add(photo, encoded)
                count(photo)
    if untrained := sorted(shown[VALIDATION] - shown[TRAIN]):
        log.warning("All photos of %s fell to validation; add others, or lower its share.", ", ".join(untrained))
    return Dataset(**counts, skipped=tuple(skipped))


def _one(
    detector: Detector | None,
    backbone: Backbone | None,
    labelled: Mapping[str, PhotoLabels],
    encoder: Encoder,
    file: PhotoFile,
) -> tuple[PhotoDetections, Encoded]:
    photo, said = file.read(), labelled[file.name]
    guessed = []
    if detector and backbone and not said.complete:
        guessed = said.undecided(in_file(detector, backbone, Search(), file, photo).detections)
    objects = (*(Approved.of(label, photo.size) for label in said.labels), *guessed)
    result = PhotoDetections(photo.key, photo.name, photo.size, objects)
    return result, encoder.encode(file, result, photo.pixels, drawn_on(photo.pixels, objects))


def _stored_files(store: Store, skipped: list[str]) -> list[PhotoFile]:
    """The originals of the stored photos. The store's own copies are too small to train on."""
    images, seen = store.read(lambda tx: (rows.nodes(tx, "Image"), originals.last_seen(tx, rows.pgids(tx, "Image"))))
    files = []
    for image in sorted(images, key=lambda row: row["name"]):
        if file := originals.at_hand(seen.get(image["pgid"]), image["pgid"]):
            files.append(file)
        else:
            skipped.append(f"The file of {image['name']} is not at hand; give its folder, or `ingest` that again.")
            log.warning("Skipped: %s", skipped[-1])
    if not files:
        raise NotFoundError("No file of a stored photo is at hand; give the folders that hold them.")
    return numbered(files)


def _all_labels(tx: Transaction) -> dict[str, PhotoLabels]:
    return labels.of_photos(tx, sorted(labels.labelled(tx)))


def _identified(
    stored: Mapping[str, PhotoLabels], stems: set[str], file: PhotoFile
) -> tuple[PhotoFile, str, PhotoLabels]:
    """A file with its key and its labels. Those may have been given on the copy of it in an earlier result."""
    key = file.key()
    said = stored.get(key)
    if said is None and stems & {(name := PurePosixPath(file.name)).stem, name.name}:
        said = stored.get(hashlib.sha256(file.portable()[1]).hexdigest()[:KEY_LENGTH])
    return file, key, said or PhotoLabels(key, file.name, (0, 0))


def _facts(tx: Transaction, detector: Detector | None) -> list[object]:
    """All in the store that the data set depends on."""
    heads = [sorted(row.items()) for label in ("Category", "Labelling") for row in rows.nodes(tx, label)]
    return [heads, model_facts(tx, detector) if detector else None]


def _lots(workspace: Workspace, files: dict[str, PhotoFile], skipped: list[str]) -> dict[str, float]:
    """By key, the lots of these photos and of those in earlier data sets. New ones are kept, if the store can."""
    lots = workspace.store.read(_known_lots)
    if new := [file for key, file in files.items() if key not in lots]:
        with workspace.mapper(here=True) as mapper:
            prints = dict(workspace.track(readable(mapper, _fingerprinted, new, skipped), "Comparing", len(new)))
        try:
            workspace.store.engine.require_writable()
        except StoreError:
            lots |= draw_lots(prints, lots)
        else:
            lots = workspace.store.write(partial(_keep_lots, prints=prints))
    return {key: lot.value for key, lot in lots.items()}


def _fingerprinted(file: PhotoFile) -> tuple[str, Array]:
    photo = file.read(THUMBNAIL)
    return photo.key, fingerprint(photo.pixels)


def _known_lots(tx: Transaction) -> dict[str, Lot]:
    return {
        row["pgid"]: Lot(
            row["value"], np.frombuffer(bytes.fromhex(row["fingerprint"]), np.int8).reshape(len(ZOOMS), -1)
        )
        for row in rows.nodes(tx, "Lot")
    }


def _keep_lots(tx: Transaction, prints: dict[str, Array]) -> dict[str, Lot]:
    known = _known_lots(tx)
    drawn = draw_lots({key: own for key, own in prints.items() if key not in known}, known)
    found = [
        {"pgid": key, "value": lot.value, "fingerprint": lot.fingerprint.tobytes().hex()} for key, lot in drawn.items()
    ]
    rows.create_nodes(tx, "Lot", found)
    return known | drawn
