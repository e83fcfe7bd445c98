"""Categories in the store: the model as a blob, and its parts as a subgraph for people to query."""

import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from partgraph.data.category import AbstractedCategory, Category, Evidence, LearnedCategory, PartTree, TexelCategory
from partgraph.data.scene import Array
from partgraph.data.vocabulary import PROPERTIES
from partgraph.store import codec, detections, revisions, rows, stashes
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import part_id, region_id, revision_id, sketch_id
from partgraph.store.revisions import Revision
from partgraph.store.schema import (
    CLOSURE_LABELS,
    HAS_PART,
    HAS_REVISION,
    INSTANCE_OF,
    LEARNED_FROM,
    MATCHED,
    PART_CONTAINS,
    PART_NEIGHBOR,
    SHOWS,
)


@dataclass(frozen=True)
class Stored:
    pgid: str
    category: Category


def load(tx: Transaction, name: str) -> Stored | None:
    """The category with this name at its current revision, or None."""
    for row in rows.nodes(tx, "Category", name=[name]):
        head = revisions.revision(tx, row["pgid"], row["revision"])
        if (blob := tx.get(revision_id(head.category, head.number))) is None and (
            rows.nodes(tx, "Category", pgid=[row["pgid"]]) != [row]
        ):
            return load(tx, name)  # On Neo4j a writer can commit between two statements of a reader.
        model = unpacked(head, blob or codec.load(tx, revision_id(head.category, head.number)))
        return Stored(row["pgid"], of_kind(model, head.closure, head.texel))
    return None


def unpacked(head: Revision, blob: bytes) -> Category:
    """The model of a revision, from its blob."""
    (union, sums), (examples, taught_as) = codec.unpack_model(blob), codec.unpack_taught(blob)
    state = head.part_names, head.next_part, head.number
    return Category(head.name, union, sums, *state, codec.unpack_sample(blob), examples, taught_as)


def of_kind(model: Category, closure: int, texel: Row) -> Category:
    """The model as the kind of category that a revision with this closure and this texel holds."""
    if closure:
        return AbstractedCategory.of(model, closure=closure)
    return TexelCategory.of(model, texel=texel) if texel else LearnedCategory.of(model)


def require(tx: Transaction, name: str) -> Stored:
    """The category with this name, which has to exist."""
    if (stored := load(tx, name)) is None:
        raise revisions.no_category(name)
    return stored


def names(tx: Transaction) -> list[str]:
    """The names of the categories, in order."""
    return sorted(row["name"] for row in rows.nodes(tx, "Category"))


def learned_among(tx: Transaction, keys: list[str], among: Sequence[str] | None = None) -> dict[str, int]:
    """The occurrences in each of these photos that a category has seen, for the categories `among` or for all."""
    seen: dict[str, int] = {}
    for link in rows.links(tx, LEARNED_FROM, "target", pgid=keys):
        if among is None or link["source"] in among:
            seen[link["target"]] = seen.get(link["target"], 0) + link["occurrences"]
    return seen


def seen_by(tx: Transaction, keys: list[str]) -> dict[str, set[str]]:
    """For each of these photos, the pgids of the categories that have seen it."""
    seen = {key: set[str]() for key in keys}
    for link in rows.links(tx, LEARNED_FROM, "target", pgid=keys):
        seen[link["target"]].add(link["source"])
    return seen


