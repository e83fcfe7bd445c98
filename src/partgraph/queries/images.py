"""Photos and their region hierarchies in the store."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from partgraph.errors import NotFoundError
from partgraph.queries import codec, rows
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.ids import region_id
from partgraph.queries.schema import IN_COLLECTION, NO_CATEGORY, REGION_CONTAINS, REGION_NEIGHBOR, ROOT
from partgraph.scene import Array, Hierarchy, Photo, Scene
from partgraph.vocabulary import PROPERTIES

SHORTEST_KEY = 8  # characters of a key by which a photo can be named


@dataclass(frozen=True)
class NewImage:
    """A photo, ready to be written; all the slow work is done before the store is locked."""

    image: Row
    regions: list[Row]
    parent: Array
    neighbours: Array
    blob: bytes


@dataclass(frozen=True)
class StoredImage:
    key: str
    parent: Array
    area: Array
    properties: Array
    neighbours: Array
    blob: bytes


def prepare(photo: Photo, pixels: Array, scene: Scene, hierarchy: Hierarchy) -> NewImage:
    """`pixels` is the photo's working copy."""
    tree = hierarchy.tree
    scale = np.tile(np.divide(photo.size, pixels.shape[1::-1]), 2)
    own = ndimage.find_objects(tree.leaf_region[scene.leaves.labels] + 1, len(tree))
    corners = np.array([(b[1].start, b[0].start, b[1].stop, b[0].stop) if b else [np.nan] * 4 for b in own]) * scale
    regions = []
    for number, depth in enumerate(tree.within.sum(axis=0) - 1):
        below = corners[tree.within[number]]
        (x, y), (right, bottom) = np.floor(np.nanmin(below[:, :2], 0)), np.round(np.nanmax(below[:, 2:], 0))
        regions.append(
            {"pgid": region_id(photo.key, number), "image": photo.key, "category": "", "number": number, "depth": depth}
            | {"area": hierarchy.area[number], "x": x, "y": y, "width": max(right - x, 1), "height": max(bottom - y, 1)}
            | dict(zip(PROPERTIES, hierarchy.properties[number], strict=True))
        )
    image = {"pgid": photo.key, "name": photo.name, "width": photo.size[0], "height": photo.size[1]}
    blob = codec.pack_scene(scene, pixels)
    return NewImage(image | {"regions": len(tree)}, regions, tree.parent, hierarchy.neighbours, blob)


def add(tx: Transaction, images: Sequence[NewImage]) -> None:
    """Write the images that the store does not have yet."""
    new = {item.image["pgid"]: item for item in reversed(images)}
    for key in rows.pgids(tx, "Image", pgid=list(new)):
        del new[key]
    roots, contains, neighbours = [], [], []
    for key, item in new.items():
        tx.put(key, item.blob)
        ids = [region["pgid"] for region in item.regions]
        roots.append({"source": key, "target": ids[-1]})
        contains += [{"source": ids[parent], "target": ids[child]} for child, parent in enumerate(item.parent[:-1])]
        neighbours += [
            {"source": ids[one], "target": ids[other], "strength": item.neighbours[one, other]}
            for one, other in np.argwhere(item.neighbours)
        ]
    rows.create_nodes(tx, "Image", [item.image for item in new.values()])
    rows.create_nodes(tx, "Region", [region for item in new.values() for region in item.regions])
    rows.create_links(tx, ROOT, roots)
    rows.create_links(tx, REGION_CONTAINS, contains)
    rows.create_links(tx, REGION_NEIGHBOR, neighbours)


def collect(tx: Transaction, keys: list[str], collection: str) -> None:
    if not rows.pgids(tx, "Collection", pgid=[collection]):
        rows.create_nodes(tx, "Collection", [{"pgid": collection, "name": collection}])
    new = sorted(set(keys) - set(collected(tx, collection)))
    rows.create_links(tx, IN_COLLECTION, [{"source": key, "target": collection} for key in new])


def collected(tx: Transaction, collection: str) -> list[str]:
    return [link["source"] for link in rows.links(tx, IN_COLLECTION, "target", pgid=[collection])]


def load(tx: Transaction, keys: list[str]) -> list[StoredImage]:
    """The region graphs and blobs of those of the photos that the store has."""
    regions, place = defaultdict(list), {}
    for region in sorted(
        rows.nodes(tx, "Region", image=keys, category=NO_CATEGORY), key=lambda region: region["number"]
    ):
        regions[region["image"]].append(region)
        place[region["pgid"]] = region["image"], region["number"]
    found = {
        key: StoredImage(
            key,
            np.full(len(own), len(own) - 1),
            np.array([region["area"] for region in own]),
            np.array([[region[name] for name in PROPERTIES] for region in own], np.float32),
            np.zeros((len(own), len(own)), np.float32),
            codec.load(tx, key),
        )
        for key, own in regions.items()
    }
    for link in rows.links(tx, REGION_CONTAINS, image=keys):
        (key, parent), (_, child) = place[link["source"]], place[link["target"]]
        found[key].parent[child] = parent
    for link in rows.links(tx, REGION_NEIGHBOR, image=keys, category=NO_CATEGORY):
        (key, one), (_, other) = place[link["source"]], place[link["target"]]
        found[key].neighbours[one, other] = link["strength"]
    return [found[key] for key in keys if key in found]


def sizes(tx: Transaction, keys: list[str]) -> dict[str, tuple[int, int]]:
    return {row["pgid"]: (row["width"], row["height"]) for row in rows.nodes(tx, "Image", pgid=keys)}


def find(tx: Transaction, photo: str) -> Row:
    """The one image with this name, or whose key starts so."""
    found = rows.nodes(tx, "Image", name=[photo])
    if not found and len(photo) >= SHORTEST_KEY:
        found = rows.nodes(tx, "Image", pgid=[key for key in rows.pgids(tx, "Image") if key.startswith(photo)])
    if not found:
        raise NotFoundError(f"The store has no photo {photo}; `partgraph query photos` lists them.")
    if len(found) > 1:
        keys = ", ".join(image["pgid"] for image in found[:5])
        raise NotFoundError(f"{len(found)} photos are called {photo}; give the file itself or its key: {keys}.")
    return found[0]


def delete(tx: Transaction, keys: list[str]) -> None:
    rows.delete_nodes(tx, "Region", rows.pgids(tx, "Region", image=keys))
    rows.delete_nodes(tx, "Image", keys)
    tx.drop(keys)
