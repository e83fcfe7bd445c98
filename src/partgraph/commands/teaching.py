"""The one way in which a correction counts: a photo's labels change, and the categories concerned learn it again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from threadpoolctl import threadpool_limits

from partgraph.commands import growing, originals, revise
from partgraph.commands.ingest import camera_of, restore
from partgraph.commands.workspace import Workspace
from partgraph.data.annotations import Annotation
from partgraph.data.browsing import Verdict
from partgraph.data.category import Evidence, LearnedCategory
from partgraph.data.labelling import Corrected, Labelling, Move, nested, same_object
from partgraph.data.mask import Mask
from partgraph.data.scene import Photo, Scene
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.ingest.views import Camera
from partgraph.learning.corrections import corrected
from partgraph.networks.backbone import Backbone
from partgraph.networks.mask_network import MaskNetwork
from partgraph.store import categories, images, labels, revisions, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import revision_id
from partgraph.store.schema import LEARNED_FROM

UNSTORED = 0  # the revision of a verdict that is still to be committed


@dataclass(frozen=True)
class Change:
    """A correction of one photo. Labels go before others come."""

    verb: str
    remove: Sequence[Annotation] = ()
    wrong: Sequence[Annotation] = ()
    add: Sequence[Annotation] = ()
    right: Sequence[Annotation] = ()  # detections, which become labels and get a verdict
    complete: bool | None = None
    suggested: Sequence[Annotation] = ()  # what the model finds, for a photo that becomes complete


def commit(workspace: Workspace, key: str, change: Change, backbone: Backbone) -> Corrected:
    """Commit a correction as one revision of each category whose labelling of the photo it changes."""
    network = workspace.mask_network(1)
    with threadpool_limits(1):
        return workspace.store.write(lambda tx: _teach(tx, key, change, network, backbone))


def _teach(tx: Transaction, key: str, change: Change, network: MaskNetwork | None, backbone: Backbone) -> Corrected:
    if not (found := rows.nodes(tx, "Image", pgid=[key])):
        raise NotFoundError(f"The store has no photo {key!r}; it may have been forgotten meanwhile.")
    image, names = found[0], {row["pgid"]: row["name"] for row in rows.nodes(tx, "Category")}
    before = {names[pgid]: said for pgid, said in labels.of_photo(tx, key).items()}
    was = labels.of_photos(tx, [key])[key].complete
    complete = was if change.complete is None else change.complete
    concerned = {item.category for side in (change.wrong, change.add, change.right) for item in side} | before.keys()
    if complete and not was:
        concerned |= {item.category for item in change.suggested}
        concerned |= learned(tx, [link["source"] for link in _showing(tx, key)])
        if not (concerned := concerned or learned(tx, names)):
            raise PartgraphError("There is no category yet that the photo could lack; label an object first.")
    after = {name: changed(before.get(name, Labelling()), name, key, change, was) for name in sorted(concerned)}
    moved = [name for name, said in after.items() if said != before.get(name, Labelling())]
    scene = restore(images.load(tx, [key])[0])
    copy = Photo(key, image["name"], (image["width"], image["height"]), scene.pixels)
    camera = camera_of(copy, backbone, originals.at_hand(originals.last_seen(tx, [key]).get(key), key))
    stored = {name: _category(tx, name, scene, after[name]) for name in moved}
    pgids = {name: pgid for pgid, name in names.items()} | {name: item.pgid for name, item in stored.items()}
    peers = tuple(sorted(pgids[name] for name, said in after.items() if said.complete))
    moves = []
    for name in moved:
        others = [label for other, said in after.items() if other != name for label in said.labels]
        number = _learn_again(
            tx, stored[name], camera, scene, after[name], others, f"{change.verb} {copy.name}", network
        )
        verdicts = tuple(replace(v, revision=v.revision or number) for v in after[name].verdicts)
        said = replace(after[name], verdicts=verdicts, peers=peers if after[name].complete else ())
        labels.add(tx, pgids[name], {(key, number): said})
        if said == Labelling() and (left := _without_evidence(tx, name)):
            categories.forget(tx, left)
            number += 1
        moves.append(Move(pgids[name], name, stored[name].category.revision, number))
    return Corrected(labels.photo_labels(image, after, complete), tuple(moves))


def changed(said: Labelling, name: str, key: str, change: Change, was_complete: bool) -> Labelling:
    """One category's labelling of a photo after a correction."""
    remove, wrong, add, right, suggested = (
        [item for item in side if item.category == name]
        for side in (change.remove, change.wrong, change.add, change.right, change.suggested)
    )
    new = list(dict.fromkeys([*add, *right]))
    kept = [
        label
        for label in said.labels
        if label in new or (not any(is_same(label, item) for item in remove) and not _replaced(label, [*wrong, *new]))
    ]
    masks, taken_back = {label.mask for label in [*kept, *new]}, {item.mask for item in remove}
    verdicts = [
        old
        for old in said.verdicts
        if (old.mask in masks if old.correct else old.mask not in taken_back and not _replaced(old.mask, new))
    ]
    for items, correct in ((wrong, False), (right, True)):
        for mask in (item.mask for item in items if item.mask):
            if not any((old.mask, old.correct) == (mask, correct) for old in verdicts):
                verdicts = [old for old in verdicts if correct or old.correct or not same_object(old.mask, mask)]
                verdicts.append(Verdict(key, UNSTORED, correct, mask))
    own = (*kept, *(label for label in new if label not in kept))
    complete = (said.complete or was_complete) if change.complete is None else change.complete
    left = dict.fromkeys([*said.passed, *(item.mask for item in suggested if item.mask)]) if complete else {}
    passed = tuple(mask for mask in left if not any(nested(label, mask) for label in own))
    return Labelling(own, tuple(verdicts), complete, said.peers, passed)