def commit(tx: Transaction, pgid: str, category: Category, tree: PartTree, action: str, base: int) -> int:
    """Make `category` the revision after its own, and return that number. Links to evidence are left as they are."""
    number, parts = category.revision + 1, category.union.ids[category.union.established].tolist()
    heirs = category.heirs
    named = {part: name for part, name in category.part_names.items() if heirs.get(part, part) in parts}
    closure = category.closure if isinstance(category, AbstractedCategory) else 0
    texel = category.texel if isinstance(category, TexelCategory) else {}
    state = tuple(parts), named, category.next_part, closure, texel
    revisions.add(tx, Revision(pgid, number, base, category.name, action, revisions.now(), *state))
    row = {"pgid": pgid, "name": category.name, "revision": number, "occurrences": category.union.occurrences}
    if rows.pgids(tx, "Category", pgid=[pgid]):
        rows.update_nodes(tx, "Category", [row])
        tx.drop([revision_id(pgid, category.revision)])
        unlinked = [number]
    else:
        rows.create_nodes(tx, "Category", [row])
        unlinked = list(range(1, number + 1))
    tx.put(revision_id(pgid, number), codec.pack_model(category))
    rows.create_links(tx, HAS_REVISION, [{"source": pgid, "target": revision_id(pgid, n)} for n in unlinked])
    _write_parts(tx, pgid, category, tree)
    return number


def grow(
    tx: Transaction,
    pgid: str,
    before: Category,
    after: Category,
    tree: PartTree,
    evidence: Sequence[Evidence],
    *,
    action: str | None = None,
) -> list[Row]:
    """Commit `after`, which is `before` and the new evidence, and return the new Evidence nodes."""
    union, had = after.union, before.union.ids[before.union.established]
    alive = bool(rows.pgids(tx, "Category", pgid=[pgid]))
    promoted = union.established & ~np.isin(union.ids, had) & (union.born < before.union.occurrences)
    earlier = _latest(tx, pgid, before.union.occurrences - union.born[promoted].min()) if promoted.any() else []
    action = action or ("abstract" if isinstance(after, AbstractedCategory) else "learn")
    number = commit(tx, pgid, after, tree, action, base=before.revision * alive)
    added: list[Row] = [
        {"pgid": f"{pgid}/r{number}/{position}", "category": pgid, "image": item.photo}
        | {"revision": number, "position": position, "occurrences": len(item.occurrences)}
        for position, item in enumerate(evidence)
    ]
    rows.create_nodes(tx, "Evidence", added)
    for row, item in zip(added, evidence, strict=True):
        tx.put(row["pgid"], codec.pack_evidence(item))
    rows.create_links(tx, INSTANCE_OF, _instances(pgid, earlier, union.ids[promoted], after.heirs))
    _link_evidence(tx, pgid, after, added, evidence)
    return added


def relink(tx: Transaction, pgid: str, category: Category, counted: list[Row]) -> None:
    """Replace all links to evidence by those of the Evidence nodes `counted`."""
    rows.delete_links(tx, INSTANCE_OF, "target", category=[pgid])
    rows.delete_links(tx, LEARNED_FROM, pgid=[pgid])
    _link_evidence(tx, pgid, category, counted, read_evidence(tx, _showing(counted)))


def forget(tx: Transaction, stored: Stored, into: tuple[str, int] | None = None) -> None:
    """Remove the category from the graph, keeping its history and what it saved. `into` is the merge that does so."""
    pgid, category = stored.pgid, stored.category
    detections.set_aside(tx, pgid, _line(tx, pgid))
    rows.replace_nodes(tx, "Part", [], category=[pgid])
    erase_closure(tx, pgid)
    rows.delete_nodes(tx, "Category", [pgid])
    tx.drop([revision_id(pgid, category.revision)])
    head = category.revision + 1, 0, category.name, revisions.FORGOTTEN, revisions.now()
    revisions.add(tx, Revision(pgid, *head, (), {}, category.next_part, 0, {}, into))


def erase_closure(tx: Transaction, pgid: str) -> None:
    """Delete the subgraph of a class's closure. Its blobs stay."""
    for label in CLOSURE_LABELS:
        rows.replace_nodes(tx, label, [], category=[pgid])


def read_evidence(tx: Transaction, found: Iterable[Row]) -> Iterator[Evidence]:
    """The evidence of each of the Evidence nodes, with occurrences or without."""
    for row in found:
        yield codec.unpack_evidence(codec.load(tx, row["pgid"]), row["image"], row["occurrences"])


