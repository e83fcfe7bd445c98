"""A file of labels, paired with stored photos."""

import logging
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from partgraph.commands.originals import at_hand, last_seen
from partgraph.data.annotations import Annotation
from partgraph.data.labelling import Labelling
from partgraph.data.results import Ingested
from partgraph.data.scene import Scene
from partgraph.data.text import valid_name
from partgraph.errors import LabelError
from partgraph.formats.labels import Labels
from partgraph.learning.supervision import Marks, mark
from partgraph.store import categories, revisions, rows
from partgraph.store import labels as stored_labels
from partgraph.store.engine import Transaction
from partgraph.store.ids import labelling_id
from partgraph.store.store import Store

log = logging.getLogger("partgraph")
MOST_LISTED = 8  # categories that the summary names


def summary(photos: Sequence[Sequence[Annotation]]) -> str:
    """A line on how many photos, objects and categories the labels hold."""
    counts = Counter(item.category for found in photos for item in found)
    listed = [f"{name} {count}" for name, count in counts.most_common(MOST_LISTED)] + ["..."] * (
        len(counts) > MOST_LISTED
    )
    photo, thing, category = (
        f"{count} {one if count == 1 else several}"
        for count, one, several in [
            (len(photos), "photo", "photos"),
            (counts.total(), "object", "objects"),
            (len(counts), "category", "categories"),
        ]
    )
    return f"the labels of {photo}: {thing} in {category}" + (f" ({', '.join(listed)})." if listed else ".")


class LabelledPhotos:
    """Every label is read at the start, so that a bad one is refused before anything is learned.

    `name` chooses one of the labelled categories or, if there is only one, names it.
    """

    def __init__(self, store: Store, labels: Labels, keys: list[str], read: Ingested | None, name: str | None) -> None:
        stored = store.read(lambda tx: rows.nodes(tx, "Image", pgid=keys))
        self.sizes = {row["pgid"]: (row["width"], row["height"]) for row in stored}
        self.names = {row["pgid"]: row["name"] for row in stored}
        files = {
            row["pgid"]: [file.path for file in read.copies[row["pgid"]]] if read else [Path(row["name"])]
            for row in stored
        }
        self.missing = labels.require_photos([path for paths in files.values() for path in paths])
        self.objects: dict[str, tuple[Annotation, ...]] = {}
        for key, paths in files.items():
            if said := [found for path in paths if (found := labels.of(path, self.sizes[key])) is not None]:
                self.objects[key] = max(said, key=len)  # Of copies of one photo, often only one was annotated.
        self.missing += labels.strays
        if read:
            self.originals = {key: copies[0] for key, copies in read.copies.items()}
        else:
            seen = store.read(lambda tx: last_seen(tx, list(self.objects)))
            self.originals = {key: file for key, file in seen.items() if at_hand(file, key)}
        if name is not None and name not in labels.categories:
            if len({item.category for found in self.objects.values() for item in found}) > 1:
                raise LabelError(f"{labels.path} has several categories and none is {name!r}; leave out --name.")
            self.objects = {key: tuple(replace(a, category=name) for a in found) for key, found in self.objects.items()}
        self.showing: dict[str, list[str]] = defaultdict(list)
        for key, found in self.objects.items():
            for category in {item.category for item in found}:
                self.showing[valid_name(category)].append(key)
        self.categories = [name] if name else sorted({*self.showing, *labels.categories})
        log.info("Read %s", summary(list(self.objects.values())))

    def keep(self, tx: Transaction) -> None:
        """Store the labels as they were given, at the revisions that learned from them.

        A photo whose evidence has its labelling already was corrected since, or has been given these labels before.
        """
        pgids = {row["name"]: row["pgid"] for row in rows.nodes(tx, "Category")}
        for name in (name for name in self.categories if name in pgids):
            stored = set(rows.pgids(tx, "Labelling", category=[pgid := pgids[name]]))
            latest = [
                row
                for row in revisions.current(tx, pgid)
                if row["image"] in self.objects and labelling_id(pgid, row["revision"], row["image"]) not in stored
            ]
            new = {}
            for row, evidence in zip(latest, categories.read_evidence(tx, latest), strict=True):
                found = self.objects[row["image"]]
                own, peers = tuple(a for a in found if a.category == name), {pgids.get(a.category) for a in found}
                if evidence.labels:
                    new[row["image"], row["revision"]] = Labelling(own, (), True, tuple(sorted(filter(None, peers))))
            stored_labels.add(tx, pgid, new)

    def marks(self, name: str, scene: Scene) -> Marks:
        """What a photo's labels say about one category, on the scene's leaves."""
        own, others = ([a for a in self.objects[scene.key] if (a.category == name) == mine] for mine in (True, False))
        marks = mark(scene.leaves, self.sizes[scene.key], own, others)
        for label in marks.unseen:
            where = f"The {name} at {' '.join(f'{side:g}' for side in label.box)} in {self.names[scene.key]}"
            log.warning("%s covers no pixel of the photo, and teaches nothing.", where)
        if any(label.crowd for label in own):
            log.info("A crowd of %s in %s teaches no parts, since it is several objects.", name, self.names[scene.key])
        return marks
