"""The photos, regions and detections that the rows of a query refer to."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from partgraph.commands.browse import copies, regions_of
from partgraph.data.browsing import Crop
from partgraph.data.mask import sampled
from partgraph.store import rows
from partgraph.store.detections import stored_mask
from partgraph.store.engine import Row, Transaction
from partgraph.store.hierarchies import BOX

MOST_CROPS = 4  # for one row
NUMBERED = {"region": "Region", "instance": "Detection"}  # the columns that, beside `photo`, name a node
OUTLINED = ("Detection", "Verdict")

Subject = tuple[str, Row]  # a label, and the properties of one of its nodes


def illustrate(tx: Transaction, table: Sequence[Mapping[str, Any]]) -> list[list[Crop]]:
    """For each row, crops of the photos, regions and detections that it refers to."""
    mentioned = [list(dict.fromkeys(_ids(dict(row)))) for row in table]
    pgids = sorted({pgid for own in mentioned for pgid in own})
    nodes = {
        node["pgid"]: (label, node)
        for label in ("Image", "Region", "Detection", "Verdict")
        for node in rows.nodes(tx, label, pgid=pgids)
    }
    subjects = []
    for own, named in zip(mentioned, _named(tx, table), strict=True):
        found = {node["pgid"]: (label, node) for label, node in [*(nodes[p] for p in own if p in nodes), *named]}
        within = {node["image"] for _, node in found.values() if "image" in node}  # These need no picture of their own.
        subjects.append([subject for pgid, subject in found.items() if pgid not in within][:MOST_CROPS])
    return _crops(tx, subjects)


def _ids(value: Any) -> Iterator[str]:
    """The text in a value that may be a pgid: that of a node, or one that stands alone."""
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict) and "number" in value and isinstance(value.get("pgid"), str):
        yield value["pgid"]
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _ids(item)


def _named(tx: Transaction, table: Sequence[Mapping[str, Any]]) -> Iterator[list[Subject]]:
    """What each row names as the named queries do. Names and numbers need not be unique, and nothing is guessed."""
    images: dict[str, list[Row]] = defaultdict(list)
    photos = [str(row["photo"]) for row in table if "photo" in row]
    for known_by in ("name", "pgid"):
        for image in rows.nodes(tx, "Image", **{known_by: photos}):
            images[image[known_by]].append(image)
    keys = [image["pgid"] for own in images.values() for image in own]
    asked = {column: label for column, label in NUMBERED.items() if any(column in row for row in table)}
    nodes = {column: rows.nodes(tx, label, image=keys) for column, label in asked.items()}
    category = {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}
    for row in table:
        own = {i["pgid"]: i for i in images[str(row.get("photo"))] if row.get("key", i["pgid"]) == i["pgid"]}
        found = [("Image", image) for image in own.values()]
        if column := next((column for column in asked if column in row), None):
            found = [
                (asked[column], node)
                for node in nodes[column]
                if node["image"] in own
                and node["number"] == row[column]
                and all(node[name] == row[name] for name in (*BOX, "score") if name in row and name in node)
                and (_is_of(category[node["category"]], row) if column == "instance" else not node["category"])
            ]
        elif all(type(row.get(name)) is int and row[name] >= 0 for name in BOX):
            found = [("Box", {"pgid": "", "image": key} | {name: row[name] for name in BOX}) for key in own]
        yield found if len(found) == 1 else []


def _is_of(category: str, row: Mapping[str, Any]) -> bool:
    return bool(row.get("category", category) == category)


def _crops(tx: Transaction, subjects: list[list[Subject]]) -> list[list[Crop]]:
    flat = [subject for own in subjects for subject in own]
    found = copies(tx, [node["pgid" if label == "Image" else "image"] for label, node in flat])
    counts = {node["pgid"]: node["counts"] for label, node in flat if label == "Verdict"}
    detections = [node["pgid"] for label, node in flat if label == "Detection"]
    counts |= {row["pgid"]: row["counts"] for row in rows.nodes(tx, "Outline", pgid=detections)}

    def crop(label: str, node: Row) -> Crop:
        if label == "Image":
            return Crop(found[node["pgid"]].photo)
        copy, box = found[node["image"]], (node["x"], node["y"], node["width"], node["height"])
        if label == "Region" and not node["category"]:
            return Crop(copy.photo, box, regions_of(tx, copy).mask(node["number"]), region=node["number"])
        outline = None
        if node["pgid"] in counts:
            outline = sampled(stored_mask(counts[node["pgid"]], copy.photo.size), copy.labels)
        return Crop(copy.photo, box, outline, category_id=node["category"] if label in OUTLINED else None)

    return [[crop(*subject) for subject in own] for own in subjects]
