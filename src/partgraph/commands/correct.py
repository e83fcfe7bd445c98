"""`review`, `judge` and `merge`: asking about what is least certain, and learning from corrections."""

import heapq
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched, chain
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as coco
from threadpoolctl import threadpool_limits

from partgraph.commands import growing
from partgraph.commands.browse import find_category, page
from partgraph.commands.detector import Detector
from partgraph.commands.examine import Standing, candidates, standing, stored
from partgraph.commands.graphs import find_photo
from partgraph.commands.growing import require_learned
from partgraph.commands.ingest import COMMIT_EVERY, restore
from partgraph.commands.workspace import Workspace
from partgraph.data.annotations import Annotation
from partgraph.data.browsing import Candidate, Review, Verdict
from partgraph.data.mask import Mask, is_whole, sampled
from partgraph.data.vocabulary import THRESHOLD
from partgraph.drawing.overlay import as_jpeg, overlay
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.formats.output_folder import OutputFolder, overlay_name
from partgraph.learning.corrections import corrected, found_again
from partgraph.learning.supervision import mark
from partgraph.store import categories, images, revisions, rows, verdicts
from partgraph.store.detections import stored_mask
from partgraph.store.engine import Row, Transaction
from partgraph.store.schema import LEARNED_FROM

Box = Sequence[int]

MERGE_BATCH = 32  # photos whose stored data is read at a time


def doubt(score: float) -> float:
    """Lowest for what is least certain."""
    return abs(score - THRESHOLD)


def review(workspace: Workspace, name: str, start: int, count: int, limit: int | None, out: Path | None) -> Review:
    """The detections and near misses without a verdict in one page of photos, least certain first."""
    keys = workspace.store.read(partial(_search_order, name=name))
    unjudged = (found for found in _search(workspace, name, keys[page(start, count)], True) if found.correct is None)
    found = heapq.nsmallest(sys.maxsize if limit is None else limit, unjudged, lambda c: doubt(c.detection.score))
    if out:
        with OutputFolder(out) as folder:
            for number, candidate in enumerate(found, 1):
                folder.write(overlay_name(f"{number}-{candidate.photo.key}"), as_jpeg(_picture(candidate)))
            folder.publish()
    return Review(tuple(found), min(start + count, len(keys)), len(keys))


def standing_verdicts(tx: Transaction, name: str) -> list[Verdict]:
    """The verdicts on a category that stand, oldest first."""
    found = verdicts.standing(tx, find_category(tx, name)["pgid"])
    return sorted((verdict for own in found.values() for verdict in own), key=lambda verdict: verdict.revision)


def judge(workspace: Workspace, name: str, photo: str, correct: bool, outline: Mask | Box | None) -> int:
    """Record a verdict and learn from it, and return the new revision."""

    def pull(tx: Transaction) -> tuple[str, Row, list[Verdict]]:
        pgid, image = _learned(tx, name), find_photo(tx, photo)
        return pgid, image, verdicts.standing(tx, pgid, image=[image["pgid"]])[image["pgid"]]

    pgid, image, before = pulled = workspace.store.read(pull)
    key, size = image["pgid"], (image["width"], image["height"])
    if isinstance(outline, Mask):
        new = Verdict(key, 0, correct, _checked(outline, size))
    else:
        saved = workspace.store.read(lambda tx: rows.nodes(tx, "Outline", category=[pgid], image=[key]))
        known = [candidate.detection.mask for candidate in _search(workspace, name, [key])]
        known += [verdict.mask for verdict in before] + [stored_mask(row["counts"], size) for row in saved]
        new = Verdict(key, 0, correct, _meant(known, outline, image["name"]))

    def record(tx: Transaction, revision: int) -> None:
        if pull(tx) != pulled:
            raise PartgraphError(f"The verdicts on {image['name']} changed meanwhile; give this one again.")
        verdicts.add(tx, pgid, replace(new, revision=revision))

    after = verdicts.with_verdict(before, new)
    right, wrong = ([verdict.mask for verdict in after if verdict.correct == side] for side in (True, False))
    return teach(workspace, name, key, right, wrong, record)


