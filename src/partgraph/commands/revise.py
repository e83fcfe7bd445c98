"""`rename`, `rollback` and `forget`, of a category or of photos. Each runs within one transaction."""

import logging
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, reduce

from threadpoolctl import threadpool_limits

from partgraph.commands import growing
from partgraph.commands.classes import restore_closure
from partgraph.commands.graphs import find_pages
from partgraph.data.category import WHOLE, Category, LearnedCategory
from partgraph.data.text import valid_name
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.learning.folding import refold
from partgraph.queries.asking import no_part
from partgraph.store import categories, closures, codec, detections, images, revisions, rows, stashes, statements
from partgraph.store.engine import Row, Transaction
from partgraph.store.integrity import is_whole
from partgraph.store.revisions import FORGOTTEN, ROLLBACK, Revision
from partgraph.store.schema import SHOWS_META, Link
from partgraph.texels.model import less

log = logging.getLogger("partgraph")


def rename(tx: Transaction, name: str, new: str, part: str | None) -> int:
    """Rename a category or one of its parts, and return the revision that has the new name.

    A part that gets the name of another is joined to that one.
    """
    stored = categories.require(tx, name)
    category = stored.category
    if valid_name(new) == (name if part is None else part):
        return category.revision
    if part is None:
        _require_free(tx, new)
        renamed, action = replace(category, name=new), f"rename {name} to {new}"
    else:
        ids = {category.part_name(number): number for number in category.union.ids[category.union.established].tolist()}
        if part not in ids:
            raise no_part(name, part)
        if new in ids and WHOLE not in (ids[new], ids[part]):
            return _join(tx, stored, ids[part], ids[new])
        if new in ids or (re.fullmatch(r"part-\d+", new) and new != f"part-{ids[part]}"):
            raise PartgraphError(f"The name {new!r} belongs to another part of {name!r}; choose a different one.")
        names = {number: new if old == part else old for number, old in category.part_names.items()}
        renamed = replace(category, part_names=names | {ids[part]: new})
        action = f"rename part {part} to {new}"
    return growing.commit(tx, stored.pgid, renamed, action, base=category.revision)


def _join(tx: Transaction, stored: categories.Stored, part: int, heir: int) -> int:
    """Refold a category with two of its parts as one. The first part that has a name is the one that stays."""
    category, history = stored.category, revisions.history(tx, stored.pgid)
    old, new = category.part_name(part), category.part_name(heir)
    if not isinstance(category, LearnedCategory):
        raise PartgraphError(f"The name {new!r} belongs to another part, and only learned categories can join parts.")
    moved = dict.fromkeys([part, *(number for number, name in category.part_names.items() if name == old)], new)
    kept = {number: name for number, name in category.part_names.items() if number not in moved}
    target = replace(history[-1], part_names=kept | {heir: new} | moved)
    return rebuild(tx, history, target, f"join part {old} to {new}")


def rollback(tx: Transaction, name: str, number: int | None) -> int:
    """Make a new revision equal to an earlier one, and return it. Merges since are undone."""
    history = revisions.require_history(tx, name)
    if number is None:
        number = max((r.number for r in history[:-1] if r.action != FORGOTTEN), default=0)
    if not 1 <= number <= len(history) or history[number - 1].action == FORGOTTEN:
        raise NotFoundError(f"The category {name!r} has no model at revision {number}; `partgraph history` lists them.")
    parted = _undone_merges(tx, history, number)
    for absorbed, merge in _redone_merges(tx, history, number).items():
        categories.forget(tx, categories.require(tx, absorbed), into=(history[0].category, merge))
        log.info("%s is merged into %s again.", absorbed, history[number - 1].name)
    new = _return_to(tx, history, number)
    for other in parted:
        _return_to(tx, other, len(other) - 1)
        log.info("%s, which was merged into %s, is back.", other[-1].name, name)
    return new


def _return_to(tx: Transaction, history: list[Revision], number: int) -> int:
    target = history[number - 1]
    if set(rows.pgids(tx, "Category", name=[target.name])) - {target.category}:
        raise _taken(target.name)
    return rebuild(tx, history, target, f"{ROLLBACK}{number}")


def forget(tx: Transaction, name: str) -> None:
    """Remove a category from the graph, and keep its history."""
    categories.forget(tx, categories.require(tx, name))


