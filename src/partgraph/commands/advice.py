"""`review` and `next_photo`: what would teach most, if the user looked at it."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import batched, chain
from pathlib import Path

import numpy as np
from PIL import Image

from partgraph.commands import teaching
from partgraph.commands.browse import page
from partgraph.commands.detector import Detector, Search
from partgraph.commands.graphs import find_photo
from partgraph.commands.growing import require_learned
from partgraph.commands.ingest import COMMIT_EVERY
from partgraph.commands.searching import StoredPhoto, in_stored, stored
from partgraph.commands.workspace import Workspace
from partgraph.data.browsing import Candidate, Review
from partgraph.data.labelling import Approval
from partgraph.data.mask import Mask, sampled
from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.figure_ground import fit
from partgraph.drawing.overlay import as_jpeg, overlay
from partgraph.formats.output_folder import OutputFolder, overlay_name
from partgraph.learning.questions import NEAR_MISS, by_worth, is_sliver, most_telling, photo_summary
from partgraph.learning.supervision import covers, largely
from partgraph.store import categories, codec, labels, rows
from partgraph.store.engine import Transaction
from partgraph.store.schema import LEARNED_FROM

COMPARED = 100  # photos of each kind, complete and not, among which the next is chosen; about 5 ms each


def review(
    workspace: Workspace, name: str, start: int, count: int, limit: int | None, out: Path | None, photo: str | None
) -> Review:
    """The detections and near misses without a verdict in one page of photos, those that would teach most first."""
    keys = workspace.store.read(lambda tx: [find_photo(tx, photo)["pgid"]] if photo else _search_order(tx, name))
    seen = search(workspace, name, keys[page(start, count)], whole=True)
    asked = [(one, look) for one, look in seen if one.correct is None and not is_sliver(one.detection.mask)]
    order = by_worth(np.array([one.detection.score for one, _ in asked]), np.array([look for _, look in asked]), limit)
    found = [asked[place][0] for place in order]
    if out:
        with OutputFolder(out) as folder:
            for number, candidate in enumerate(found, 1):
                folder.write(overlay_name(f"{number}-{candidate.photo.key}"), as_jpeg(_picture(candidate)))
            folder.publish()
    return Review(tuple(found), min(start + count, len(keys)), len(keys))


def next_photo(tx: Transaction, skip: Iterable[str]) -> str | None:
    """The photo that would teach most, of those that are not complete. Keys are hashes, so the first are a sample."""
    done = labels.approved(tx)
    if not (open_ := sorted(set(rows.pgids(tx, "Image")) - done - set(skip))[:COMPARED]):
        return None
    living = [row["pgid"] for row in rows.nodes(tx, "Category") if row["occurrences"]]
    weights = [fit(categories.require(tx, name).category.figure_ground) for name in teaching.learned(tx, living)]
    asked, known = (
        [photo_summary(codec.unpack_patches(codec.load(tx, key)), weights) for key in keys]
        for keys in (open_, sorted(done)[:COMPARED])
    )
    return open_[most_telling(asked, known)]


def approval(tx: Transaction) -> Approval:
    """How many photos are complete, and how many have been begun."""
    done = labels.approved(tx)
    return Approval(len(done), len(labels.labelled(tx) - done), len(rows.pgids(tx, "Image")))


def search(workspace: Workspace, name: str, keys: list[str], whole: bool = False) -> Iterator[tuple[Candidate, Array]]:
    """A category's detections and near misses in stored photos, each with its descriptor."""
    network, backbone = workspace.mask_network(len(keys)), workspace.lazy_backbone(len(keys))
    detector = workspace.store.read(lambda tx: Detector.load(tx, network, [name]))

    def within(item: StoredPhoto) -> list[tuple[Candidate, Array]]:
        found = in_stored(detector, backbone, Search(threshold=NEAR_MISS, whole=whole), item)
        return [(Candidate(item.copy, d, item.said.verdict(d)), _look(found.scene, d.mask)) for d in found.detections]

    batches = (list(batch) for batch in batched(keys, COMMIT_EVERY, strict=False))
    photos = (item for batch in batches for item in workspace.store.read(partial(stored, keys=batch)))
    with workspace.mapper(here=True) as mapper:
        yield from chain.from_iterable(workspace.track(mapper(within, photos), "Searching", len(keys)))


def _search_order(tx: Transaction, name: str) -> list[str]:
    """Photos with saved detections, least certain first, then those that the category has seen, then the rest.

    Within each kind they are in order of key, which is a fair sample. Those that are complete are left out.
    """
    require_learned((found := categories.require(tx, name)).category)
    saved = sorted(rows.nodes(tx, "Detection", category=[found.pgid]), key=lambda row: abs(row["score"] - THRESHOLD))
    seen = [link["target"] for link in rows.links(tx, LEARNED_FROM, pgid=[found.pgid])]
    done, every = labels.approved(tx), [*(row["image"] for row in saved), *seen, *rows.pgids(tx, "Image")]
    return [key for key in dict.fromkeys(every) if key not in done]


def _on(mask: Mask, pixels: Array) -> Array:
    return np.asarray(Image.fromarray(sampled(mask, pixels)).resize(pixels.shape[1::-1]))


def _look(scene: Scene, mask: Mask) -> Array:
    return unit(scene.pool(largely(covers(scene.leaves, mask.size, [mask]))))[0]


def _picture(candidate: Candidate) -> Image.Image:
    pixels, found = candidate.photo.pixels, candidate.detection
    inside = _on(found.mask, pixels).astype(np.int32)
    return overlay(pixels, [found], inside, inside * 0)
