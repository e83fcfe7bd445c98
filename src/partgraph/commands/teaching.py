"""Corrections as revisions: verdicts on a photo's detections, and merging two categories."""

from collections.abc import Callable, Sequence
from functools import partial

from threadpoolctl import threadpool_limits

from partgraph.commands import growing
from partgraph.commands.ingest import restore
from partgraph.commands.workspace import Workspace, batches
from partgraph.data.annotations import Annotation
from partgraph.data.detections import Mask
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.learning.corrections import corrected, found_again
from partgraph.learning.supervision import mark
from partgraph.store import categories, images, revisions, rows
from partgraph.store.engine import Transaction

BATCH = 32  # photos whose stored data is read at a time


def teach(
    workspace: Workspace,
    name: str,
    key: str,
    right: Sequence[Mask],
    wrong: Sequence[Mask],
    record: Callable[[Transaction, int], None],
) -> int:
    """Take all standing verdicts on a photo as labels. `record` is called with the new revision, before the commit."""

    def work(tx: Transaction) -> int:
        stored = categories.require(tx, name)
        growing.require_learned(stored.category)
        if not (found := images.load(tx, [key])):
            raise NotFoundError(f"The store has no photo {key!r}; it may have been forgotten meanwhile.")
        scene, image = restore(found[0])[0], rows.nodes(tx, "Image", pgid=[key])[0]
        own = [Annotation(name, mask.box, mask) for mask in right]
        marks = mark(scene.leaves, (image["width"], image["height"]), own, wrong=wrong, complete=False)
        before = growing.evidence_of(tx, stored.pgid, [key]).get(key)
        number = growing.add(tx, stored, [corrected(scene, before, marks)], f"judge {image['name']}")
        record(tx, number)
        return number

    with threadpool_limits(1):
        return workspace.store.write(work)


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
    for batch in batches(revisions.current(tx, other.pgid), BATCH):
        theirs = {item.photo: item for item in categories.read_evidence(tx, batch) if item.occurrences}
        ours = growing.evidence_of(tx, stored.pgid, list(theirs))
        for image in images.load(tx, list(theirs)):
            findings.append(found_again(restore(image)[0], [e[image.key] for e in (ours, theirs) if image.key in e]))
    number = growing.add(tx, stored, findings, f"merge {absorbed}")
    categories.forget(tx, other, into=(stored.pgid, number))
    return number