def _learned(tx: Transaction, name: str) -> str:
    """The pgid of a category that can take verdicts."""
    require_learned((found := categories.require(tx, name)).category)
    return found.pgid


def _search_order(tx: Transaction, name: str) -> list[str]:
    """Photos with saved detections, least certain first, then those that the category has seen, then the rest.

    Within each kind they are in order of key, which is a fair sample.
    """
    pgid = _learned(tx, name)
    saved = sorted(rows.nodes(tx, "Detection", category=[pgid]), key=lambda row: doubt(row["score"]))
    seen = [link["target"] for link in rows.links(tx, LEARNED_FROM, pgid=[pgid])]
    return list(dict.fromkeys([*(row["image"] for row in saved), *seen, *rows.pgids(tx, "Image")]))


def _search(workspace: Workspace, name: str, keys: list[str], whole: bool = False) -> Iterator[Candidate]:
    network = workspace.mask_network(max(1, len(keys)))

    def pull(tx: Transaction) -> tuple[Detector, Standing]:
        detector = Detector.load(tx, network, [name])
        return detector, standing(tx, detector, keys)

    detector, judged = workspace.store.read(pull)
    photos = (
        item
        for batch in batched(keys, COMMIT_EVERY, strict=False)
        for item in workspace.store.read(partial(stored, keys=list(batch)))
    )
    with workspace.mapper(here=True) as mapper:
        found = mapper(lambda item: candidates(detector, item[0], restore(item[1]), judged, whole), photos)
        yield from chain.from_iterable(workspace.track(found, "Searching", len(keys)))


def _picture(candidate: Candidate) -> Image.Image:
    pixels, found = candidate.photo.pixels, candidate.detection
    inside = np.asarray(Image.fromarray(sampled(found.mask, pixels)).resize(pixels.shape[1::-1]), np.int32)
    return overlay(pixels, [found], inside, inside * 0)


def _checked(mask: Mask, size: tuple[int, int]) -> Mask:
    if tuple(mask.size) != size or not is_whole(replace(mask, size=size)):
        raise PartgraphError(f"The outline is not one of this photo, which has {size[0]} by {size[1]} pixels.")
    if not (measured := stored_mask(mask.counts, size)).area:
        raise PartgraphError("The outline is empty; give one that `review` or `detect` found.")
    return measured


def _meant(known: list[Mask], box: Box | None, photo: str) -> Mask:
    """The outline that a box stands for, of those in a photo that are found now, or were judged or saved earlier."""
    if box is not None and len(box) != 4:
        raise PartgraphError("A box is four numbers: x, y, width and height.")
    if not known:
        raise NotFoundError(f"Nothing in {photo} comes close to the category; outline it for `learn --labels`.")
    distinct = [mask for n, mask in enumerate(known) if not any(verdicts.same_object(mask, m) for m in known[:n])]
    if box is None and len(distinct) == 1:
        return distinct[0]
    if box is not None:
        overlaps = coco.iou(np.array([box], float), np.array([mask.box for mask in known], float), [False] * len(known))
        if overlaps.max() >= verdicts.SAME_OBJECT:
            return known[overlaps.argmax()]
    boxes = ", ".join(" ".join(map(str, mask.box)) for mask in distinct[:20])
    raise NotFoundError(f"Say which outline in {photo} is meant, with one of these boxes: {boxes}.")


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
        scene, image = restore(found[0]), rows.nodes(tx, "Image", pgid=[key])[0]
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
    for batch in batched(revisions.current(tx, other.pgid), MERGE_BATCH, strict=False):
        theirs = {item.photo: item for item in categories.read_evidence(tx, batch) if item.occurrences}
        ours = growing.evidence_of(tx, stored.pgid, list(theirs))
        for image in images.load(tx, list(theirs)):
            findings.append(found_again(restore(image), [e[image.key] for e in (ours, theirs) if image.key in e]))
    number = growing.add(tx, stored, findings, f"merge {absorbed}")
    categories.forget(tx, other, into=(stored.pgid, number))
    return number
