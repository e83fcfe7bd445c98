"""Saved detections in the store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from partgraph.data.detections import PhotoDetections
from partgraph.data.mask import Mask
from partgraph.store import images, rows, stashes
from partgraph.store.engine import Row, Transaction
from partgraph.store.hierarchies import BOX
from partgraph.store.ids import meta_region_id, part_id
from partgraph.store.schema import HAS_OUTLINE, IN_IMAGE, MATCHED, OF_CATEGORY, SEARCHED, SHOWS, SHOWS_META, Link
from partgraph.store.stashes import LABELS


class Searched(NamedTuple):
    pgid: str
    revision: int
    median: int | None  # of an abstracted class


def save(tx: Transaction, photos: Sequence[PhotoDetections], searched: Mapping[str, Searched]) -> None:
    """Replace what was saved for these photos and categories."""
    unique = {photo.key: photo for photo in photos}
    ids = rows.pgids(tx, "Category", pgid=[item.pgid for item in searched.values()])
    delete(tx, category=ids, image=list(unique))
    replaced = rows.nodes(tx, "Stash", category=ids, image=list(unique))
    stashes.discard(tx, [row for row in replaced if not row["whole"]])
    before = rows.links(tx, SEARCHED, "target", pgid=list(unique))
    rows.replace_links(tx, SEARCHED, [link for link in before if link["source"] in ids], [])
    nodes, links = [], defaultdict[Link, list[Row]](list)
    for key, photo in unique.items():
        links[SEARCHED] += [
            {"source": pgid, "target": key, "revision": number} for pgid, number, _ in searched.values()
        ]
        for number, found in enumerate(photo.detections, 1):
            category, revision, median = searched[found.category]
            if category not in ids:  # It was forgotten during the search.
                continue
            pgid = f"{category}/{key}/{number}"
            nodes.append(
                {"pgid": pgid, "category": category, "image": key, "number": number, "revision": revision}
                | {"score": found.score, "area": found.mask.area, "counts": found.mask.counts}
                | box_columns(found.mask)
            )
            links[HAS_OUTLINE].append({"source": pgid, "target": pgid})
            links[IN_IMAGE].append({"source": pgid, "target": key})
            links[OF_CATEGORY].append({"source": pgid, "target": category})
            links[MATCHED] += [vars(m) | {"source": pgid, "target": part_id(category, m.id)} for m in found.matches]
            for part in found.parts:
                target = part_id(category, part.id) if median is None else meta_region_id(category, median, part.id)
                links[SHOWS if median is None else SHOWS_META].append(
                    {"source": pgid, "target": target, "area": part.mask.area}
                )
    for label in LABELS:
        rows.create_nodes(tx, label, nodes)
    for link, found_links in links.items():
        rows.create_links(tx, link, found_links)


def set_aside(tx: Transaction, category: str, line: int) -> None:
    """Move all that was saved for a category from the graph into stashes."""
    stashes.keep_all(tx, category, line)
    delete(tx, category=[category])
    rows.delete_links(tx, SEARCHED, pgid=[category])


def delete(tx: Transaction, **among: list[str]) -> None:
    """Delete the saved detections that have these properties, and their outlines."""
    gone = rows.pgids(tx, "Detection", **among)
    for label in LABELS:
        rows.delete_nodes(tx, label, gone)


def saved_masks(tx: Transaction, **among: list[str]) -> list[tuple[Row, Mask]]:
    """Saved detections with their outlines. Those of format 1, which have none, are left out."""
    found = rows.nodes(tx, "Detection", **among)
    counts = {row["pgid"]: row["counts"] for row in rows.nodes(tx, "Outline", pgid=[row["pgid"] for row in found])}
    sizes = images.sizes(tx, [row["image"] for row in found])
    return [(row, stored_mask(counts[row["pgid"]], sizes[row["image"]])) for row in found if row["pgid"] in counts]


def box_columns(mask: Mask) -> Row:
    """A mask's box, as the properties of a node."""
    return dict(zip(BOX, mask.box, strict=True))


def stored_mask(counts: str, size: tuple[int, int]) -> Mask:
    """The mask with these run lengths, in a photo of this width and height."""
    return Mask.from_rle({"size": size[::-1], "counts": counts.encode()})
