"""A photo's hierarchy as a blob, which is read without a scan of the graph, and its signature in the search index."""

import io
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from partgraph.data.scene import Array, Hierarchy, Scene, Tree
from partgraph.data.vocabulary import PROPERTIES
from partgraph.store import codec
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import hierarchy_id, region_id, signature_id
from partgraph.store.rounding import directions, rounded
from partgraph.store.schema import REGION_CONTAINS, REGION_NEIGHBOR, ROOT, Link

BOX = ("x", "y", "width", "height")


@dataclass(frozen=True)
class Indexed:
    """All that a search by example needs of one photo."""

    hierarchy: Hierarchy  # Read from a store, its tree has no leaves, and its descriptors are unit vectors.
    boxes: Array  # (regions, 4) in the photo's pixels
    salience: Array  # (regions,) the mean of its leaves'


def indexed(scene: Scene, hierarchy: Hierarchy, boxes: Array) -> Indexed:
    """A hierarchy with the box and the mean salience of each region."""
    weights = hierarchy.tree.members * scene.leaves.area
    return Indexed(hierarchy, boxes, weights @ scene.salience / weights.sum(axis=1))


def pack(item: Indexed) -> bytes:
    """The blob of a hierarchy, with its descriptors rounded to int8."""
    hierarchy, buffer = item.hierarchy, io.BytesIO()
    pairs = np.argwhere(hierarchy.neighbours)
    np.savez_compressed(
        buffer,
        descriptors=rounded(hierarchy.descriptors),
        parent=hierarchy.tree.parent.astype(np.int16),
        area=hierarchy.area,
        properties=hierarchy.properties.astype(np.float32),
        pairs=pairs.astype(np.int16),
        strength=hierarchy.neighbours[*pairs.T].astype(np.float32),
        boxes=item.boxes.astype(np.int32),
        salience=item.salience.astype(np.float16),
    )
    return buffer.getvalue()


def unpack(blob: bytes) -> Indexed:
    """The hierarchy in a blob."""
    arrays = np.load(io.BytesIO(blob), allow_pickle=False)
    tree = Tree(arrays["parent"].astype(int), np.zeros(0, int))
    neighbours = np.zeros((len(tree), len(tree)), np.float32)
    neighbours[*arrays["pairs"].T] = arrays["strength"]
    hierarchy = Hierarchy(tree, arrays["area"], arrays["properties"], directions(arrays["descriptors"]), neighbours)
    return Indexed(hierarchy, arrays["boxes"].astype(int), arrays["salience"].astype(float))


def load(tx: Transaction, key: str) -> Indexed:
    """The hierarchy of one stored photo."""
    return unpack(codec.load(tx, hierarchy_id(key)))


def load_many(tx: Transaction, keys: list[str]) -> dict[str, Indexed]:
    """The hierarchies of those of the photos that the store has, by key."""
    blobs = tx.get_many([hierarchy_id(key) for key in keys])
    return {key: unpack(blobs[hierarchy_id(key)]) for key in keys if hierarchy_id(key) in blobs}


def signature(hierarchy: Hierarchy) -> bytes:
    """A photo's entry in the search index: the sign of each element of each descriptor, or else the properties."""
    if hierarchy.descriptors.shape[1]:
        return np.packbits(hierarchy.descriptors > 0).tobytes()
    return hierarchy.properties.astype("<f4").tobytes()


def rough_looks(tx: Transaction, keys: list[str], width: int) -> Iterator[tuple[str, Array]]:
    """Each photo's signature, as a row for each region. `width` is that of a descriptor."""
    blobs = tx.get_many([signature_id(key) for key in keys])
    for key in keys:
        if (blob := blobs.get(signature_id(key))) and width:
            yield key, np.unpackbits(np.frombuffer(blob, np.uint8)).reshape(-1, width).view(np.int8) * 2 - 1
        elif blob:
            yield key, np.frombuffer(blob, "<f4").reshape(-1, len(PROPERTIES))


def put(tx: Transaction, key: str, blob: bytes) -> None:
    """Store a photo's packed hierarchy, and its signature."""
    tx.put(hierarchy_id(key), blob)
    tx.put(signature_id(key), signature(unpack(blob).hierarchy))


def links(key: str, hierarchy: Hierarchy) -> dict[Link, list[Row]]:
    """The links of a photo's subgraph."""
    ids, pairs = [region_id(key, number) for number in range(len(hierarchy))], np.argwhere(hierarchy.neighbours)
    return {
        ROOT: [{"source": key, "target": ids[-1]}],
        REGION_CONTAINS: [
            {"source": ids[parent], "target": ids[child]} for child, parent in enumerate(hierarchy.tree.parent[:-1])
        ],
        REGION_NEIGHBOR: [
            {"source": ids[one], "target": ids[other], "strength": strength}
            for (one, other), strength in zip(pairs.tolist(), hierarchy.neighbours[*pairs.T].tolist(), strict=True)
        ],
    }
