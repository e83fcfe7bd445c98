"""`learn`: stored photos into categories, a batch and a revision at a time."""

from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import count
from pathlib import Path

from partgraph.api.ingesting import ingest, restore
from partgraph.api.querying import summaries
from partgraph.api.workspace import Workspace, valid_name
from partgraph.category import Category
from partgraph.errors import NotFoundError, NothingToLearnError, PartgraphError
from partgraph.learning.discovery import FEWEST_PHOTOS, Mapper, Sighting, sighting
from partgraph.learning.learner import Finding, find_occurrences, fold
from partgraph.queries import categories, images, revisions, rows, statements
from partgraph.queries.engine import Transaction
from partgraph.results import Growth, Learned

BATCH = 48  # photos that are matched with each other; it bounds memory, and what a kill can lose


def learn(workspace: Workspace, paths: list[Path], name: str | None, collection: str | None) -> Learned:
    if name is not None:
        valid_name(name)
    store, skipped = workspace.store, tuple[str, ...]()
    if paths:
        ingested = ingest(workspace, paths, collection)
        keys, skipped = list(ingested.keys), ingested.skipped
    else:
        workspace.backbone_name()
        keys = store.read(
            lambda tx: rows.pgids(tx, "Image") if collection is None else images.collected(tx, collection)
        )
        if not keys and collection is not None:
            raise NotFoundError(f"The collection {collection!r} has no photos; add some with `partgraph ingest`.")
    if not keys:
        raise NothingToLearnError("There is no readable photo to learn from; give a folder of photos.")

    with workspace.mapper() as mapper:
        run = _Run(workspace, mapper)
        if name is None:
            run.learn_all(keys)
        else:
            store.read(partial(_require_learned, name=name))
            run.learn(name, keys)
    grown = [
        Growth(summary, run.examined[summary.name], run.showing[summary.name])
        for summary in store.read(summaries)
        if name in (None, summary.name) and summary.occurrences
    ]
    if not grown and len(keys) < FEWEST_PHOTOS:
        raise NothingToLearnError(
            f"An object has to recur in {FEWEST_PHOTOS} different photos, and there are only {len(keys)}; add more."
        )
    if not grown:
        raise NothingToLearnError(
            f"No object recurs in these {len(keys)} photos; add photos in which the same kind of thing stands out."
        )
    return Learned(tuple(grown), skipped)


class _Run:
    def __init__(self, workspace: Workspace, mapper: Mapper) -> None:
        self.workspace, self.store, self.mapper = workspace, workspace.store, mapper
        self.examined, self.showing = Counter[str](), Counter[str]()

    def learn_all(self, keys: list[str]) -> None:
        """With the photos that no category explains, grow the known ones and then discover new ones."""
        names, abstracted = self.store.read(categories.names), self.store.read(_abstracted)
        for name in names:
            keys = self._unexplained(name, keys)
        for name in names:
            keys = keys if name in abstracted else self.learn(name, keys)
        while len(keys) >= FEWEST_PHOTOS:
            taken = {row["name"] for row in self.store.read(lambda tx: rows.nodes(tx, "Revision"))}
            left = self.learn(next(name for n in count(1) if (name := f"object-{n}") not in taken), keys)
            if left == keys:
                break
            keys = left

    def learn(self, name: str, keys: list[str]) -> list[str]:
        """Learn from the photos that the category has not seen, and return those of all that do not show it."""
        seen = self.store.read(partial(_learned, name=name, keys=keys))
        # Keys are hashes, so each batch is a fair sample of the photos.
        new = [key for key in keys if key not in seen]
        number = -(-len(new) // BATCH)
        split = [new[start::number] for start in range(number)]
        barren = [batch for batch in self.workspace.track(split, "Learning", number) if not self._learn(name, batch)]
        for batch in barren if len(barren) < number else []:  # They came before the category was discovered.
            self._learn(name, batch)
        return self._unexplained(name, keys)

    def _unexplained(self, name: str, keys: list[str]) -> list[str]:
        seen = self.store.read(partial(_learned, name=name, keys=keys))
        return [key for key in keys if not seen.get(key)]

    def _learn(self, name: str, keys: list[str]) -> bool:
        stored, batch, exemplars = self.store.read(partial(_pull, name=name, keys=keys))
        if not batch:
            return True
        photos, known = (list(self.mapper(_sighting, found)) for found in (batch, exemplars))
        blank = Category.blank(name, photos[0].graph.descriptors.shape[1])
        category = stored.category if stored else blank
        findings = find_occurrences(category, photos, known, self.mapper)
        if not category.union.occurrences and not any(finding.occurrences for finding in findings):
            return False
        kept = self.store.write(partial(_commit, pgid=stored.pgid if stored else None, blank=blank, findings=findings))
        self.examined[name] += len(kept)
        self.showing[name] += sum(bool(finding.occurrences) for finding in kept)
        return True


def _sighting(image: images.StoredImage) -> Sighting:
    return sighting(*restore(image))


def _abstracted(tx: Transaction) -> set[str]:
    return {
        row["name"] for row in rows.nodes(tx, "Category", pgid=sorted(rows.distinct(tx, "Abstraction", "category")))
    }


def _require_learned(tx: Transaction, name: str) -> None:
    if name in _abstracted(tx):
        raise PartgraphError(f"The category {name!r} was abstracted; grow it with `partgraph abstract`.")


def _learned(tx: Transaction, name: str, keys: list[str]) -> dict[str, int]:
    """The number of occurrences in each of the photos that a category has seen."""
    return {
        row["key"]: row["occurrences"]
        for pgid in rows.pgids(tx, "Category", name=[name])
        for row in tx.run(statements.LEARNED_AMONG, category=pgid, keys=keys)
    }


def _pull(
    tx: Transaction, name: str, keys: list[str]
) -> tuple[categories.Stored | None, list[images.StoredImage], list[images.StoredImage]]:
    stored = categories.load(tx, name)
    exemplars = [row["key"] for row in tx.run(statements.EXEMPLARS, category=stored.pgid)] if stored else []
    loaded = images.load(tx, sorted({*keys, *exemplars}))
    return stored, [item for item in loaded if item.key in keys], [item for item in loaded if item.key in exemplars]


def _commit(tx: Transaction, pgid: str | None, blank: Category, findings: list[Finding]) -> list[Finding]:
    """Fold into the category as it is now: another process may have changed it, or the photos, since it was pulled."""
    _require_learned(tx, blank.name)
    stored = categories.load(tx, blank.name)
    if pgid and (stored is None or stored.pgid != pgid):
        raise NotFoundError(f"The category {blank.name!r} was renamed or forgotten meanwhile; run the command again.")
    keys = [finding.scene.key for finding in findings]
    wanted = set(rows.pgids(tx, "Image", pgid=keys)) - _learned(tx, blank.name, keys).keys()
    if findings := [finding for finding in findings if finding.scene.key in wanted]:
        stored = stored or starting_point(tx, blank, keys[0])
        categories.grow(tx, stored.pgid, stored.category, *fold(stored.category, findings))
    return findings


def starting_point(tx: Transaction, blank: Category, first_photo: str) -> categories.Stored:
    """A new category, which goes on with the history of one that was forgotten under its name."""
    if past := revisions.find_history(tx, blank.name):
        return categories.Stored(past[0].category, replace(blank, next_part=past[-1].next_part, revision=len(past)))
    return categories.Stored(revisions.new_category_id(tx, blank.name + first_photo), blank)
