"""What a store needs computed for it: its derived data after each write, and the migration of an older format.

Each format has only added to the one before, so a migration makes the missing tables and then the missing derived
data, a transaction at a time. Every step looks first at what is there, and the store counts as migrated only after the
last: a run that was killed is simply run again, and several may run at once.
"""

import logging
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import batched
from typing import Any

import numpy as np

from partgraph.commands import context, growing, taxonomy
from partgraph.data.scene import Hierarchy, Scene, Tree
from partgraph.data.vocabulary import PROPERTIES
from partgraph.ingest.leaves import find_leaves
from partgraph.learning.folding import with_cells
from partgraph.store import categories, class_ids, codec, hierarchies, images, labels, revisions, rows, verdicts
from partgraph.store.engine import Engine, Row, Transaction
from partgraph.store.ids import detection_photo, hierarchy_id, revision_id
from partgraph.store.integrity import is_whole
from partgraph.store.schema import FORMAT, NO_CATEGORY, REGION_CONTAINS, REGION_NEIGHBOR, SEARCHED

BATCH = 64  # photos a transaction; about three seconds

log = logging.getLogger("partgraph")


def follow(tx: Transaction) -> None:
    """Bring the taxonomy, the context, class ids and the links to labels up to date with what has been written."""
    if changed := {row["pgid"] for row in tx.written["Category"]}:
        taxonomy.refresh(tx, sorted(changed))
        class_ids.assign(tx, sorted(changed))
    for pgid in sorted(changed | {row["category"] for row in tx.written["Labelling"] if "category" in row}):
        labels.relink(tx, pgid)
    photos = {row["target"] for row in tx.written[str(SEARCHED)]}
    if photos := photos | {detection_photo(row["pgid"]) for row in tx.written["Detection"]}:
        context.refresh(tx, sorted(photos))


def migrate(engine: Engine, write: Callable[[Callable[[Transaction], Any]], Any]) -> None:
    """Bring a store of an older format up to date. `write` runs one transaction."""
    log.info("Bringing %s to format %d, which an older partgraph cannot use…", engine.address, FORMAT)
    engine.create()
    keys = write(lambda tx: rows.pgids(tx, "Image"))
    for batch in batched(keys, BATCH, strict=False):
        write(partial(complete_photos, keys=list(batch)))
    for batch in batched(write(lambda tx: rows.nodes(tx, "Evidence")), BATCH, strict=False):
        write(partial(complete_evidence, pgids=[row["pgid"] for row in batch]))
    for pgid in write(lambda tx: rows.pgids(tx, "Category")):
        write(partial(complete_model, pgid=pgid))
    for pgid in sorted(write(lambda tx: rows.distinct(tx, "Verdict", "category"))):
        write(partial(verdicts.complete_labellings, category=pgid))
    write(lambda tx: class_ids.assign(tx, rows.pgids(tx, "Category")))
    write(lambda tx: taxonomy.refresh(tx, rows.pgids(tx, "Category")))
    engine.mark_migrated()


def complete_photos(tx: Transaction, keys: list[str]) -> None:
    """Build what format 1 lacks for these photos: the blob of each hierarchy, and their share of the context."""
    had = set(rows.pgids(tx, "Blob", pgid=[hierarchy_id(key) for key in keys]))
    lacking = rows.nodes(tx, "Image", pgid=[key for key in keys if hierarchy_id(key) not in had])
    own = [image["pgid"] for image in lacking]
    regions, links = defaultdict(list), defaultdict(list)
    for row in sorted(images.regions(tx, lacking), key=lambda row: row["number"]):
        regions[row["image"]].append(row)
    for link in (REGION_CONTAINS, REGION_NEIGHBOR):
        for row in rows.links(tx, link, image=own, category=NO_CATEGORY):
            links[row["source"].partition("/")[0]].append(row)
    for image in lacking:
        key = image["pgid"]
        # A damaged photo is left for `check` to name, and for `forget` to remove.
        if is_whole(blob := tx.get(key)) and blob and len(regions[key]) == image["regions"]:
            hierarchies.put(tx, key, hierarchies.pack(_indexed(key, blob, regions[key], links[key])))
    context.refresh(tx, keys)


def complete_evidence(tx: Transaction, pgids: list[str]) -> None:
    """Build what evidence lacks before format 4: the cells of its occurrences, from the stored photos."""
    for row in rows.nodes(tx, "Evidence", pgid=pgids):
        key = row["image"]
        wanted = row["occurrences"] and not revisions.revision(tx, row["category"], row["revision"]).texel
        if wanted and all(is_whole(tx.get(pgid)) for pgid in (row["pgid"], key, hierarchy_id(key))):
            item = next(categories.read_evidence(tx, [row]))
            if not item.cells and (item := growing.with_own_cells(tx, item)).cells:
                _replace_blob(tx, row["pgid"], codec.pack_evidence(item))


def complete_model(tx: Transaction, pgid: str) -> None:
    """Give a category's model the sample that its evidence now makes, if it has none."""
    for head in rows.nodes(tx, "Category", pgid=[pgid]):
        if is_whole(tx.get(model := revision_id(pgid, head["revision"]))):
            category, sample = categories.require(tx, head["name"]).category, with_cells((), [])
            whole = (
                row for row in revisions.current(tx, pgid) if not category.sample and is_whole(tx.get(row["pgid"]))
            )
            for item in categories.read_evidence(tx, whole):
                sample = with_cells(sample, [item])
            if sample:
                _replace_blob(tx, model, codec.pack_model(replace(category, sample=sample)))


def _replace_blob(tx: Transaction, pgid: str, content: bytes) -> None:
    tx.drop([pgid])
    tx.put(pgid, content)


def _indexed(key: str, blob: bytes, regions: list[Row], links: list[Row]) -> hierarchies.Indexed:
    parent, neighbours = np.full(len(regions), len(regions) - 1), np.zeros((len(regions),) * 2, np.float32)
    for link in links:
        one, other = (int(link[end].partition("/")[2]) for end in rows.ENDS)
        if "strength" in link:
            neighbours[one, other] = link["strength"]
        else:
            parent[other] = one
    pixels, labels, leaf_region = codec.unpack_pixels(blob)
    scene = Scene(
        key, find_leaves(pixels, labels), codec.unpack_patches(blob), tree := Tree(parent, leaf_region), pixels
    )
    area, properties, boxes = (
        np.array([[row[name] for name in names] for row in regions])
        for names in (["area"], PROPERTIES, hierarchies.BOX)
    )
    return hierarchies.indexed(
        scene, Hierarchy(tree, area[:, 0], properties, scene.pool(tree.members), neighbours), boxes
    )
