"""`taxonomy` and `context`: their named queries, and their pictures."""

from __future__ import annotations

from collections import Counter, defaultdict
from pathlib import Path
from typing import TYPE_CHECKING

from partgraph.data.relations import Branch, Cue
from partgraph.formats.picture_file import save_picture
from partgraph.queries.asking import named_rows
from partgraph.store.engine import Transaction
from partgraph.store.store import Store

if TYPE_CHECKING:
    from PIL import Image

MOST_ROWS, MOST_COLUMNS = 16, 16  # of the taxonomy's picture
EXAMPLES = 12  # occurrences of a category, among which one is sought for each part


def taxonomy(store: Store, category: str | None, out: Path | None) -> list[Branch]:
    def read(tx: Transaction) -> tuple[list[Branch], dict[str, dict[str, str]]]:
        parts: dict[str, dict[str, str]] = defaultdict(dict)
        for row in named_rows(tx, "subcategories") if category is not None or out else []:
            parts[row["category"]][row["subcategory"]] = row["part"]
        found = [Branch(**row) for row in named_rows(tx, "taxonomy")]
        if category is None:
            return found, parts
        related = [category, *(row["category"] for row in named_rows(tx, "relatives", category=category))]
        own = {("category", category), *(("subcategory", name) for name in parts[category])}
        found = [branch for branch in found if (branch.parent_kind, branch.parent) in own]
        return [branch for branch in found if branch.child in parts[category]], {name: parts[name] for name in related}

    branches, parts = store.read(read)
    if out:
        save_picture(out, store.read(lambda tx: _picture(tx, category, branches, parts)))
    return branches


def context(store: Store, category: str | None, out: Path | None) -> list[Cue]:
    rows = store.read(
        lambda tx: named_rows(tx, "context") if category is None else named_rows(tx, "points-to", category=category)
    )
    cues = [Cue(**row) for row in rows]
    if out:
        from partgraph.drawing.context import context_picture

        save_picture(out, context_picture("Context" if category is None else f"Context of {category}", cues))
    return cues


def _picture(
    tx: Transaction, category: str | None, branches: list[Branch], parts: dict[str, dict[str, str]]
) -> Image.Image:
    """`parts` has each category's part for each of its subcategories."""
    from partgraph.commands.browse import examples
    from partgraph.drawing.diagram import example
    from partgraph.drawing.taxonomy import taxonomy_picture

    names = list(parts)[:MOST_ROWS] if category else _kin_together(parts)[:MOST_ROWS]
    area = {branch.child: branch.area for branch in branches}
    composed = [(branch.parent, branch.child) for branch in branches if branch.parent_kind == "subcategory"]
    columns = _most_shared({name: parts[name] for name in names}, area)
    held = {child: columns.index(parent) for parent, child in composed if parent in columns}
    columns = [name for *_, name in sorted((held.get(name, at), name in held, name) for at, name in enumerate(columns))]
    crops: dict[tuple[str, str | None], Image.Image | None] = {}
    for name in names:
        shown = examples(tx, name, 0, EXAMPLES)
        wanted = {column: parts[name][column] for column in columns if column in parts[name]}
        crops[name, None] = next((example(e.photo.pixels, e.outline, e.outline) for e in shown), None)
        for column, part in wanted.items():
            having = [(e.photo.pixels, e.mask(part), e.outline) for e in shown if part in e.parts]
            usual = min(having, key=lambda one: abs(one[1].sum() / one[2].sum() - area[column]), default=None)
            crops[name, column] = example(*usual) if usual else None
    title = "Taxonomy" if category is None else f"Taxonomy of {category}"
    if len(names) < len(parts):
        title += f": {len(names)} of {len(parts)} categories"
    return taxonomy_picture(title, names, columns, crops, composed)


def _kin_together(parts: dict[str, dict[str, str]]) -> list[str]:
    """The categories, each followed by the one that shares most with those so far."""
    order, seen, left = [], Counter[str](), sorted(parts)
    everywhere = Counter(name for own in parts.values() for name in own)
    while left:
        order.append(max(left, key=lambda name: [sum(n[kind] for kind in parts[name]) for n in (seen, everywhere)]))
        left.remove(order[-1])
        seen.update(parts[order[-1]].keys())
    return order


def _most_shared(parts: dict[str, dict[str, str]], area: dict[str, float]) -> list[str]:
    """The categories take turns to name their largest and most shared subcategory, so that each has some."""
    weight = {name: size * sum(name in own for own in parts.values()) ** 2 for name, size in area.items()}
    ranked = [sorted(own.keys() & area, key=lambda name: (-weight[name], name)) for own in parts.values()]
    turns = sorted((turn, -weight[name], name) for own in ranked for turn, name in enumerate(own))
    chosen = list(dict.fromkeys(name for *_, name in turns))[:MOST_COLUMNS]
    return sorted(chosen, key=lambda name: ([name not in own for own in parts.values()], name))
