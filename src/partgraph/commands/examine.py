"""One photo, looked at closely: its regions, and what the categories make of it."""

from functools import partial

from partgraph.commands.browse import copy_of, stored_regions
from partgraph.commands.detector import Detector, Search
from partgraph.commands.graphs import find_photo
from partgraph.commands.ingest import restore
from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Candidate, Record, Regions
from partgraph.data.labelling import PhotoLabels
from partgraph.data.scene import Photo, Scene
from partgraph.errors import PartgraphError
from partgraph.formats.photos import Given, find_photos
from partgraph.ingest.hierarchy import analyse, describe
from partgraph.learning.questions import NEAR_MISS
from partgraph.networks.mask_network import MaskNetwork
from partgraph.store import images, labels, rows
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Transaction
from partgraph.store.store import Store

type Stored = tuple[Photo, images.StoredImage, PhotoLabels]


def regions(tx: Transaction, photo: str) -> Regions:
    """The hierarchy of a stored photo, given by its file, name or key."""
    return stored_regions(tx, find_photo(tx, photo)["pgid"])


def explain(workspace: Workspace, photo: str) -> list[Candidate]:
    """The detections and near misses in a stored photo, best first."""
    network = workspace.mask_network(1)
    detector, ((copy, image, said),) = workspace.store.read(
        lambda tx: (every_category(tx, network), stored(tx, [find_photo(tx, photo)["pgid"]]))
    )
    return candidates(detector, copy, restore(image), said) if detector else []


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
    scene = analyse(photo, workspace.backbone(1))
    tree = scene.tree
    found = Regions(photo, tree.parent, describe(scene, tree).neighbours, scene.leaves.labels, tree.members)
    return found, candidates(detector, photo, scene, PhotoLabels(photo.key, photo.name, photo.size)) if detector else []


def stored(tx: Transaction, keys: list[str]) -> list[Stored]:
    """The copy, the stored data and the labels of each of these photos."""
    found, said = {row["pgid"]: row for row in rows.nodes(tx, "Image", pgid=keys)}, labels.of_photos(tx, keys)
    return [(copy_of(found[image.key], image.blob).photo, image, said[image.key]) for image in images.load(tx, keys)]


def candidates(detector: Detector, photo: Photo, scene: Scene, said: PhotoLabels) -> list[Candidate]:
    """Detections and near misses, best first."""
    found = detector.in_scene(photo, scene, Search(threshold=NEAR_MISS)).detections
    return [Candidate(photo, one, said.verdict(one)) for one in sorted(found, key=lambda one: -one.score)]


def every_category(tx: Transaction, network: MaskNetwork | None, store: Store | None = None) -> Detector | None:
    """The detector of all categories, or None if nothing has been learned."""
    learned = any(row["occurrences"] for row in rows.nodes(tx, "Category"))
    return Detector.load(tx, network, store=store) if learned else None