def is_same(label: Annotation, other: Annotation) -> bool:
    """Whether the two stand for one stored label, whatever their parts."""
    return (label.category, label.mask or label.box) == (other.category, other.mask or other.box)


def undo(tx: Transaction, moves: Iterable[Move]) -> tuple[Move, ...]:
    """Take each category back to where it was before its move, and return those steps."""
    steps = []
    for move in moves:
        if not (history := revisions.history(tx, move.id)) or not 0 <= move.before <= len(history):
            raise NotFoundError(f"The store has no revision {move.before} of the category {move.name!r}.")
        name = history[-1].name
        if revisions.require_history(tx, name)[0].category != move.id:
            raise PartgraphError(f"The name {name!r} now belongs to another category; rename that one first.")
        if move.before and history[move.before - 1].action != revisions.FORGOTTEN:
            revise.rollback(tx, name, move.before)
        else:
            revise.forget(tx, name)
        steps.append(Move(move.id, name, len(history), len(history) + 1))
    return tuple(steps)


def _replaced(old: Annotation | Mask, new: Sequence[Annotation]) -> bool:
    return any(same_object(old, item) for item in new)


def _without_evidence(tx: Transaction, name: str) -> categories.Stored | None:
    """The category, if nothing teaches it any more, as when the only label of a mistyped name is taken back."""
    if rows.nodes(tx, "Category", name=[name])[0]["occurrences"]:
        return None
    stored = categories.require(tx, name)
    evidence = categories.read_evidence(tx, revisions.current(tx, stored.pgid))
    return None if any(item.teaches for item in evidence) else stored


def _showing(tx: Transaction, key: str) -> list[Row]:
    return [link for link in rows.links(tx, LEARNED_FROM, "target", pgid=[key]) if link["occurrences"]]


def learned(tx: Transaction, pgids: Iterable[str]) -> set[str]:
    """The names of those of the categories that can take labels."""
    heads = [revision_id(row["pgid"], row["revision"]) for row in rows.nodes(tx, "Category", pgid=list(pgids))]
    return {head.name for head in revisions.by_id(tx, heads) if head.kind == "learned"}


def _category(tx: Transaction, name: str, scene: Scene, said: Labelling) -> categories.Stored:
    """The category with this name. A label makes one that is new."""
    if stored := categories.load(tx, name):
        growing.require_learned(stored.category)
        return stored
    if not said.labels:
        raise revisions.no_category(name)
    return growing.starting_point(tx, LearnedCategory.blank(name, scene.patches.tokens.shape[2]), scene.key)


def _learn_again(
    tx: Transaction,
    stored: categories.Stored,
    camera: Camera,
    scene: Scene,
    said: Labelling,
    others: Sequence[Annotation],
    action: str,
    network: MaskNetwork | None,
) -> int:
    latest, look = looks(tx, stored.pgid, scene.key)
    finding = corrected(stored.category, scene, camera, said, others, look, latest.labels if latest else b"", network)
    return growing.add(tx, stored, [finding], action)


def looks(tx: Transaction, pgid: str, key: str) -> tuple[Evidence | None, Evidence | None]:
    """What a category has from a photo now, and the last that it had from it without stored labels."""
    history = revisions.history(tx, pgid)
    given = {row["revision"]: row for row in rows.nodes(tx, "Evidence", category=[pgid], image=[key])}
    labelled = {row["revision"] for row in rows.nodes(tx, "Labelling", category=[pgid], image=[key])}
    counted = [given[number] for number in revisions.chain(history, len(history)) if number in given]
    plain = [row for row in counted if row["revision"] not in labelled]
    return next(categories.read_evidence(tx, counted), None), next(categories.read_evidence(tx, plain), None)
