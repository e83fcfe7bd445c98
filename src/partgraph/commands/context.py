"""The context in the store: an OCCURS_WITH link for each ordered pair of categories, and a Tally for each category.

What each photo has added to them is kept in a blob, so that it can be taken back when its detections change.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from partgraph.relations.context import Layout, Sums, count
from partgraph.store import codec, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import layout_id
from partgraph.store.schema import OCCURS_WITH, SEARCHED


class _Totals:
    def __init__(self, tallies: Sequence[Row] = (), links: Iterable[Row] = ()) -> None:
        self.searched = Counter({row["pgid"]: row["searched"] for row in tallies})
        self.found = Counter({row["pgid"]: row["found"] for row in tallies})
        self.sums: Sums = {(row["source"], row["target"]): defaultdict(float, row) for row in links}

    def count(self, layout: Layout, sign: int = 1) -> None:
        count(self.sums, layout, sign)
        for category, boxes in layout.items():
            self.searched[category] += sign
            self.found[category] += sign * bool(boxes)

    def tallies(self) -> list[Row]:
        return [{"pgid": c, "searched": n, "found": self.found[c]} for c, n in sorted(self.searched.items()) if n > 0]

    def links(self) -> list[Row]:
        return [
            {"source": one, "target": other} | {name: kind(own[name]) for name, kind in OCCURS_WITH.columns.items()}
            for (one, other), own in sorted(self.sums.items())
            if own["photos"] > 0
        ]


def refresh(tx: Transaction, keys: list[str]) -> None:
    """Follow a change to what was saved for these photos, which may be gone."""
    counted = _counted(tx, keys)
    now = {key: layout for key, layout in _layouts(tx, keys).items() if layout != counted.get(key, {})}
    if not now:
        return
    tallies, links = rows.nodes(tx, "Tally"), rows.links(tx, OCCURS_WITH)
    totals = _Totals(tallies, links)
    tx.drop([layout_id(key) for key in now if key in counted])
    for key, layout in now.items():
        totals.count(counted.get(key, {}), -1)
        totals.count(layout)
        if layout:
            tx.put(layout_id(key), codec.pack_json(layout))
    rows.replace_nodes(tx, "Tally", totals.tallies())
    rows.replace_links(tx, OCCURS_WITH, links, totals.links())


def is_current(tx: Transaction, batches: Iterable[list[str]]) -> bool:
    """Whether the totals are those of all saved detections. The batches hold the keys of all photos."""
    totals = _Totals()
    for keys in batches:
        layouts = {key: layout for key, layout in _layouts(tx, keys).items() if layout}
        if layouts != _counted(tx, keys):
            return False
        for layout in layouts.values():
            totals.count(layout)
    return totals.tallies() == rows.nodes(tx, "Tally") and rows.agree(rows.links(tx, OCCURS_WITH), totals.links())


def _layouts(tx: Transaction, keys: list[str]) -> dict[str, Layout]:
    layouts: dict[str, dict[str, list[list[int]]]] = {key: {} for key in keys}
    for link in rows.links(tx, SEARCHED, "target", pgid=keys):
        layouts[link["target"]][link["source"]] = []
    for row in rows.nodes(tx, "Detection", image=[key for key in keys if layouts[key]]):
        layouts[row["image"]].setdefault(row["category"], []).append([row["x"], row["y"], row["width"], row["height"]])
    return dict(layouts)


def _counted(tx: Transaction, keys: list[str]) -> dict[str, Layout]:
    blobs = tx.get_many([layout_id(key) for key in keys])
    return {key: codec.unpack_json(blobs[layout_id(key)]) for key in keys if layout_id(key) in blobs}
