"""Labels and verdicts in the store.

A Labelling node lists all that had been said of one category in one photo at a revision. As with evidence, a photo's
latest one among the revisions that count is the one that stands, so `rollback` needs no help. Labellings share their
Label and Verdict nodes. The links LABELLED and HAS_LABEL lead to what stands.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Mapping, Sequence

from partgraph.data.annotations import Annotation, Size
from partgraph.data.browsing import Verdict
from partgraph.data.labelling import Labelling, PhotoLabels
from partgraph.data.text import natural
from partgraph.store import images, revisions, rows
from partgraph.store.detections import box_columns, stored_mask
from partgraph.store.engine import Row, Transaction
from partgraph.store.hierarchies import BOX
from partgraph.store.ids import labelling_id, revision_id
from partgraph.store.schema import HAS_LABEL, LABELLED


def add(tx: Transaction, category: str, new: Mapping[tuple[str, int], Labelling]) -> None:
    """Store labellings of a category, each by its photo and its revision."""
    keys = [key for key, _ in new]
    had = set(rows.pgids(tx, "Label", category=[category], image=keys))
    judged = {_given(row): row["pgid"] for row in rows.nodes(tx, "Verdict", category=[category], image=keys)}
    drawn, verdicts, nodes = dict[str, Row](), list[Row](), list[Row]()
    for (key, revision), said in new.items():
        owner = {"category": category, "image": key}
        own = [_label_row(owner, label) for label in said.labels]
        drawn |= {row["pgid"]: row for row in own if row["pgid"] not in had}
        given: list[Row] = [vars(v) | owner | {"counts": v.mask.counts} | box_columns(v.mask) for v in said.verdicts]
        for row in given:
            if _given(row) not in judged:
                judged[_given(row)] = f"{revision_id(category, row['revision'])}/v{len(verdicts)}"
                verdicts.append(row | {"pgid": judged[_given(row)]})
        state = {
            "labels": [row["pgid"] for row in own],
            "verdicts": [judged[_given(row)] for row in given],
            "peers": said.peers,
            "passed": [mask.counts for mask in said.passed],
        }
        head = {"pgid": labelling_id(category, revision, key), "revision": revision, "complete": said.complete}
        nodes.append(owner | head | {"state": json.dumps(state)})
    for label, found in (("Label", list(drawn.values())), ("Verdict", verdicts), ("Labelling", nodes)):
        rows.create_nodes(tx, label, found)


def of_category(tx: Transaction, category: str) -> dict[str, Labelling]:
    """What stands of a category, by photo."""
    return {key: said for (_, key), said in _load(tx, _standing(tx, "source", pgid=[category])).items()}


def of_photo(tx: Transaction, key: str) -> dict[str, Labelling]:
    """What stands in a photo, by the category's pgid."""
    return {category: said for (category, _), said in _load(tx, _standing(tx, "target", pgid=[key])).items()}


def of_photos(tx: Transaction, keys: list[str]) -> dict[str, PhotoLabels]:
    """By key, all that stands in those of the photos that the store has."""
    found, names = _standing(tx, "target", pgid=keys), _names(tx)
    by_photo, whole = defaultdict[str, dict[str, Labelling]](dict), _approved(found, names)
    for (category, key), said in _load(tx, found).items():
        by_photo[key][names[category]] = said
    return {
        row["pgid"]: photo_labels(row, by_photo[row["pgid"]], row["pgid"] in whole)
        for row in rows.nodes(tx, "Image", pgid=keys)
    }


def photo_labels(image: Row, said: Mapping[str, Labelling], complete: bool) -> PhotoLabels:
    """A photo's labellings, which are given by the names of their categories, as one value."""
    ordered = sorted(said, key=natural)
    right = tuple(label for name in ordered for label in said[name].labels)
    wrong = tuple(Annotation.of(name, mask) for name in ordered for mask in said[name].wrong)
    return PhotoLabels(image["pgid"], image["name"], (image["width"], image["height"]), right, wrong, complete)


def approved(tx: Transaction) -> set[str]:
    """The photos that are complete."""
    return _approved(_standing(tx, "source"), _names(tx))


def labelled(tx: Transaction) -> set[str]:
    """The photos of which anything has been said."""
    return {row["image"] for row in _standing(tx, "source") if row["labels"] or row["verdicts"] or row["complete"]}


def relink(tx: Transaction, category: str) -> None:
    """Link a category to the labels that stand at its last revision."""
    for link, wanted in zip((LABELLED, HAS_LABEL), _links(tx, category), strict=True):
        rows.replace_links(tx, link, rows.links(tx, link, pgid=[category]), wanted)


