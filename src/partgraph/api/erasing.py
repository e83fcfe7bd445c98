"""`forget --photo`: a photo leaves the store, and every revision of every category."""

from collections import defaultdict
from dataclasses import replace

from partgraph.api.editing import rebuild
from partgraph.api.graphs import find_photo
from partgraph.category import Evidence
from partgraph.queries import categories, detections, images, revisions, rows
from partgraph.queries.engine import Row, Transaction
from partgraph.queries.integrity import is_whole
from partgraph.queries.revisions import Revision
from partgraph.texels.model import less


def forget_photos(tx: Transaction, photos: list[str]) -> list[str]:
    keys = sorted({find_photo(tx, photo)["pgid"] for photo in photos})
    evidence, verdicts = (rows.nodes(tx, label, image=keys) for label in ("Evidence", "Verdict"))
    affected = []
    for pgid in sorted({row["category"] for row in evidence}):
        history, taught = revisions.history(tx, pgid), _taught(tx, [row for row in evidence if row["category"] == pgid])
        erased = _without(history, taught, {row["revision"] for row in verdicts if row["category"] == pgid})
        revisions.rewrite(tx, [new for old, new in zip(history, erased, strict=True) if new != old])
        if not taught.keys().isdisjoint(revisions.chain(history, len(history))):
            affected.append(erased)
    rows.delete_nodes(tx, "Evidence", [row["pgid"] for row in evidence])
    tx.drop([row["pgid"] for row in evidence])
    detections.delete(tx, image=keys)
    rows.delete_nodes(tx, "Verdict", [row["pgid"] for row in verdicts])
    images.delete(tx, keys)
    for history in affected:
        rebuild(tx, history, history[-1], "forget photos")
    return [history[-1].name for history in affected]


def _taught(tx: Transaction, found: list[Row]) -> dict[int, list[Evidence]]:
    """By revision, the evidence that went into a model. A damaged photo has to be forgettable too."""
    taught: dict[int, list[Evidence]] = defaultdict(list)
    for row in found:
        items = list(categories.read_evidence(tx, [row])) if is_whole(tx.get(row["pgid"])) else []
        if all(item.teaches for item in items):
            taught[row["revision"]] += items
    return dict(taught)


def _without(history: list[Revision], taught: dict[int, list[Evidence]], judged: set[int]) -> list[Revision]:
    """What revisions themselves hold of a photo: its name, if they are a verdict on it, and a texel's sums."""
    held, erased = {0: list[Evidence]()}, []
    for revision in history:
        held[revision.number], texel = held[revision.base] + taught.get(revision.number, []), revision.texel
        for item in held[revision.number] if texel else []:
            texel = less(texel, item.texel) if item.texel else texel
        erased.append(replace(revision, texel=texel, action="judge" if revision.number in judged else revision.action))
    return erased
