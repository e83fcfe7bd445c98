"""Committing findings to a stored category, as one revision."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from partgraph.commands.ingest import restore
from partgraph.data.category import AbstractedCategory, Category, Evidence, LearnedCategory, TexelCategory
from partgraph.detection.part_graph import parts_of
from partgraph.errors import NotFoundError, PartgraphError
from partgraph.learning.folding import SAMPLE, Finding, fold, sampled_cells, unfold, with_cells
from partgraph.store import categories, codec, images, revisions, rows
from partgraph.store.engine import Row, Transaction


def commit_findings(tx: Transaction, pgid: str | None, blank: Category, findings: Sequence[Finding]) -> list[bool]:
    """Fold into the category as it is now: another process may have changed it, or the photos, since it was pulled.

    The result has an item for each finding that counted: whether its photo shows the category.
    """
    stored = categories.load(tx, blank.name)
    if pgid and (stored is None or stored.pgid != pgid):
        raise NotFoundError(f"The category {blank.name!r} was renamed or forgotten meanwhile; run the command again.")
    if stored:
        require_learned(stored.category)
    keys = [finding.scene.key for finding in findings]
    present, before = set(rows.pgids(tx, "Image", pgid=keys)), evidence_of(tx, stored.pgid, keys) if stored else {}
    findings = [f for f in findings if f.scene.key in present and _outranks(f, before.get(f.scene.key))]
    if any(finding.occurrences or (finding.lesson and finding.lesson.labels.size) for finding in findings):
        add(tx, stored or starting_point(tx, blank, keys[0]), findings)
    return [bool(finding.occurrences) for finding in findings]


def commit(tx: Transaction, pgid: str, category: Category, action: str, base: int) -> int:
    """Store a category and its parts as its next revision, without new evidence, and return that revision."""
    return categories.commit(tx, pgid, category, parts_of(category), action, base)


def grow(
    tx: Transaction, pgid: str, before: Category, after: Category, new: Sequence[Evidence], action: str | None = None
) -> list[Row]:
    """Store `after`, which is `before` and the `new` evidence, and return the new Evidence nodes."""
    return categories.grow(tx, pgid, before, after, parts_of(after), new, action=action)


def add(tx: Transaction, stored: categories.Stored, findings: Sequence[Finding], action: str | None = None) -> int:
    """Commit findings in place of what the category had from their photos, and return the revision."""
    category, gone = stored.category, evidence_of(tx, stored.pgid, [finding.scene.key for finding in findings])
    if counted := [item for item in gone.values() if item.teaches]:
        rest = [row for row in revisions.current(tx, stored.pgid) if row["image"] not in gone]
        undone = [(item, codec.unpack_patches(codec.load(tx, item.photo))) for item in counted]
        category = replenished(tx, unfold(category, undone, categories.read_evidence(tx, rest)), rest)
    grown, evidence = fold(category, findings)
    # A relink follows, and needs no help in finding the earlier evidence of new parts.
    grow(tx, stored.pgid, grown if gone else category, grown, evidence, action)
    if gone:
        categories.relink(tx, stored.pgid, grown, revisions.current(tx, stored.pgid))
    return grown.revision + 1


def replenished(tx: Transaction, category: Category, counted: Sequence[Row]) -> Category:
    """Fill the sample of a refolded category. Most of a large one's evidence has no cells, and may be all it has."""
    if not isinstance(category, LearnedCategory) or not category.union.descriptors.size:
        return category
    for row in (row for row in counted if row["occurrences"]):
        if len(category.sample) < SAMPLE and not (item := next(categories.read_evidence(tx, [row]))).cells:
            category = replace(category, sample=with_cells(category.sample, [with_own_cells(tx, item)]))
    return category


def with_own_cells(tx: Transaction, item: Evidence) -> Evidence:
    """Return evidence with the cells of its occurrences, which are cut from the stored photo."""
    scene = restore(images.load(tx, [item.photo])[0])
    outlines = [np.unpackbits(found.outline, count=len(scene.leaves)).view(bool) for found in item.occurrences]
    return replace(item, cells=sampled_cells([(scene, inside) for inside in outlines]))


def evidence_of(tx: Transaction, pgid: str, keys: list[str]) -> dict[str, Evidence]:
    """What a category now has from some photos."""
    if not (seen := categories.learned_among(tx, keys, [pgid])):
        return {}
    found = [row for row in revisions.current(tx, pgid) if row["image"] in seen]
    return {item.photo: item for item in categories.read_evidence(tx, found)}


def require_learned(category: Category) -> None:
    """Refuse an abstracted class or a texel, and name the command that grows it."""
    if isinstance(category, AbstractedCategory):
        raise PartgraphError(f"The category {category.name!r} was abstracted; grow it with `partgraph abstract`.")
    if isinstance(category, TexelCategory):
        raise PartgraphError(f"The category {category.name!r} is a texel; grow it with `partgraph texels`.")


def starting_point(tx: Transaction, blank: Category, first_photo: str) -> categories.Stored:
    """A new category, which goes on with the history of one that was forgotten under its name."""
    if past := revisions.find_history(tx, blank.name):
        return categories.Stored(past[0].category, replace(blank, next_part=past[-1].next_part, revision=len(past)))
    return categories.Stored(revisions.new_category_id(tx, blank.name + first_photo), blank)


def _outranks(finding: Finding, before: Evidence | None) -> bool:
    """New labels replace anything. Without labels, an occurrence replaces only a look that found nothing."""
    if before is None:
        return True
    if finding.lesson and finding.lesson.labels.size:
        return finding.lesson.labels.tobytes() != before.labels
    return bool(finding.occurrences) and not before.teaches
