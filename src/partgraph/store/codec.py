"""Arrays to blobs and back. A blob is a NumPy .npz archive, and is never unpickled."""

import io
import json
from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np
from PIL import Image

from partgraph.data.category import (
    Category,
    Cells,
    Cores,
    Details,
    Evidence,
    Examples,
    FigureGround,
    Lesson,
    Occurrence,
    Palette,
    PartLabels,
    Union,
)
from partgraph.data.exemplar import Abstraction, Closure, Exemplar
from partgraph.data.scene import Array, Patches, Scene
from partgraph.errors import StoreError
from partgraph.store.engine import Transaction
from partgraph.store.rounding import directions, expanded, squeezed

JPEG_QUALITY = 92
# The fields of evidence that may be None.
OPTIONAL = {
    "exemplar": Exemplar,
    "lesson": Lesson,
    "cores": Cores,
    "examples": Examples,
    "details": Details,
    "palette": Palette,
}


def load(tx: Transaction, pgid: str) -> bytes:
    """The content of a blob, which has to exist."""
    if (content := tx.get(pgid)) is None:
        raise StoreError(f"The store no longer has the data of {pgid}; run the command again, or `partgraph check`.")
    return content


def pack_scene(scene: Scene, pixels: Array) -> bytes:
    """`pixels` is the photo's working copy."""
    copy = io.BytesIO()
    Image.fromarray(pixels).save(copy, "JPEG", quality=JPEG_QUALITY, subsampling=0)
    return _pack(
        jpeg=np.frombuffer(copy.getvalue(), np.uint8),
        labels=scene.leaves.labels,
        leaf_region=scene.tree.leaf_region.astype(np.int16),
        squeezed=squeezed(scene.patches.tokens),
        salience=scene.patches.salience.astype(np.float32),
    )


def unpack_pixels(blob: bytes) -> tuple[Array, Array, Array]:
    """The working copy, its leaves' labels, and each leaf's region."""
    arrays = _unpack(blob)
    pixels = np.asarray(Image.open(io.BytesIO(arrays["jpeg"].tobytes()), formats=["JPEG"]))
    return pixels, arrays["labels"], arrays["leaf_region"].astype(int)


def unpack_patches(blob: bytes) -> Patches:
    """The backbone's view, from a photo's blob."""
    arrays = _unpack(blob)
    salience = arrays["salience"]  # Before format 4, the tokens are a plain array.
    tokens = expanded(arrays["squeezed"], salience.shape) if "squeezed" in arrays else arrays["tokens"]
    return Patches(directions(tokens), salience)


def pack_evidence(evidence: Evidence) -> bytes:
    """The blob of what one photo gave to a category."""
    arrays = {
        f"{name}{i}": array
        for i, found in enumerate(evidence.occurrences)
        for name, array in vars(found).items()
        if name != "masks" or array.size
    }
    for prefix in OPTIONAL:
        arrays |= _prefixed(prefix, getattr(evidence, prefix))
    if parts := evidence.parts:
        names = [(name, evidence.taught_as[name]) for name in parts.names]
        arrays |= {"taught_as": _as_array(names), "taught_masks": np.vstack([parts.masks, parts.within])}
    if evidence.texel:
        arrays["texel"] = _as_array(evidence.texel)
    return _pack(figure=evidence.figure, **arrays, **_cell_arrays(evidence.cells))


def unpack_evidence(blob: bytes, photo: str, occurrences: int) -> Evidence:
    """The evidence in a blob that holds so many occurrences."""
    arrays = _unpack(blob)
    found = tuple(
        Occurrence(*(arrays[name] for f in fields(Occurrence) if (name := f"{f.name}{i}") in arrays))
        for i in range(occurrences)
    )
    optional = {prefix: _optional(kind, prefix, arrays) for prefix, kind in OPTIONAL.items()}
    if taught_as := _taught_as(arrays):
        masks = arrays["taught_masks"]
        optional |= {"taught_as": taught_as, "parts": PartLabels(tuple(taught_as), masks[:-1], masks[-1])}
    texel = json.loads(arrays["texel"].tobytes()) if "texel" in arrays else {}
    return Evidence(photo, arrays["figure"], found, texel=texel, cells=_cells(arrays), **optional)


def _taught_as(arrays: Any) -> dict[str, int]:
    return dict(json.loads(arrays["taught_as"].tobytes())) if "taught_as" in arrays else {}