def _line(tx: Transaction, pgid: str) -> int:
    history = revisions.history(tx, pgid)
    return revisions.line(history, len(history))


def _showing(found: Iterable[Row]) -> list[Row]:
    return [row for row in found if row["occurrences"]]


def _latest(tx: Transaction, pgid: str, occurrences: int) -> list[Evidence]:
    """The evidence that holds the last so many occurrences."""
    return list(read_evidence(tx, _showing(revisions.current(tx, pgid))[-occurrences:]))


def _link_evidence(tx: Transaction, pgid: str, category: Category, found: list[Row], items: Iterable[Evidence]) -> None:
    rows.create_links(tx, LEARNED_FROM, [row | {"source": pgid, "target": row["image"]} for row in found])
    parts = category.union.ids[category.union.established]
    rows.create_links(tx, INSTANCE_OF, _instances(pgid, items, parts, category.heirs))


def _instances(pgid: str, evidence: Iterable[Evidence], parts: Array, heirs: Mapping[int, int]) -> Iterator[Row]:
    for item in evidence:
        for number, occurrence in enumerate(item.occurrences):
            ids = [heirs.get(part, part) for part in occurrence.parts.tolist()]
            for node in np.flatnonzero(np.isin(ids, parts)):
                target = part_id(pgid, ids[node])
                for region in np.unique(occurrence.regions[node]):
                    ends = {"source": region_id(item.photo, region), "target": target}
                    yield ends | {"occurrence": number, "share": occurrence.area[node]}


def _write_parts(tx: Transaction, pgid: str, category: Category, tree: PartTree) -> None:
    union = tree.union
    area, properties = union.mean(union.area), union.mean(union.properties)
    parts = [
        {"pgid": part_id(pgid, part), "category": pgid, "number": part, "name": category.part_name(part)}
        | {"support": union.support[index], "area": area[index]}
        | {level: chosen[index] for level, chosen in tree.levels.items()}
        | dict(zip(PROPERTIES, properties[index], strict=True))
        for index, part in enumerate(union.ids.tolist())
    ]
    ids = [part["pgid"] for part in parts]
    for link in (PART_CONTAINS, PART_NEIGHBOR):
        rows.delete_links(tx, link, category=[pgid])
    if gone := sorted(set(rows.pgids(tx, "Part", category=[pgid])) - set(ids)):
        shown = {link: rows.links(tx, link, "target", pgid=gone) for link in (MATCHED, SHOWS)}
        stashes.keep_links(tx, pgid, _line(tx, pgid), shown)
    new = rows.replace_nodes(tx, "Part", parts, category=[pgid])
    rows.create_links(tx, HAS_PART, [{"source": pgid, "target": part} for part in ids if part in new])
    contains = [{"source": ids[parent], "target": ids[child]} for child, parent in enumerate(tree.parent) if child]
    rows.create_links(tx, PART_CONTAINS, contains)
    neighbours = [
        {"source": ids[one], "target": ids[other], "strength": tree.neighbours[one, other]}
        for one, other in np.argwhere(tree.neighbours)
    ]
    rows.create_links(tx, PART_NEIGHBOR, neighbours)


def wholes(tx: Transaction, categories: list[str]) -> dict[str, Array]:
    """The summed descriptor of each category's whole, without reading a model.

    Texels and abstracted classes are looked for in other ways, and have none; nor has anything without a backbone.
    """
    found = {pgid: np.load(io.BytesIO(blob), allow_pickle=False) for pgid, blob in sketch_blobs(tx, categories).items()}
    return {pgid: whole for pgid, arrays in found.items() if (whole := arrays["whole"]).size}


def sketch_blobs(tx: Transaction, categories: list[str]) -> dict[str, bytes]:
    """The sketch of each of these categories that has one, by pgid."""
    found = tx.get_many([sketch_id(pgid) for pgid in categories])
    return {pgid: found[sketch_id(pgid)] for pgid in categories if sketch_id(pgid) in found}