def is_whole(tx: Transaction, category: str) -> bool:
    """Whether a category has all the nodes that its labellings list, and is linked to those that stand."""
    found = list(map(_unpacked, rows.nodes(tx, "Labelling", category=[category])))
    for label, column in (("Label", "labels"), ("Verdict", "verdicts")):
        if {pgid for row in found for pgid in row[column]} - set(rows.pgids(tx, label, category=[category])):
            return False
    return [rows.links(tx, link, pgid=[category]) for link in (LABELLED, HAS_LABEL)] == _links(tx, category)


def _links(tx: Transaction, category: str) -> list[list[Row]]:
    """The rows of LABELLED and of HAS_LABEL, in the order in which the store gives them."""
    found = sorted(rows.nodes(tx, "Labelling", category=[category]), key=lambda row: row["revision"])
    history = revisions.history(tx, category) if found else []
    counted = set(revisions.chain(history, len(history)))
    latest = {row["image"]: _unpacked(row) for row in found if row["revision"] in counted}
    photos = [
        {"source": category, "target": key, "revision": row["revision"], "complete": row["complete"]}
        for key, row in sorted(latest.items())
    ]
    drawn = sorted({pgid for row in latest.values() for pgid in row["labels"]})
    return [photos, [{"source": category, "target": pgid} for pgid in drawn]]


def _standing(tx: Transaction, end: str, **among: list[str]) -> list[Row]:
    linked = rows.links(tx, LABELLED, end, **among)
    ids = [labelling_id(link["source"], link["revision"], link["target"]) for link in linked]
    return list(map(_unpacked, rows.nodes(tx, "Labelling", pgid=ids)))


def _approved(found: Sequence[Row], names: Mapping[str, str]) -> set[str]:
    """A photo is no longer complete once one of the categories that completed it has been rolled back alone."""
    whole = {(row["image"], row["category"]): row["peers"] for row in found if row["complete"]}
    lacking = {key for (key, _), peers in whole.items() for peer in peers if peer in names and (key, peer) not in whole}
    return {key for key, _ in whole} - lacking


def _load(tx: Transaction, found: Sequence[Row]) -> dict[tuple[str, str], Labelling]:
    """By category and photo."""
    names, sizes = _names(tx), images.sizes(tx, [row["image"] for row in found])
    drawn, judged = (
        {row["pgid"]: row for row in rows.nodes(tx, label, pgid=[pgid for own in found for pgid in own[column]])}
        for label, column in (("Label", "labels"), ("Verdict", "verdicts"))
    )
    return {
        (row["category"], row["image"]): Labelling(
            tuple(_label(drawn[pgid], names[row["category"]], sizes[row["image"]]) for pgid in row["labels"]),
            tuple(verdict_of(judged[pgid], sizes[row["image"]]) for pgid in row["verdicts"]),
            row["complete"],
            tuple(row["peers"]),
            tuple(stored_mask(counts, sizes[row["image"]]) for counts in row["passed"]),
        )
        for row in found
    }


def _names(tx: Transaction) -> dict[str, str]:
    return {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}


def _unpacked(row: Row) -> Row:
    return row | dict(json.loads(row["state"]))


def _given(row: Row) -> tuple[str, int, str]:
    return row["image"], row["revision"], row["counts"]


def verdict_of(row: Row, size: Size) -> Verdict:
    """The verdict of a Verdict node, in a photo of this size."""
    return Verdict(row["image"], row["revision"], row["correct"], stored_mask(row["counts"], size))


def _label_row(owner: Row, label: Annotation) -> Row:
    """Its id follows from its content, so that it is stored once however often the photo is corrected."""
    mask, parts = label.mask, json.dumps({name: part.counts for name, part in label.parts}, ensure_ascii=False)
    row = {"counts": mask.counts if mask else "", "area": mask.area if mask else round(label.box[2] * label.box[3])}
    row |= dict(zip(BOX, map(float, label.box), strict=True))
    row |= {"crowd": label.crowd, "undivided": label.undivided, "parts": parts}
    digest = hashlib.sha256(json.dumps(row).encode()).hexdigest()[:16]
    return owner | row | {"pgid": f"{owner['category']}/{owner['image']}/{digest}"}


def _label(row: Row, name: str, size: Size) -> Annotation:
    parts = tuple((part, stored_mask(counts, size)) for part, counts in json.loads(row["parts"]).items())
    mask, (x, y, across, down) = stored_mask(row["counts"], size) if row["counts"] else None, (row[n] for n in BOX)
    box = mask.box if mask else (x, y, across, down)
    return Annotation(name, box, mask, row["crowd"], parts=parts, undivided=row["undivided"])
