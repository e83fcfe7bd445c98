"""`judge` and `merge`."""

from collections.abc import Sequence
from functools import partial
from itertools import batched

import numpy as np
from pycocotools import mask as coco
from threadpoolctl import threadpool_limits

from partgraph.commands import advice, growing, teaching
from partgraph.commands.browse import find_category
from partgraph.commands.editing import checked
from partgraph.commands.graphs import find_photo
from partgraph.commands.ingest import restore
from partgraph.commands.workspace import Workspace
from partgraph.data.annotations import Annotation
from partgraph.data.browsing import Verdict
from partgraph.data.labelling import SAME_OBJECT, Labelling, same_object
from partgraph.data.mask import Mask
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.learning.corrections import found_again
from partgraph.store import categories, images, labels, revisions
from partgraph.store.detections import saved_masks
from partgraph.store.engine import Row, Transaction

Box = Sequence[int]

MERGE_BATCH = 32  # photos whose stored data is read at a time


def standing_verdicts(tx: Transaction, name: str) -> list[Verdict]:
    """The verdicts on a category that stand, oldest first."""
    found = labels.of_category(tx, find_category(tx, name)["pgid"]).values()
    return sorted((verdict for own in found for verdict in own.verdicts), key=lambda verdict: verdict.revision)


def judge(workspace: Workspace, name: str, photo: str, correct: bool, outline: Mask | Box | None) -> int:
    """Record a verdict and learn from it, and return the category's revision."""

    def pull(tx: Transaction) -> tuple[int, Row, list[Mask]]:
        growing.require_learned((found := categories.require(tx, name)).category)
        key = (image := find_photo(tx, photo))["pgid"]
        said = labels.of_photo(tx, key).get(found.pgid, Labelling())
        saved = [mask for _, mask in saved_masks(tx, category=[found.pgid], image=[key])]
        return found.category.revision, image, [*(one.mask for one in said.labels if one.mask), *said.wrong, *saved]

    revision, image, known = workspace.store.read(pull)
    if isinstance(outline, Mask):
        mask = checked(outline, (image["width"], image["height"]))
    else:
        found = [one.detection.mask for one, _ in advice.search(workspace, name, [image["pgid"]])]
        mask = _meant(found + known, outline, image["name"])
    judged = [Annotation.of(name, mask)]
    change = teaching.Change("judge", right=judged) if correct else teaching.Change("judge", wrong=judged)
    moves = teaching.commit(workspace, image["pgid"], change, workspace.lazy_backbone(1)).moves
    return next((move.after for move in moves), revision)


def _meant(known: list[Mask], box: Box | None, photo: str) -> Mask:
    """The outline that a box stands for, of those in a photo that are found now, or were judged or saved earlier."""
    if box is not None and len(box) != 4:
        raise PartgraphError("A box is four numbers: x, y, width and height.")
    if not known:
        raise NotFoundError(f"Nothing in {photo} comes close to the category; give it to `partgraph outline`.")
    distinct = [mask for n, mask in enumerate(known) if not any(same_object(mask, m) for m in known[:n])]
    if box is None and len(distinct) == 1:
        return distinct[0]
    if box is not None:
        overlaps = coco.iou(np.array([box], float), np.array([mask.box for mask in known], float), [False] * len(known))
        if overlaps.max() >= SAME_OBJECT:
            return known[overlaps.argmax()]
    boxes = ", ".join(" ".join(map(str, mask.box)) for mask in distinct[:20])
    raise NotFoundError(f"Say which outline in {photo} is meant, with one of these boxes: {boxes}.")


def merge(workspace: Workspace, kept: str, absorbed: str) -> int:
    """Fold the occurrences of one category into another, whose parts stay, and forget the first."""
    if kept == absorbed:
        raise PartgraphError("A category cannot be merged with itself; name two different ones.")
    with threadpool_limits(1):
        return workspace.store.write(partial(_merge, kept=kept, absorbed=absorbed))


def _merge(tx: Transaction, kept: str, absorbed: str) -> int:
    stored, other = categories.require(tx, kept), categories.require(tx, absorbed)
    for item in (stored, other):
        growing.require_learned(item.category)
    findings = []
    for batch in batched(revisions.current(tx, other.pgid), MERGE_BATCH, strict=False):
        theirs = {item.photo: item for item in categories.read_evidence(tx, batch) if item.occurrences}
        ours = growing.evidence_of(tx, stored.pgid, list(theirs))
        for image in images.load(tx, list(theirs)):
            findings.append(found_again(restore(image), [e[image.key] for e in (ours, theirs) if image.key in e]))
    number = growing.add(tx, stored, findings, f"merge {absorbed}")
    own, taken = (labels.of_category(tx, item.pgid) for item in (stored, other))
    labels.add(tx, stored.pgid, {(key, number): _merged(own.get(key), said) for key, said in taken.items()})
    categories.forget(tx, other, into=(stored.pgid, number))
    return number


def _merged(own: Labelling | None, taken: Labelling) -> Labelling:
    """What was not of the absorbed category may be of the kept one, so only its labels are taken over."""
    if own is None:
        return Labelling(taken.labels, complete=taken.complete, peers=taken.peers)
    new = [label for label in taken.labels if not any(same_object(label, other) for other in own.labels)]
    verdicts = [v for v in own.verdicts if v.correct or not any(same_object(label, v.mask) for label in taken.labels)]
    return Labelling((*own.labels, *new), tuple(verdicts), own.complete and taken.complete, own.peers)
