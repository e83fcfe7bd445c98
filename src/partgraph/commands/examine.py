"""One photo, looked at closely: its regions, and what the categories make of it."""

from functools import partial

from partgraph.commands.browse import stored_regions
from partgraph.commands.detector import Detector, Found, Search
from partgraph.commands.graphs import find_photo
from partgraph.commands.searching import in_scene, in_stored, stored
from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Candidate, Record, Regions
from partgraph.data.labelling import PhotoLabels
from partgraph.data.scene import Photo
from partgraph.errors import PartgraphError
from partgraph.formats.photos import Given, find_photos
from partgraph.ingest.hierarchy import analyse, describe
from partgraph.learning.questions import NEAR_MISS
from partgraph.networks.mask_network import MaskNetwork
from partgraph.store import labels, rows
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Transaction
from partgraph.store.store import Store

WITH_NEAR_MISSES = Search(threshold=NEAR_MISS)


def regions(tx: Transaction, photo: str) -> Regions:
    """The hierarchy of a stored photo, given by its file, name or key."""
    return stored_regions(tx, find_photo(tx, photo)["pgid"])


def explain(workspace: Workspace, photo: str) -> list[Candidate]:
    """The detections and near misses in a stored photo, best first."""
    network = workspace.mask_network(1)
    detector, (item,) = workspace.store.read(
        lambda tx: (every_category(tx, network), stored(tx, [find_photo(tx, photo)["pgid"]]))
    )
    if not detector:
        return []
    return candidates(item.copy, in_stored(detector, workspace.lazy_backbone(1), WITH_NEAR_MISSES, item), item.said)


def records(tx: Transaction, photo: str) -> list[Record]:
    """A photo's labels and rejected outlines, and then its saved detections."""
    key, names = find_photo(tx, photo)["pgid"], {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}
    said = labels.of_photos(tx, [key])[key]
    sides = (said.labels, True), (said.wrong, False)
    judged = [Record(one.category, one.mask, correct) for side, correct in sides for one in side if one.mask]
    return judged + [Record(names[row["category"]], mask, None) for row, mask in saved_masks(tx, image=[key])]


def preview(workspace: Workspace, paths: list[Given]) -> tuple[Regions, list[Candidate]]:
    """The hierarchy, detections and near misses of one photo, which is not stored."""
    if len(files := [file for file in find_photos(paths) if not file.holder]) > 1:
        raise PartgraphError(f"A preview is of one photo, and these are {len(files)}; use `detect` for several.")
    photo, load = files[0].read(), partial(every_category, network=workspace.mask_network(1))
    detector = workspace.store.read(load) if workspace.store.backbone() else None
    scene = analyse(photo, backbone := workspace.lazy_backbone(1))
    tree = scene.tree
    shown = Regions(photo, tree.parent, describe(scene, tree).neighbours, scene.leaves.labels, tree.members)
    if not detector:
        return shown, []
    found = in_scene(detector, backbone, WITH_NEAR_MISSES, files[0], photo, scene)
    return shown, candidates(photo, found, PhotoLabels(photo.key, photo.name, photo.size))


def candidates(photo: Photo, found: Found, said: PhotoLabels) -> list[Candidate]:
    """Detections and near misses, best first."""
    return [Candidate(photo, one, said.verdict(one)) for one in sorted(found.detections, key=lambda one: -one.score)]


def every_category(tx: Transaction, network: MaskNetwork | None, store: Store | None = None) -> Detector | None:
    """The detector of all categories, or None if nothing has been learned."""
    learned = any(row["occurrences"] for row in rows.nodes(tx, "Category"))
    return Detector.load(tx, network, store=store) if learned else None
