"""Saved detections that have no place in the graph for now, kept for `rollback`.

A category's line is all its revisions that go back to one first revision; learning a forgotten name anew starts
another. A stash holds what one line had saved in one photo. It is whole while the category is forgotten or on another
line. Otherwise it holds only the links to parts and meta-regions that the category's last revision lacks.
"""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

from partgraph.store import codec, rows
from partgraph.store.engine import Row, Transaction
from partgraph.store.ids import detection_photo
from partgraph.store.schema import LINKS, SEARCHED, Link

LABELS = ("Detection", "Outline")  # An outline is long, and stays out of the way of `RETURN d`.
_LINKS = {str(link): link for link in LINKS if link.source == "Detection" or link == SEARCHED}

type Content = dict[str, list[Row]]  # rows, by label or link


def keep_all(tx: Transaction, category: str, line: int) -> None:
    """Stash every saved result of a category. The caller takes them out of the graph."""
    found = {label: rows.nodes(tx, label, category=[category]) for label in LABELS}
    for name, link in _LINKS.items():
        own = {"pgid" if link == SEARCHED else "category": [category]}
        found[name] = rows.links(tx, link, "source", **own)
    _add(tx, category, line, found, whole=True)


def keep_links(tx: Transaction, category: str, line: int, links: Mapping[Link, list[Row]]) -> None:
    """Stash links from detections to nodes that the caller is about to delete."""
    _add(tx, category, line, {str(link): found for link, found in links.items()}, whole=False)


def restore(tx: Transaction, category: str, line: int, fits: Callable[[Link, Row], bool]) -> None:
    """Put a line's stashes back into the graph, but for the links that do not fit its last revision."""
    found, waiting = _take(tx, [row for row in _of(tx, category) if row["line"] == line]), {}
    for label in LABELS:
        rows.create_nodes(tx, label, found[label])
    for name, link in _LINKS.items():
        there = set(rows.pgids(tx, link.target, pgid=[row["target"] for row in found[name]]))
        placed: dict[bool, list[Row]] = {True: [], False: []}
        for row in found[name]:
            placed[row["target"] in there and fits(link, row)].append(row)
        rows.create_links(tx, link, placed[True])
        waiting[name] = placed[False]
    _add(tx, category, line, waiting, whole=False)


def discard(tx: Transaction, stashes: list[Row]) -> None:
    """Delete these Stash nodes and what they hold."""
    rows.delete_nodes(tx, "Stash", pgids := [row["pgid"] for row in stashes])
    tx.drop(pgids)


def sources(tx: Transaction, stash: Row) -> set[str]:
    """The detections that a stash has links from, and does not hold itself."""
    content: Content = codec.unpack_json(codec.load(tx, stash["pgid"]))
    linked = {row["source"] for name, link in _LINKS.items() if link != SEARCHED for row in content.get(name, [])}
    return linked - {row["pgid"] for row in content.get("Detection", [])}


def _of(tx: Transaction, category: str) -> list[Row]:
    return rows.nodes(tx, "Stash", category=[category])


def _take(tx: Transaction, stashes: list[Row]) -> Content:
    found: Content = defaultdict(list)
    for stash in stashes:
        for name, held in codec.unpack_json(codec.load(tx, stash["pgid"])).items():
            found[name] += held
    discard(tx, stashes)
    return found


def _add(tx: Transaction, category: str, line: int, found: Content, whole: bool) -> None:
    if not (keys := {key for key, _, _ in _by_photo(found)}):
        return
    earlier = _take(tx, [row for row in _of(tx, category) if row["line"] == line and row["image"] in keys])
    contents: dict[str, Content] = defaultdict(lambda: defaultdict(list))
    for key, name, row in [*_by_photo(earlier), *_by_photo(found)]:
        contents[key][name].append(row)
    nodes = []
    for key, content in contents.items():
        # The id follows from the content, so that no write replaces what an earlier one has committed.
        pgid = f"{category}/s{line}/{key}/{hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]}"
        tx.put(pgid, codec.pack_json(content))
        nodes.append({"pgid": pgid, "category": category, "image": key, "line": line, "whole": whole})
    rows.create_nodes(tx, "Stash", nodes)


def _by_photo(content: Content) -> Iterator[tuple[str, str, Row]]:
    for name, found in content.items():
        for row in found:
            key = row["target"] if name == str(SEARCHED) else row.get("image") or detection_photo(row["source"])
            yield key, name, row