def _prefixed(prefix: str, item: Any) -> dict[str, Array]:
    return {f"{prefix}_{name}": array for name, array in vars(item).items()} if item else {}


def _optional(kind: Any, prefix: str, arrays: Any) -> Any:
    names = [f"{prefix}_{field.name}" for field in fields(kind)]
    return kind(*(arrays[name] for name in names)) if names[0] in arrays else None


def pack_closure(closure: Closure, evidence: list[str]) -> bytes:
    """The blob of a closure, and of the pgids of its exemplars' evidence."""
    plain = {
        "evidence": evidence,
        "nodes": [list(node.partitions.items()) for node in closure.nodes],
        "exemplars": closure.exemplars,
        "arcs": list(closure.arcs.items()),
        "pairs": list(closure.pairs.items()),
        "cut_short": closure.cut_short,
    }
    return pack_json(plain)


def unpack_closure(blob: bytes) -> tuple[Closure, list[str]]:
    """A closure, and the pgids of its exemplars' evidence."""
    plain = unpack_json(blob)
    nodes = [Abstraction({number: tuple(partition) for number, partition in node}) for node in plain["nodes"]]
    arcs = {(lower, upper): tuple(merging) for (lower, upper), merging in plain["arcs"]}
    pairs = {(one, other): common for (one, other), common in plain["pairs"]}
    return Closure(nodes, plain["exemplars"], arcs, pairs, plain["cut_short"]), plain["evidence"]


def pack_model(category: Category) -> bytes:
    """Not compressed: sums shrink little, and a search may read a hundred models."""
    arrays = vars(category.union) | vars(category.figure_ground) | _cell_arrays(category.sample)
    arrays |= _prefixed("palette", arrays.pop("palette"))
    if category.taught_as:
        arrays |= {"taught_as": _as_array(sorted(category.taught_as.items()))}
    np.savez(buffer := io.BytesIO(), **arrays, **_prefixed("examples", category.examples))
    return buffer.getvalue()


def unpack_model(blob: bytes) -> tuple[Union, FigureGround]:
    """The graph-union and the figure-ground sums, from a model's blob of any format."""
    arrays = dict(_unpack(blob))
    arrays.setdefault("lookalikes", arrays["descriptors"][:0])  # Format 1 has none,
    arrays.setdefault("cores", np.zeros((len(arrays["ids"]), len(arrays["moment"]))))  # and format 2 has no cores.
    arrays["palette"] = _optional(Palette, "palette", arrays)
    union = Union(*(arrays[f.name] for f in fields(Union)))
    return union, FigureGround(*(arrays[f.name] for f in fields(FigureGround)))


def unpack_sample(blob: bytes) -> tuple[Cells, ...]:
    """Return the sample of a model; before format 4 there is none."""
    return _cells(_unpack(blob))


def unpack_taught(blob: bytes) -> tuple[Examples | None, dict[str, int]]:
    """Return the examples of a model's taught parts, and the id for each name in its labels."""
    arrays = _unpack(blob)
    return _optional(Examples, "examples", arrays), _taught_as(arrays)


def _cell_arrays(items: Sequence[Cells]) -> dict[str, Array]:
    """Each field of all the items as one array, and the cells and edges that each item has."""
    columns = {
        f"cells_{f.name}": np.concatenate([vars(item)[f.name] for item in items]) for f in fields(Cells) if items
    }
    return columns | {"cells": np.array([(len(item.area), len(item.edges)) for item in items])} if items else {}


def _cells(arrays: Mapping[str, Array]) -> tuple[Cells, ...]:
    if "cells" not in arrays:
        return ()
    cells, edges = arrays["cells"][:-1].cumsum(axis=0).T
    columns = [np.split(arrays[f"cells_{f.name}"], edges if f.name == "edges" else cells) for f in fields(Cells)]
    return tuple(map(Cells, *columns, strict=True))


def pack_json(plain: Any) -> bytes:
    """The blob of a value that JSON can hold."""
    return _pack(json=_as_array(plain))


def unpack_json(blob: bytes) -> Any:
    """The value in a blob of JSON."""
    return json.loads(_unpack(blob)["json"].tobytes())


def _as_array(plain: Any) -> Array:
    return np.frombuffer(json.dumps(plain).encode(), np.uint8)


def _pack(**arrays: Any) -> bytes:
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)
    return buffer.getvalue()


def _unpack(blob: bytes) -> Any:
    return np.load(io.BytesIO(blob), allow_pickle=False)