def rebuild(tx: Transaction, history: list[Revision], target: Revision, action: str) -> int:
    """Commit, as a new revision, the fold of the evidence that `target` has now."""
    width = DESCRIPTOR_WIDTHS[tx.run(statements.HEADER)[0]["backbone"]]
    blank = Category.blank(target.name, width)
    blank = replace(blank, part_names=target.part_names, next_part=history[-1].next_part, revision=len(history))
    counted = revisions.evidence(tx, history, target.number)
    evidence = (
        (item, codec.unpack_patches(codec.load(tx, item.photo))) for item in categories.read_evidence(tx, counted)
    )
    with threadpool_limits(1):  # as in learning, so that sums round alike
        category = refold(blank, evidence, target.parts)
    closure = len(history) + 1 if target.closure and counted else 0
    category = growing.replenished(tx, categories.of_kind(category, closure, target.texel), counted)
    pgid, (left, line) = target.category, (revisions.line(history, n) for n in (len(history), target.number))
    if left != line:
        detections.set_aside(tx, pgid, left)
    number = growing.commit(tx, pgid, category, action, base=target.number)
    stashes.keep_links(tx, pgid, line, {SHOWS_META: rows.links(tx, SHOWS_META, category=[pgid])})
    categories.erase_closure(tx, pgid)
    if closure:
        restore_closure(tx, pgid, target.closure, number, counted)
    categories.relink(tx, pgid, category, counted)
    stashes.restore(tx, pgid, line, _fitting(tx, history, closure))
    return number


def _fitting(tx: Transaction, history: list[Revision], closure: int) -> Callable[[Link, Row], bool]:
    """A test of whether a link's target is still what the detection showed.

    A part's id is never used again. A meta-region's is, by every closure that did not grow from the detection's.
    """
    pgid, load = history[0].category, cache(lambda number: closures.load(tx, pgid, number))
    made = cache(lambda: {row["pgid"]: row["revision"] for row in rows.nodes(tx, "Detection", category=[pgid])})

    @cache
    def grew_from(revision: int) -> bool:
        (old, had), (new, has) = load(history[revision - 1].closure), load(closure)
        sizes = [[node.size for node in one.nodes[: len(old.nodes)]] for one in (old, new)]
        return has[: len(had)] == had and sizes[0] == sizes[1]

    return lambda link, row: link != SHOWS_META or grew_from(made()[row["source"]])


def _require_free(tx: Transaction, name: str) -> None:
    if rows.pgids(tx, "Category", name=[name]):
        raise _taken(name)


def _taken(name: str) -> PartgraphError:
    return PartgraphError(f"There is already a category {name!r}; rename or forget that one first.")


def _undone_merges(tx: Transaction, history: list[Revision], number: int) -> list[list[Revision]]:
    """The histories of the categories that are still absorbed, by merges that revision `number` does not have."""
    counted, line = set(revisions.chain(history, number)), revisions.line(history, number)
    return [
        other
        for other, end, merge in _absorbed(tx, history)
        if end == other[-1] and merge not in counted and revisions.line(history, merge) == line
    ]


def _redone_merges(tx: Transaction, history: list[Revision], number: int) -> dict[str, int]:
    """By name, the categories that are unchanged since they were parted from a merge that revision `number` has."""
    last = len(history) - (history[-1].action == FORGOTTEN)
    regained = set(revisions.chain(history, number)) - set(revisions.chain(history, last))
    return {
        other[-1].name: merge
        for other, end, merge in _absorbed(tx, history)
        if merge in regained and _origin(other, len(other)) == _origin(other, end.number - 1)
    }


def _absorbed(tx: Transaction, history: list[Revision]) -> Iterator[tuple[list[Revision], Revision, int]]:
    """Each time that a category went into this one: its history, its revision then, and the merge's revision."""
    for pgid in sorted(rows.distinct(tx, "Revision", "category", action=[FORGOTTEN])):
        for end in (other := revisions.history(tx, pgid)):
            if end.into and end.into[0] == history[0].category and end.into[1] <= len(history):
                yield other, end, end.into[1]


def _origin(history: list[Revision], number: int) -> int:
    """The revision that this one is equal to, and that is no rollback."""
    return next(n for n in revisions.chain(history, number) if not history[n - 1].action.startswith(ROLLBACK))


def forget_photos(tx: Transaction, photos: list[str]) -> list[str]:
    """Erase the photos, and return the names of the categories that were refolded without them."""
    keys = sorted({page["pgid"] for photo in photos for page in find_pages(tx, photo)})
    evidence, verdicts = (rows.nodes(tx, label, image=keys) for label in ("Evidence", "Verdict"))
    affected = []
    for pgid in sorted({row["category"] for row in evidence}):
        history, taught = revisions.history(tx, pgid), _taught(tx, [row for row in evidence if row["category"] == pgid])
        made = {row["revision"] for row in evidence if row["category"] == pgid}
        erased = _without(history, taught, {n for n in made if not history[n - 1].action.startswith("merge")})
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
    """What revisions themselves hold of a photo: its name, if they are a correction of it, and a texel's sums."""
    erased = []
    for revision in history:
        counted = sorted(taught.keys() & revisions.chain(history, revision.number)) if revision.texel else []
        texel = reduce(less, (share for number in counted for share in taught[number]), revision.texel)
        action = revision.action.partition(" ")[0] if revision.number in judged else revision.action
        erased.append(replace(revision, texel=texel, action=action))
    return erased
