"""The pictures of `show`, `taxonomy` and `context`."""

from collections import Counter
from pathlib import Path

from PIL import Image

from partgraph.commands.browse import examples
from partgraph.commands.classes import draw_closure, pictured
from partgraph.commands.graphs import category_graph
from partgraph.data.rows import Branch, Cue
from partgraph.data.text import natural
from partgraph.drawing.context import context_picture
from partgraph.drawing.diagram import EXAMPLES, diagram, example
from partgraph.drawing.taxonomy import taxonomy_picture
from partgraph.formats.picture_file import save_picture
from partgraph.store.engine import Transaction
from partgraph.store.store import Store

MOST_ROWS, MOST_COLUMNS = 16, 16  # of the taxonomy's picture
OCCURRENCES = 12  # occurrences of a category, among which one is sought for each part
EXAMPLE_PHOTOS = 32  # the latest, from which crops are taken


def show(store: Store, name: str, out: Path | None) -> Image.Image:
    """The picture of a category's part graph, or of a class's closure graph. It is also written to `out`."""
    picture = store.read(lambda tx: _category(tx, name))
    if out:
        save_picture(out, picture)
    return picture


def save_context(out: Path, category: str | None, cues: list[Cue]) -> None:
    """Write the picture of one category's context, or of all."""
    save_picture(out, context_picture("Context" if category is None else f"Context of {category}", cues))


def save_taxonomy(
    store: Store, out: Path, category: str | None, branches: list[Branch], parts: dict[str, dict[str, str]]
) -> None:
    """Write the picture of one category's taxonomy, or of all."""
    save_picture(out, store.read(lambda tx: _taxonomy(tx, category, branches, parts)))


def _taxonomy(
    tx: Transaction, category: str | None, branches: list[Branch], parts: dict[str, dict[str, str]]
) -> Image.Image:
    """The picture of the taxonomy. `parts` has each category's part for each of its subcategories."""
    names = list(parts)[:MOST_ROWS] if category else _kin_together(parts)[:MOST_ROWS]
    area = {branch.child: branch.area for branch in branches}
    composed = [(branch.parent, branch.child) for branch in branches if branch.parent_kind == "subcategory"]
    columns = _most_shared({name: parts[name] for name in names}, area)
    held = {child: columns.index(parent) for parent, child in composed if parent in columns}
    columns = [name for *_, name in sorted((held.get(name, at), name in held, name) for at, name in enumerate(columns))]
    crops: dict[tuple[str, str | None], Image.Image | None] = {}
    for name in names:
        shown = examples(tx, name, 0, OCCURRENCES)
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
    order, seen, left = [], Counter[str](), sorted(parts, key=natural)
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
    return sorted(chosen, key=lambda name: ([name not in own for own in parts.values()], natural(name)))


def _category(tx: Transaction, name: str) -> Image.Image:
    graph = category_graph(tx, name)
    if graph.graph["kind"] == "abstracted":
        return draw_closure(*pictured(tx, name))
    whole, *parts = graph
    coarse = [part for part in parts if graph.nodes[part]["coarse"]]
    fine = [part for part in parts if graph.nodes[part]["fine"] and part not in coarse]
    columns = [column for column in ([whole], coarse, fine) if column]
    shown = examples(tx, name, 0, EXAMPLE_PHOTOS)
    crops = {
        part: [
            example(e.photo.pixels, e.mask(part), e.outline) for e in [e for e in shown if part in e.parts][:EXAMPLES]
        ]
        for column in columns
        for part in column
    }
    return diagram(graph, columns, crops)
