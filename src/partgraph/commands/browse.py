"""Stored photos, and the occurrences in them that categories were learned from. Each runs within one transaction."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from partgraph.commands.elements import as_elements
from partgraph.data.browsing import Example, PhotoPage, Question, Regions
from partgraph.data.category import WHOLE
from partgraph.data.labelling import same_object
from partgraph.data.scene import Array, Photo, Tree
from partgraph.data.text import natural
from partgraph.errors import PartgraphError
from partgraph.queries.guard import reading_statement
from partgraph.queries.named import NAMED
from partgraph.store import categories, codec, hierarchies, images, labels, revisions, rows
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Row, Transaction
from partgraph.store.schema import LEARNED_FROM


class Copy(NamedTuple):
    """What the store keeps of a photo's pixels."""

    photo: Photo
    labels: Array
    leaf_region: Array


def copies(tx: Transaction, keys: Sequence[str]) -> dict[str, Copy]:
    """The store's copy of each of these photos, by key."""
    return {row["pgid"]: copy_of(row, codec.load(tx, row["pgid"])) for row in rows.nodes(tx, "Image", pgid=list(keys))}


def copy_of(image: Row, blob: bytes) -> Copy:
    """The copy of a photo, from its Image node and its blob."""
    pixels, *leaves = codec.unpack_pixels(blob)
    return Copy(Photo(image["pgid"], image["name"], (image["width"], image["height"]), pixels), *leaves)


def regions_of(tx: Transaction, copy: Copy) -> Regions:
    """A photo's stored hierarchy, laid on its copy."""
    hierarchy = hierarchies.load(tx, copy.photo.key).hierarchy
    tree = Tree(hierarchy.tree.parent, copy.leaf_region)
    return Regions(copy.photo, tree.parent, hierarchy.neighbours, copy.labels, tree.members)


def stored_regions(tx: Transaction, key: str) -> Regions:
    """The hierarchy of the stored photo with this key."""
    return regions_of(tx, copies(tx, [key])[key])


def find_category(tx: Transaction, name: str) -> Row:
    """The Category node with this name, which has to exist."""
    if not (found := rows.nodes(tx, "Category", name=[name])):
        raise revisions.no_category(name)
    return found[0]


def page(start: int, count: int) -> slice:
    """The slice of `count` items from `start`."""
    if start < 0 or count < 1:
        raise PartgraphError("The start is at least 0, and the count at least 1.")
    return slice(start, start + count)


def photos(
    tx: Transaction, search: str, category: str | None, complete: bool | None, start: int, count: int
) -> PhotoPage:
    """One page of the photos that have `search` in their name and show the category."""
    pgid = None if category is None else find_category(tx, category)["pgid"]
    overruled = _overruled(tx, pgid) if pgid else set()
    keys = [key for key in images.photo_keys(tx, search, pgid) if key not in overruled]
    if complete is not None:
        done = labels.approved(tx)
        keys = [key for key in keys if (key in done) == complete]
    found, said = copies(tx, shown := keys[page(start, count)]), labels.of_photos(tx, shown)
    counts, flags = tuple(len(said[key].labels) for key in shown), tuple(said[key].complete for key in shown)
    return PhotoPage(tuple(found[key].photo for key in shown), len(keys), counts, flags)


def examples(tx: Transaction, name: str, start: int, count: int) -> list[Example]:
    """One page of a category's occurrences, with their parts."""
    pgid = (category := find_category(tx, name))["pgid"]
    names = {row["number"]: row["name"] for row in rows.nodes(tx, "Part", category=[pgid])}
    chosen = _occurrences(tx, pgid)[page(start, count)]
    found, shown = copies(tx, [row["image"] for row, _ in chosen]), []
    for row, number in chosen:
        copy, occurrence = found[row["image"]], next(categories.read_evidence(tx, [row])).occurrences[number]
        members = regions_of(tx, copy).members
        parts = {
            names[part]: members[regions].any(axis=0) | (part == WHOLE)
            for part, regions in zip(occurrence.parts.tolist(), occurrence.regions, strict=True)
            if part in names
        }
        taught = occurrence.parts[len(occurrence.parts) - len(occurrence.masks) :].tolist()
        parts |= {
            names[part]: np.unpackbits(mask, count=members.shape[1]).view(bool)
            for part, mask in zip(taught, occurrence.masks, strict=True)
            if part in names
        }
        shown.append(_example(copy, occurrence.outline, parts))
    return _finished(tx, category, shown)


def covers(tx: Transaction, start: int, count: int, each: int) -> dict[str, list[Example]]:
    """By name, the first occurrences of each category on one page of them."""
    listed = sorted(rows.nodes(tx, "Category"), key=lambda row: natural(row["name"]))[page(start, count)]
    chosen = {row["name"]: _occurrences(tx, row["pgid"])[page(0, each)] for row in listed}
    found = copies(tx, [row["image"] for own in chosen.values() for row, _ in own])
    shown = {
        name: [
            _example(found[row["image"]], next(categories.read_evidence(tx, [row])).occurrences[number].outline, {})
            for row, number in own
        ]
        for name, own in chosen.items()
    }
    return {row["name"]: _finished(tx, row, shown[row["name"]]) for row in listed}


def questions() -> list[Question]:
    """The named queries, each with its parameters."""
    return [
        Question(name, query.answers, query.cypher, tuple(sorted(reading_statement(query.cypher)[1])))
        for name, query in NAMED.items()
    ]


def _overruled(tx: Transaction, pgid: str) -> set[str]:
    """The photos that taught a category no occurrence, and whose saved detections have all been marked wrong."""
    wrong = {key: own.wrong for key, own in labels.of_category(tx, pgid).items()}
    taught = {link["target"] for link in rows.links(tx, LEARNED_FROM, pgid=[pgid]) if link["occurrences"]}
    doubted = {key for key, masks in wrong.items() if masks} - taught
    return doubted - {
        row["image"]
        for row, mask in saved_masks(tx, category=[pgid], image=list(doubted))
        if not any(same_object(mask, other) for other in wrong[row["image"]])
    }


def _finished(tx: Transaction, category: Row, shown: list[Example]) -> list[Example]:
    is_texel = revisions.revision(tx, category["pgid"], category["revision"]).texel
    return as_elements(tx, category["pgid"], shown) if is_texel else shown


def _occurrences(tx: Transaction, pgid: str) -> list[tuple[Row, int]]:
    """Evidence nodes and numbers within them: the first occurrence of every photo, latest first, and then the rest."""
    latest = revisions.current(tx, pgid)[::-1]
    return sorted(((row, number) for row in latest for number in range(row["occurrences"])), key=lambda pair: pair[1])


def _example(copy: Copy, outline: Array, parts: dict[str, Array]) -> Example:
    return Example(copy.photo, np.unpackbits(outline).view(bool)[copy.labels], copy.labels, parts)
