"""`taxonomy` and `context`: their named queries, and their pictures."""

from collections import defaultdict
from pathlib import Path

from partgraph import commands
from partgraph.data.rows import Branch, Cue
from partgraph.queries.asking import named_rows
from partgraph.store.engine import Transaction
from partgraph.store.store import Store


def taxonomy(store: Store, category: str | None, out: Path | None) -> list[Branch]:
    """The edges of the taxonomy, or those among one category's subcategories."""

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
        commands.pictures.save_taxonomy(store, out, category, branches, parts)
    return branches


def context(store: Store, category: str | None, out: Path | None) -> list[Cue]:
    """The cues from every category, or from one, to the others."""
    rows = store.read(
        lambda tx: named_rows(tx, "context") if category is None else named_rows(tx, "points-to", category=category)
    )
    cues = [Cue(**row) for row in rows]
    if out:
        commands.pictures.save_context(out, category, cues)
    return cues
