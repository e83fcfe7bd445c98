"""A photo's hierarchy as one blob, beside its subgraph. It is read without a statement, and it is the search index."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from zipfile import ZipFile

import numpy as np

from partgraph.queries import codec
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.ids import hierarchy_id, region_id
from partgraph.queries.schema import REGION_CONTAINS, REGION_NEIGHBOR, ROOT, Link
from partgraph.scene import Array, Hierarchy, Scene, Tree, unit

BOX = ("x", "y", "width", "height")


@dataclass(frozen=True)
class Indexed:
    """All that a search by example needs of one photo."""

    hierarchy: Hierarchy  # Read from a store, its tree has no leaves, and its descriptors are unit vectors.
    boxes: Array  # (regions, 4) in the photo's pixels
    salience: Array  # (regions,) the mean of its leaves'


def indexed(scene: Scene, hierarchy: Hierarchy, boxes: Array) -> Indexed:
    weights = hierarchy.tree.members * scene.leaves.area
    return Indexed(hierarchy, boxes, weights @ scene.salience / weights.sum(axis=1))


def pack(item: Indexed) -> bytes:
    """Not compressed, since a search reads the descriptors of every photo."""
    hierarchy, buffer = item.hierarchy, io.BytesIO()
    descriptors, pairs = hierarchy.descriptors, np.argwhere(hierarchy.neighbours)
    np.savez(
        buffer,
        descriptors=np.round(descriptors * 127 / np.abs(descriptors).max(1, keepdims=True, initial=1e-9)).astype("i1"),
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
    arrays = np.load(io.BytesIO(blob), allow_pickle=False)
    tree = Tree(arrays["parent"].astype(int), np.zeros(0, int))
    neighbours = np.zeros((len(tree), len(tree)), np.float32)
    neighbours[*arrays["pairs"].T] = arrays["strength"]
    descriptors = unit(arrays["descriptors"].astype(np.float32))
    hierarchy = Hierarchy(tree, arrays["area"], arrays["properties"], descriptors, neighbours)
    return Indexed(hierarchy, arrays["boxes"].astype(int), arrays["salience"].astype(float))


def load(tx: Transaction, key: str) -> Indexed:
    return unpack(codec.load(tx, hierarchy_id(key)))


def looks(tx: Transaction, keys: list[str], width: int) -> Iterator[tuple[str, Array]]:
    """Each photo's descriptors, of any length, or its properties if the `width` of a descriptor is 0."""
    blobs = tx.get_many([hierarchy_id(key) for key in keys])
    for key in keys:
        if blob := blobs.get(hierarchy_id(key)):
            if width:  # np.load takes three times as long, to parse a header that says nothing new.
                data = ZipFile(io.BytesIO(blob)).read("descriptors.npy")
                yield key, np.frombuffer(data, np.int8, offset=data.index(b"\n") + 1).reshape(-1, width)
            else:
                yield key, unpack(blob).hierarchy.properties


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
