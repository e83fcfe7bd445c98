"""One run of `learn`: stored photos into categories, a batch and a revision at a time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import batched, count

import numpy as np

from partgraph.commands import growing
from partgraph.commands.ingest import camera_of, restore
from partgraph.commands.labelling import LabelledPhotos
from partgraph.commands.workspace import Workspace
from partgraph.data.category import Category, LearnedCategory, TexelCategory
from partgraph.data.scene import Array, Photo, Scene
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.detection.model import Model
from partgraph.detection.screening import plausible
from partgraph.detection.search import present
from partgraph.learning.discovery import FEWEST_PHOTOS, Mapper, Survey, Surveyor
from partgraph.learning.folding import Finding
from partgraph.learning.kinds import Kind, claimed, only, recognised, sort_into_kinds
from partgraph.learning.labelled import find_marked
from partgraph.learning.learner import discover_all, find_known, find_occurrences
from partgraph.learning.rarities import gist, recurring_first
from partgraph.networks.backbone import Backbone
from partgraph.store import categories, images, rows
from partgraph.store.engine import Transaction

COUNTEREXAMPLES = 48  # photos of other labelled categories that each is learned against
SURVEYED = 20  # photos of a batch in which a category's first occurrences are sought; the model finds the rest
PATIENCE = 2  # batches in a row in which nothing new is discovered, after which the known categories are only grown
BATCH = 96  # photos that are matched with each other; it bounds memory, and what a kill can lose


class Run:
    def __init__(self, workspace: Workspace, mapper: Mapper) -> None:
        self.workspace, self.store, self.mapper = workspace, workspace.store, mapper
        self.examined, self.showing = Counter[str](), Counter[str]()
        self.width = DESCRIPTOR_WIDTHS[workspace.backbone_name()]
        self.network = workspace.mask_network(BATCH)

    @cached_property
    def backbone(self) -> Backbone:
        """For closer views of small labelled objects."""
        return self.workspace.lazy_backbone(BATCH)

    def learn(self, name: str, keys: list[str]) -> None:
        """Learn one category from the photos that it has not seen."""
        self._pull(name)
        seen = self._seen(name, keys)
        new = [key for key in keys if key not in seen]
        barren = [batch for batch in self._batches(new) if not self._grow(name, self._photos(batch))]
        for batch in barren if sum(map(len, barren)) < len(new) else []:  # They came before it was discovered.
            self._grow(name, self._photos(batch))

    def learn_labelled(self, keys: list[str], labelled: LabelledPhotos) -> None:
        """Objects first, so that the model is there to be misled by the empty photos, and to find the rest."""
        for name in labelled.categories:
            self._pull(name)
        for name in labelled.categories:
            showing = labelled.showing[name]
            seen = self._seen(name, list(labelled.objects))
            empty = sorted({key for key, found in labelled.objects.items() if not found or seen.get(key)} - {*showing})
            empty += sorted(labelled.objects.keys() - {*showing, *empty})[:COUNTEREXAMPLES]
            for batch in (*self._batches(showing), *self._batches(empty)):
                self._mark(name, batch, labelled)
        for batch in self._batches([key for key in keys if key not in labelled.objects]):
            self._compete(labelled.categories, batch, wary=False)

    def learn_all(self, keys: list[str]) -> None:
        """Grow the known categories, and then discover new ones among the objects that those leave.

        What was rare in each batch, or came before its category, gets a second chance among the photos that are left.
        """
        gists = self._pass(self._batches(keys))
        if len(keys) > BATCH and len(left := self._unexplained(list(gists))) < len(keys):
            left = [left[place] for place in recurring_first(np.array([gists[key] for key in left]))]
            batches = [list(batch) for batch in batched(left, BATCH, strict=False)]
            self._pass(self.workspace.track(batches, "Learning", len(batches)))

    def _pass(self, batches: Iterable[list[str]]) -> dict[str, Array]:
        """Discovery takes many times as long as a search, so it stops once it stops paying. Returns photos' gists."""
        patience, gists = PATIENCE, dict[str, Array]()
        for keys in batches:
            photos, known = self._compete(self.store.read(categories.names), keys, wary=True)
            if patience:
                patience = PATIENCE if self._discover(photos, known) else patience - 1
            gists |= {scene.key: gist(scene) for scene in photos.scenes}
        return gists

    def _compete(self, names: Sequence[str], keys: list[str], wary: bool) -> tuple[Surveyor, dict[str, Kind]]:
        """Let each category take its own from a batch. Returns the photos, and the categories that took part."""
        found = filter(None, self.store.read(lambda tx: [categories.load(tx, name) for name in names]))
        stored = {item.category.name: item for item in found if item.category.union.occurrences}
        known = [item.category for item in stored.values()]
        kinds = {item.name: Kind.of(item.union) for item in known if not isinstance(item, TexelCategory)}
        photos, models = self._photos(keys), [Model(item) for item in known if isinstance(item, LearnedCategory)]
        seen = self.store.read(partial(categories.seen_by, keys=keys))
        screen = present if wary else plausible  # The figure of a model that has one label is no guide yet.
        wanted = [
            [model.name for model in screen(scene, models) if stored[model.name].pgid not in seen[scene.key]]
            for scene in photos.scenes
        ]
        rivals = {name: [kind for other, kind in kinds.items() if other != name] for name in kinds}
        # A young category is widened by a survey, unless discovery follows and hands it what it has missed.
        seasoned = [model for model in models if wary or model.category.union.occurrences >= SURVEYED]
        commits = [
            (name, stored[name].pgid, claimed(own, kinds[name], rivals[name], wary))
            for name, own in self._searched(seasoned, photos, wanted).items()
        ]
        self._commit(*commits)
        for model in (model for model in models if model not in seasoned):
            own = [place for place, names in enumerate(wanted) if model.name in names]
            self._grow(model.name, photos, own, rivals[model.name])
        return photos, {model.name: kinds[model.name] for model in models}

    def _searched(self, models: list[Model], batch: Surveyor, wanted: list[list[str]]) -> dict[str, list[Finding]]:
        """By name, what these models find in the photos that want them."""
        names, findings = {model.name for model in models}, defaultdict[str, list[Finding]](list)
        places = [place for place, own in enumerate(wanted) if names.intersection(own)]
        look = partial(find_known, self.network, models)
        for found in self.mapper(look, batch.surveys(places, []), [wanted[place] for place in places]):
            for name, finding in found.items():
                findings[name].append(finding)
        return dict(sorted(findings.items()))

    def _discover(self, batch: Surveyor, known: dict[str, Kind]) -> bool:
        """The dominant recurring object, sorted into kinds; then the same again on the objects that are left.

        The result is whether any category is new.
        """
        places, barren = range(len(batch.scenes)), set(self._unexplained([scene.key for scene in batch.scenes]))
        photos = batch.surveys(places, [n for n in places if n < SURVEYED or batch.scenes[n].key in barren])
        before = len(known)
        for findings in discover_all(self._blank(""), self._untaken(photos), self.network, self.mapper):
            earlier = dict(known)
            for group in sort_into_kinds(findings):
                if (name := recognised(group, earlier)) is None and group.photos >= FEWEST_PHOTOS:
                    taken = self.store.read(lambda tx: rows.distinct(tx, "Revision", "name"))
                    name = next(name for n in count(1) if (name := f"object-{n}") not in taken)
                    known[name] = group.kind
                if name:
                    self._commit((name, None, [only(finding, group.occurrences) for finding in findings]))
        return len(known) > before

    def _grow(
        self, name: str, batch: Surveyor, places: Sequence[int] | None = None, rivals: Sequence[Kind] = ()
    ) -> bool:
        """False if the category is new and these photos do not show it."""
        if not (places := range(len(batch.scenes)) if places is None else places):
            return True
        pgid, category = self._pull(name)
        known = category.union.occurrences
        for asked in places[: max(SURVEYED - known, 0)], places:
            findings = find_occurrences(category, batch.surveys(places, asked), self.network, self.mapper)
            if known or len(asked) == len(places) or any(finding.occurrences for finding in findings):
                break
        if known and rivals:
            findings = claimed(findings, Kind.of(category.union), rivals, wary=False)
        if not known and not any(finding.occurrences for finding in findings):
            return False
        self._commit((name, pgid, findings))
        return True

    def _mark(self, name: str, keys: list[str], labelled: LabelledPhotos) -> None:
        pgid, category = self._pull(name)
        scenes = self._scenes(keys)
        marks = [labelled.marks(name, scene) for scene in scenes]
        showing = [key for key in labelled.showing[name] if key in keys and key in labelled.originals]
        files = dict(
            zip(showing, self.workspace.for_workers(map(labelled.originals.__getitem__, showing)), strict=True)
        )
        copies = [Photo(scene.key, "", labelled.sizes[scene.key], scene.pixels) for scene in scenes]
        cameras = [partial(camera_of, copy, self.backbone, files.get(copy.key)) for copy in copies]
        findings = find_marked(category, scenes, marks, self.network, self.mapper, cameras)
        if pgid or any(finding.occurrences for finding in findings):
            self._commit((name, pgid, findings))

    def _commit(self, *commits: tuple[str, str | None, list[Finding]]) -> None:
        """Each category's name, its id if it has one, and its findings, in one transaction."""

        def work(tx: Transaction) -> dict[str, list[bool]]:
            return {name: growing.commit_findings(tx, pgid, self._blank(name), own) for name, pgid, own in commits}

        for name, showing in (self.store.write(work) if commits else {}).items():
            self.examined[name] += len(showing)
            self.showing[name] += sum(showing)

    def _pull(self, name: str) -> tuple[str | None, Category]:
        if (stored := self.store.read(partial(categories.load, name=name))) is None:
            return None, self._blank(name)
        growing.require_learned(stored.category)
        return stored.pgid, stored.category

    def _blank(self, name: str) -> Category:
        return LearnedCategory.blank(name, self.width)

    def _photos(self, keys: list[str]) -> Surveyor:
        return Surveyor(self._scenes(keys), self.network, self.mapper)

    def _scenes(self, keys: list[str]) -> list[Scene]:
        return list(self.mapper(restore, self.store.read(partial(images.load, keys=keys))))

    def _untaken(self, photos: list[Survey]) -> list[Survey]:
        """Without what any category has learned from."""
        keys = [photo.scene.key for photo in photos]
        for own in self.store.read(lambda tx: [growing.evidence_of(tx, c, keys) for c in rows.pgids(tx, "Category")]):
            photos = [
                p.without(p.scene.spread @ own[key].figure > 127) if key in own else p
                for key, p in zip(keys, photos, strict=True)
            ]
        return photos

    def _batches(self, keys: list[str]) -> Iterable[list[str]]:
        """Keys are hashes, so each batch is a fair sample of the photos."""
        number = -(-len(keys) // BATCH)
        return self.workspace.track([keys[start::number] for start in range(number)], "Learning", number)

    def _seen(self, name: str, keys: list[str]) -> dict[str, int]:
        return self.store.read(partial(_seen, name=name, keys=keys))

    def _unexplained(self, keys: list[str]) -> list[str]:
        seen = self.store.read(partial(categories.learned_among, keys=keys))
        return [key for key in keys if not seen.get(key)]


def _seen(tx: Transaction, name: str, keys: list[str]) -> dict[str, int]:
    """The number of occurrences in each of the photos that a category has seen."""
    return categories.learned_among(tx, keys, rows.pgids(tx, "Category", name=[name]))
