"""One photo, looked at closely: its regions, and what the categories make of it."""

from collections.abc import Mapping, Sequence
from functools import partial

from partgraph.commands.browse import copy_of, stored_regions
from partgraph.commands.detector import Detector, Search
from partgraph.commands.graphs import find_photo
from partgraph.commands.ingest import restore
from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Candidate, Record, Regions, Verdict
from partgraph.data.scene import Photo, Scene
from partgraph.errors import PartgraphError
from partgraph.formats.photos import Given, find_photos
from partgraph.ingest.hierarchy import analyse, describe
from partgraph.networks.mask_network import MaskNetwork
from partgraph.store import images, rows, verdicts
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Transaction

NEAR_MISS = 0.02  # the least score at which something is still worth asking about

Standing = Mapping[str, Mapping[str, Sequence[Verdict]]]  # by category, and then by photo


def regions(tx: Transaction, photo: str) -> Regions:
    """The hierarchy of a stored photo, given by its file, name or key."""
    return stored_regions(tx, find_photo(tx, photo)["pgid"])


def explain(workspace: Workspace, photo: str) -> list[Candidate]:
    """The detections and near misses in a stored photo, best first."""
    network = workspace.mask_network(1)

    def pull(tx: Transaction) -> tuple[Detector | None, list[tuple[Photo, images.StoredImage]], Standing]:
        keys, detector = [find_photo(tx, photo)["pgid"]], _detector(tx, network)
        return detector, stored(tx, keys), standing(tx, detector, keys) if detector else {}

    detector, ((copy, image),), judged = workspace.store.read(pull)
    return candidates(detector, copy, restore(image), judged) if detector else []


def records(tx: Transaction, photo: str) -> list[Record]:
    """A photo's standing verdicts, and then its saved detections."""
    key, names = find_photo(tx, photo)["pgid"], {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}
    judged = [
        Record(names[pgid], verdict.mask, verdict.correct)
        for pgid in sorted(rows.distinct(tx, "Verdict", "category", image=[key]) & names.keys())
        for verdict in verdicts.standing(tx, pgid, image=[key])[key]
    ]
    return judged + [Record(names[row["category"]], mask, None) for row, mask in saved_masks(tx, image=[key])]


def preview(workspace: Workspace, paths: list[Given]) -> tuple[Regions, list[Candidate]]:
    """The hierarchy, detections and near misses of one photo, which is not stored."""
    if len(files := [file for file in find_photos(paths) if not file.holder]) > 1:
        raise PartgraphError(f"A preview is of one photo, and these are {len(files)}; use `detect` for several.")
    photo, load = files[0].read(), partial(_detector, network=workspace.mask_network(1))
    detector = workspace.store.read(load) if workspace.store.backbone() else None
    scene = analyse(photo, workspace.backbone(1))
    tree = scene.tree
    found = Regions(photo, tree.parent, describe(scene, tree).neighbours, scene.leaves.labels, tree.members)
    return found, candidates(detector, photo, scene, {}) if detector else []


def stored(tx: Transaction, keys: list[str]) -> list[tuple[Photo, images.StoredImage]]:
    """The copy and the stored data of each of these photos."""
    found = {row["pgid"]: row for row in rows.nodes(tx, "Image", pgid=keys)}
    return [(copy_of(found[image.key], image.blob).photo, image) for image in images.load(tx, keys)]


def standing(tx: Transaction, detector: Detector, keys: list[str]) -> Standing:
    """The verdicts that stand on these photos, for each category of the detector."""
    return {name: verdicts.standing(tx, item.pgid, image=keys) for name, item in detector.searched.items()}


def candidates(
    detector: Detector, photo: Photo, scene: Scene, judged: Standing, whole: bool = False
) -> list[Candidate]:
    """Detections and near misses, best first."""
    found = []
    for detection in detector.in_scene(photo, scene, Search(threshold=NEAR_MISS, whole=whole)).detections:
        own = judged.get(detection.category, {}).get(photo.key, [])
        correct = next((v.correct for v in reversed(own) if verdicts.same_object(v.mask, detection.mask)), None)
        found.append(Candidate(photo, detection, correct))
    return sorted(found, key=lambda candidate: -candidate.detection.score)


def _detector(tx: Transaction, network: MaskNetwork | None) -> Detector | None:
    return Detector.load(tx, network) if any(row["occurrences"] for row in rows.nodes(tx, "Category")) else None
