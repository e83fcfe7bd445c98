"""`forget --photo`: a photo leaves the store, and every revision of every category."""

from dataclasses import replace
from functools import reduce

from partgraph.commands.graphs import find_photo
from partgraph.commands.revise import rebuild
from partgraph.store import codec, detections, images, revisions, rows, stashes
from partgraph.store.engine import Row, Transaction
from partgraph.store.integrity import is_whole
from partgraph.store.revisions import Revision
from partgraph.texels.model import less


def forget_photos(tx: Transaction, photos: list[str]) -> list[str]:
    """Erase the photos, and return the names of the categories that were refolded without them."""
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
    stashes.discard(tx, rows.nodes(tx, "Stash", image=keys))
    rows.delete_nodes(tx, "Verdict", [row["pgid"] for row in verdicts])
    images.delete(tx, keys)
    for history in affected:
        rebuild(tx, history, history[-1], "forget photos")
    return [history[-1].name for history in affected]


def _taught(tx: Transaction, found: list[Row]) -> dict[int, list[Row]]:
    """The revisions in which some of this evidence went into a model, each with what it added to a texel's sums."""
    taught: dict[int, list[Row]] = {}
    for row in found:
        if not (blob := tx.get(row["pgid"])) or not is_whole(blob):  # A damaged photo has to be forgettable too.
            taught.setdefault(row["revision"], [])
        elif (item := codec.unpack_evidence(blob, row["image"], row["occurrences"])).teaches:
            taught.setdefault(row["revision"], []).extend([item.texel] if item.texel else [])
    return taught


def _without(history: list[Revision], taught: dict[int, list[Row]], judged: set[int]) -> list[Revision]:
    """What revisions themselves hold of a photo: its name, if they are a verdict on it, and a texel's sums."""
    erased = []
    for revision in history:
        counted = sorted(taught.keys() & revisions.chain(history, revision.number)) if revision.texel else []
        texel = reduce(less, (share for number in counted for share in taught[number]), revision.texel)
        erased.append(replace(revision, texel=texel, action="judge" if revision.number in judged else revision.action))
    return erased
