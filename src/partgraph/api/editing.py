"""`rename`, `rollback` and `forget`. Each runs within one transaction."""

import re
from dataclasses import replace

from threadpoolctl import threadpool_limits

from partgraph.api.generic import restore_closure
from partgraph.api.querying import no_part
from partgraph.api.workspace import valid_name
from partgraph.category import Category
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.learning.folding import refold
from partgraph.queries import categories, codec, revisions, rows, statements
from partgraph.queries.engine import Transaction
from partgraph.queries.revisions import FORGOTTEN, Revision
from partgraph.vocabulary import DESCRIPTOR_WIDTHS


def rename(tx: Transaction, name: str, new: str, part: str | None) -> int:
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
        if new in ids or (re.fullmatch(r"part-\d+", new) and new != f"part-{ids[part]}"):
            raise PartgraphError(f"The name {new!r} belongs to another part of {name!r}; choose a different one.")
        renamed = replace(category, part_names=category.part_names | {ids[part]: new})
        action = f"rename part {part} to {new}"
    return categories.commit(tx, stored.pgid, renamed, action, base=category.revision)


def rollback(tx: Transaction, name: str, number: int | None) -> int:
    history = revisions.require_history(tx, name)
    number = len(history) - 1 if number is None else number
    if not 1 <= number <= len(history) or history[number - 1].action == FORGOTTEN:
        raise NotFoundError(f"The category {name!r} has no model at revision {number}; `partgraph history` lists them.")
    if history[number - 1].name != name:
        _require_free(tx, history[number - 1].name)
    return rebuild(tx, history, history[number - 1], f"rollback to {number}")


def forget(tx: Transaction, name: str) -> None:
    categories.forget(tx, categories.require(tx, name))


def rebuild(tx: Transaction, history: list[Revision], target: Revision, action: str) -> int:
    """Commit, as a new revision, the fold of the evidence that `target` has now."""
    width = DESCRIPTOR_WIDTHS[tx.run(statements.HEADER)[0]["backbone"]]
    blank = Category.blank(target.name, width)
    blank = replace(blank, part_names=target.part_names, next_part=history[-1].next_part, revision=len(history))
    blank = replace(blank, texel=target.texel)
    counted = revisions.evidence(tx, history, target.number)
    evidence = (
        (item, codec.unpack_patches(codec.load(tx, item.photo))) for item in categories.read_evidence(tx, counted)
    )
    with threadpool_limits(1):  # as in learning, so that sums round alike
        category = refold(blank, evidence, target.parts)
    category = replace(category, closure=len(history) + 1 if target.closure and counted else 0)
    number = categories.commit(tx, target.category, category, action, base=target.number)
    categories.erase_closure(tx, target.category)
    if category.closure:
        restore_closure(tx, target.category, target.closure, number, counted)
    categories.relink(tx, target.category, category, counted)
    return number


def _require_free(tx: Transaction, name: str) -> None:
    if rows.pgids(tx, "Category", name=[name]):
        raise PartgraphError(f"There is already a category {name!r}; rename or forget that one first.")
