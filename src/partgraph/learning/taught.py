"""Parts that users teach: from their masks to nodes of an occurrence, and to the examples that they are found by."""

import re
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import fields, replace

import numpy as np
from scipy.linalg import block_diag

from partgraph.data.category import REST, WHOLE, Category, Examples, Occurrence, PartLabels
from partgraph.data.scene import Array, Scene, Tree, unit
from partgraph.detection.candidates import ious, surroundings
from partgraph.detection.cells import places_in
from partgraph.detection.part_votes import looks_of
from partgraph.ingest.hierarchy import describe

CONTAINED = 0.85  # of a part's area, that lies in a larger part which contains it
EXAMPLES, GROUND_EXAMPLES = 250, 60  # leaves that are drawn from one labelled object, and from the ring around it
MOST_EXAMPLES = 2048  # that a category keeps, at 0.8 kB each; a fit takes time with their cube
EVENNESS = 0.5  # A part's examples grow with this power of its area, so that a small one is not drowned.


def identified(category: Category, labels: Iterable[PartLabels]) -> Category:
    """Return the category with an id for every name in the labels. A part that has the name already is that part."""
    names, next_part = dict(category.part_names), category.next_part
    known = {category.part_name(WHOLE): WHOLE} | {name: category.heirs.get(n, n) for n, name in names.items()}
    taught_as = dict(category.taught_as)
    wanted = sorted({name for item in labels for name in item.names})
    numbered = {name: int(found[1]) for name in wanted if (found := re.fullmatch(r"part-([1-9]\d{0,8})", name))}
    next_part = max([next_part, *(number + 1 for number in numbered.values())])
    for name in wanted:
        if (part := known.get(name, taught_as.get(name, numbered.get(name)))) is None:
            part, next_part = next_part, next_part + 1
        taught_as[name] = part
        if part != WHOLE:
            names.setdefault(part, name)
    return replace(category, part_names=names, taught_as=taught_as, next_part=next_part)


def together(labels: Iterable[PartLabels | None]) -> PartLabels | None:
    """Return several sets of labels of one photo as one. Where two have labelled an object, the first counts."""
    masks: dict[str, Array] = {}
    within = np.False_
    for item in filter(None, labels):
        for name, mask in zip(item.names, item.masks & ~within, strict=True):
            masks[name] = masks.get(name, False) | mask
        within = within | item.within
    return PartLabels(tuple(masks), np.array(list(masks.values())), np.asarray(within)) if masks else None


def labelled_parts(category: Category, scene: Scene, labels: PartLabels | None, inside: Array) -> dict[int, Array]:
    """Return the leaves of each labelled part of one object, by id; nothing if its parts were not labelled."""
    area, masks = scene.leaves.area, dict[int, Array]()
    if labels and area @ (inside & labels.within) > area @ inside / 2:
        for name, mask in zip(labels.names, labels.masks & inside, strict=True):
            part = category.heirs.get(category.taught_as[name], category.taught_as[name])
            if mask.any() and part != WHOLE:
                masks[part] = masks.get(part, False) | mask
    return masks


def part_tree(area: Array, inside: Array, masks: Mapping[int, Array]) -> tuple[Array, Tree]:
    """Return the ids of an object's parts, the smallest first and the whole last, and their tree.

    A leaf belongs to the smallest part that has it. A part that others hide wholly is left out.
    """
    ids = sorted(masks, key=lambda part: area @ masks[part])
    members = np.array([*(masks[part] for part in ids), inside])
    shared = (members * area) @ members.T
    parent = np.triu(shared >= CONTAINED * shared.diagonal()[:, None], 1).argmax(axis=1)
    parent[-1] = len(ids)
    tree = Tree(parent, np.where(inside, members.argmax(axis=0), -1))
    if not (seen := tree.members.any(axis=1)).all():
        return part_tree(area, inside, {part: masks[part] for part, kept in zip(ids, seen, strict=False) if kept})
    return np.array([*ids, WHOLE]), tree


def with_parts(occurrence: Occurrence, scene: Scene, ids: Array, tree: Tree) -> Occurrence:
    """Return an occurrence with a node more for each part of a tree, and the edges among those."""
    hierarchy, members, count = describe(scene, tree), tree.members[:-1], len(occurrence.parts)
    likest = ious(scene.leaves, members, scene.tree.members).argmax(axis=1)
    child = (tree.parent == np.c_[: len(tree)])[:, :-1]
    contains = block_diag(occurrence.contains, child[:-1]).astype(np.float16)
    contains[np.flatnonzero(occurrence.parts == WHOLE), count:] = child[-1]
    nodes = {
        "parts": ids[:-1],
        "regions": np.column_stack([likest, likest]),
        "levels": np.zeros((len(members), 2)),
        "area": hierarchy.area[:-1],
        "properties": hierarchy.properties[:-1],
        "descriptors": unit(hierarchy.descriptors[:-1]),
    }
    had = vars(occurrence)
    return replace(
        occurrence,
        **{name: np.concatenate([had[name], new.astype(had[name].dtype)]) for name, new in nodes.items()},
        contains=contains,
        strength=block_diag(occurrence.strength, hierarchy.neighbours[:-1, :-1]).astype(np.float16),
        masks=np.packbits(members, axis=1),
    )


def draw_examples(scene: Scene, ids: Array, tree: Tree, ground: Array) -> Examples:
    """Return leaves of an object with their parts, and leaves of the `ground` beside it, which are in no part."""
    area, inside = scene.leaves.area, tree.leaf_region >= 0
    own, ring = np.flatnonzero(inside), np.flatnonzero(surroundings(scene.leaves, inside[None])[0] & ground)
    region = tree.leaf_region[own]
    weights = area[own] / np.bincount(region, area[own])[region] ** (1 - EVENNESS)
    firsts = [own[region == part][area[own][region == part].argmax()] for part in np.unique(region)]
    chosen = np.union1d([*firsts, *_spaced(own, weights, EXAMPLES)], _spaced(ring, area[ring], GROUND_EXAMPLES))
    parts = np.append(ids[:-1], REST)[tree.leaf_region[chosen]]
    places, looks = places_in(scene, inside)[chosen].astype(np.float16), looks_of(scene, chosen).astype(np.float16)
    return Examples(parts, places, looks, np.sort(ids[:-1]))


def pooled(examples: Iterable[Examples | None], heirs: Mapping[int, int]) -> Examples | None:
    """Return at most MOST_EXAMPLES of them all; the commonest parts give way. A checksum draws the lots."""
    if not (every := list(filter(None, examples))):
        return None
    parts, places, looks, taught = (np.concatenate([vars(one)[f.name] for one in every]) for f in fields(Examples))
    parts, taught = (np.array([heirs.get(part, part) for part in ids.tolist()]) for ids in (parts, taught))
    lots = np.array([zlib.crc32(row.tobytes()) for row in np.column_stack([places, looks])])
    order = np.lexsort((lots, parts))
    rank = np.arange(len(order)) - np.searchsorted(parts[order], parts[order])
    kept = order[np.sort(np.argsort(rank, kind="stable")[:MOST_EXAMPLES])]
    return Examples(parts[kept], places[kept], looks[kept], np.unique(taught))


def _spaced(leaves: Array, weights: Array, count: int) -> Array:
    """About so many of the leaves, each with a chance by its weight, and without a random draw."""
    return leaves[np.diff(np.floor(np.cumsum(weights) * count / max(weights.sum(), 1e-9)), prepend=0) > 0]
