"""Verdicts in the store. One stands while its revision counts, and until a later one judges the same object."""

from collections import defaultdict

from pycocotools import mask as coco

from partgraph.data.browsing import Verdict
from partgraph.data.mask import Mask
from partgraph.store import images, revisions, rows
from partgraph.store.detections import box_columns, stored_mask
from partgraph.store.engine import Transaction
from partgraph.store.ids import revision_id

SAME_OBJECT = 0.5  # IoU


def same_object(one: Mask, other: Mask) -> bool:
    """Whether two masks overlap enough to be of one object."""
    return bool(coco.iou([one.rle], [other.rle], [False])[0, 0] >= SAME_OBJECT)


def add(tx: Transaction, category: str, verdict: Verdict) -> None:
    """Store a verdict on a category."""
    row = {"pgid": f"{revision_id(category, verdict.revision)}/v", "category": category, "image": verdict.photo}
    rows.create_nodes(
        tx, "Verdict", [vars(verdict) | row | {"counts": verdict.mask.counts} | box_columns(verdict.mask)]
    )


def standing(tx: Transaction, category: str, **among: list[str]) -> dict[str, list[Verdict]]:
    """By photo, oldest first."""
    history = revisions.history(tx, category)
    counted = set(revisions.chain(history, len(history)))
    found = [row for row in rows.nodes(tx, "Verdict", category=[category], **among) if row["revision"] in counted]
    sizes = images.sizes(tx, [row["image"] for row in found])
    by_photo: dict[str, list[Verdict]] = defaultdict(list)
    for row in sorted(found, key=lambda row: row["revision"]):
        key = row["image"]
        verdict = Verdict(key, row["revision"], row["correct"], stored_mask(row["counts"], sizes[key]))
        by_photo[key] = with_verdict(by_photo[key], verdict)
    return by_photo


def with_verdict(verdicts: list[Verdict], new: Verdict) -> list[Verdict]:
    """The verdicts that stand on a photo once there is a new one."""
    return [*(old for old in verdicts if not same_object(old.mask, new.mask)), new]
