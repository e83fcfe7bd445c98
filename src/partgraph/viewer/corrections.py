"""The routes that change a category. All take one path, which refuses a change to what the user has not seen."""

from collections.abc import Callable
from dataclasses import replace
from types import NoneType
from typing import Any

from flask import Blueprint, abort

from partgraph import Head, Mask, PartGraph
from partgraph.store.revisions import FORGOTTEN
from partgraph.viewer.requests import field, graph

routes = Blueprint("corrections", __name__)

type Correction = Callable[..., int]  # from a guarded graph and heads to the new revision of the first


def correction(categories: int = 1) -> Callable[[Correction], Correction]:
    """A route whose body has the `heads` of so many categories: each one's `id`, and the `revision` that was seen.

    It answers with the `moves` of the first category, and of those that the change has forgotten or brought back.
    """

    def register(change: Correction) -> Correction:
        def route() -> dict[str, Any]:
            before = {head.id: head for head in graph.heads()}
            first, *others = _seen(before, categories)
            revision = change(graph.expecting(first, *others), first, *others)
            moves = {first.id: revision} | {
                head.id: head.revision
                for head in graph.heads()
                if head.id != first.id and head.forgotten != before.get(head.id, head).forgotten
            }
            return {"moves": [{"id": one, "before": before[one].revision, "after": to} for one, to in moves.items()]}

        routes.add_url_rule(f"/{change.__name__}", change.__name__, route, methods=["POST"])
        return change

    return register


def _seen(known: dict[str, Head], count: int) -> list[Head]:
    given = field("heads", list)
    if len(given) != count or not all(map(_is_head, given)):
        abort(400, f"The request needs heads, {count} of them, each with an id and a revision.")
    if any(one["id"] not in known for one in given):
        abort(404, "The store does not have that category; load the page again.")
    if any(one["revision"] > known[one["id"]].revision for one in given):
        abort(409, "The store does not have that revision; load the page again.")
    return [replace(known[one["id"]], revision=one["revision"]) for one in given]


def _is_head(value: Any) -> bool:
    return isinstance(value, dict) and type(value.get("id")) is str and type(value.get("revision")) is int


@correction()
def rename(guarded: PartGraph, head: Head) -> int:
    return guarded.rename(head.name, field("to", str).strip(), part=field("part", str, NoneType))


@correction(categories=2)
def merge(guarded: PartGraph, kept: Head, absorbed: Head) -> int:
    return guarded.merge(kept.name, absorbed.name)


@correction()
def judge(guarded: PartGraph, head: Head) -> int:
    outline = Mask(tuple(field("size", list)), field("counts", str), 0, (0, 0, 0, 0))  # `judge` measures it again.
    return guarded.judge(head.name, field("photo", str), field("correct", bool), outline=outline)


@correction()
def rollback(guarded: PartGraph, head: Head) -> int:
    """To go back to a revision at which it was forgotten, as undoing its return does, is to forget it."""
    revision = field("revision", int)
    if any((change.revision, change.action) == (revision, FORGOTTEN) for change in guarded.history(head.name)):
        guarded.forget(head.name)
        return head.revision + 1
    return guarded.rollback(head.name, revision)
