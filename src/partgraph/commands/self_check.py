"""After `learn`: how many of the objects that a category learned from it finds again."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from partgraph.commands.detector import Detector, Search
from partgraph.commands.searching import StoredPhoto, in_stored, stored
from partgraph.commands.workspace import Workspace
from partgraph.data.category import Evidence
from partgraph.data.results import SelfCheck
from partgraph.detection.candidates import ious, stacked
from partgraph.learning.supervision import covers, largely
from partgraph.networks.backbone import Backbone
from partgraph.store import categories, revisions, rows
from partgraph.store.engine import Transaction

PHOTOS = 3  # of each category, at most; a photo that serves several is searched once
FOUND = 0.5  # the IoU from which a detection is that object


@dataclass(frozen=True)
class _Trial:
    photo: StoredPhoto
    evidence: dict[str, Evidence]  # by category


def self_check(workspace: Workspace, names: Sequence[str]) -> dict[str, SelfCheck]:
    """Search a few of each category's own photos as `detect` would, with all the named categories at once."""
    if not names:
        return {}
    network, counts = workspace.mask_network(PHOTOS), defaultdict[str, list[tuple[int, int]]](list)
    detector, trials = workspace.store.read(lambda tx: (Detector.load(tx, network, names), _trials(tx, names)))
    with workspace.mapper(here=True) as mapper:
        found = mapper(partial(_tried, detector, workspace.lazy_backbone(PHOTOS)), trials)
        for own in workspace.track(found, "Checking", len(trials)):
            for name, count in own.items():
                counts[name].append(count)
    return {name: SelfCheck(len(own), *np.sum(own, axis=0).tolist()) for name, own in counts.items()}


def _trials(tx: Transaction, names: Sequence[str]) -> list[_Trial]:
    """Labelled photos come first, since labels are what a category has to reproduce."""
    chosen = defaultdict[str, dict[str, Evidence]](dict)
    for category in rows.nodes(tx, "Category", name=list(names)):
        showing = [row for row in revisions.current(tx, category["pgid"]) if row["occurrences"]]
        labelled = rows.distinct(tx, "Labelling", "image", category=[category["pgid"]])
        showing.sort(key=lambda row: (row["image"] not in labelled, row["image"] not in chosen, row["image"]))
        for item in categories.read_evidence(tx, showing[:PHOTOS]):
            chosen[item.photo][category["name"]] = item
    return [_Trial(photo, chosen[photo.image.key]) for photo in stored(tx, list(chosen))]


def _tried(detector: Detector, backbone: Backbone, trial: _Trial) -> Mapping[str, tuple[int, int]]:
    """For each category, its objects in the photo and how many of them were found."""
    seen, counts = in_stored(detector, backbone, Search(), trial.photo), {}
    photo, leaves, detections = trial.photo.copy, seen.scene.leaves, seen.detections
    for name, item in trial.evidence.items():
        known = stacked(leaves, [np.unpackbits(one.outline, count=len(leaves)) for one in item.occurrences])
        found = largely(covers(leaves, photo.size, [one.mask for one in detections if one.category == name]))
        counts[name] = len(known), int((ious(leaves, known, found) >= FOUND).any(axis=1).sum())
    return counts
