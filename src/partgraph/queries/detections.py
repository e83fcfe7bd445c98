"""Saved detections in the store."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from partgraph.detections import PhotoDetections
from partgraph.queries import rows, statements
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.schema import IN_IMAGE, MATCHED, OF_CATEGORY, SEARCHED, SHOWS, Link


def part_id(category: str, part: int) -> str:
    return f"{category}/p{part}"


def save(tx: Transaction, photos: Sequence[PhotoDetections], searched: Mapping[str, tuple[str, int]]) -> None:
    """Replace what was saved for these photos and categories. `searched` gives each name's pgid and revision."""
    unique = {photo.key: photo for photo in photos}
    ids = rows.pgids(tx, "Category", pgid=[pgid for pgid, _ in searched.values()])
    delete(tx, category=ids, image=list(unique))
    tx.run(statements.FORGET_SEARCHES, categories=ids, keys=list(unique))
    nodes, links = [], defaultdict[Link, list[Row]](list)
    for key, photo in unique.items():
        links[SEARCHED] += [{"source": pgid, "target": key, "revision": number} for pgid, number in searched.values()]
        for number, found in enumerate(photo.detections, 1):
            category, revision = searched[found.category]
            if category not in ids:  # It was forgotten during the search.
                continue
            pgid = f"{category}/{key}/{number}"
            nodes.append(
                {"pgid": pgid, "category": category, "image": key, "number": number, "revision": revision}
                | {"score": found.score, "area": found.mask.area}
                | dict(zip(("x", "y", "width", "height"), found.mask.box, strict=True))
            )
            links[IN_IMAGE].append({"source": pgid, "target": key})
            links[OF_CATEGORY].append({"source": pgid, "target": category})
            links[MATCHED] += [vars(m) | {"source": pgid, "target": part_id(category, m.id)} for m in found.matches]
            links[SHOWS] += [
                {"source": pgid, "target": part_id(category, p.id), "area": p.mask.area} for p in found.parts
            ]
    rows.create_nodes(tx, "Detection", nodes)
    for link, found_links in links.items():
        rows.create_links(tx, link, found_links)


def delete(tx: Transaction, **among: list[str]) -> None:
    rows.delete_nodes(tx, "Detection", rows.pgids(tx, "Detection", **among))
