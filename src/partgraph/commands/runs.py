"""One run of `learn`: stored photos into categories, a batch and a revision at a time."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from itertools import count

from partgraph.commands import growing
from partgraph.commands.ingest import camera_of, restore
from partgraph.commands.labelling import LabelledPhotos
from partgraph.commands.workspace import Workspace
from partgraph.data.category import Category, LearnedCategory, TexelCategory
from partgraph.data.scene import Photo, Scene
from partgraph.data.vocabulary import DESCRIPTOR_WIDTHS
from partgraph.detection.model import Model
from partgraph.detection.screening import plausible
from partgraph.learning.discovery import FEWEST_PHOTOS, Mapper, Survey, Surveyor
from partgraph.learning.folding import Finding
from partgraph.learning.kinds import Kind, claimed, only, recognised, sort_into_kinds
from partgraph.learning.labelled import find_marked
from partgraph.learning.learner import discover_all, find_occurrences
from partgraph.networks.backbone import Backbone
from partgraph.store import categories, images, rows
from partgraph.store.engine import Transaction

COUNTEREXAMPLES = 48  # photos of other labelled categories that each is learned against
SURVEYED = 20  # photos of a batch in which a category's first occurrences are sought; the model finds the rest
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
        return self.workspace.backbone(BATCH)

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
        """Grow the known categories, and then discover new ones among the objects that those leave."""
        while keys:
            for batch in self._batches(keys):
                self._discover(*self._compete(self.store.read(categories.names), batch, wary=True))
            # What was rare in each batch, or came before its category, gets another chance among what is left.
            left = self._unexplained(keys)
            keys = left if len(keys) > max(BATCH, len(left)) else []

    def _compete(self, names: Sequence[str], keys: list[str], wary: bool) -> tuple[Surveyor, dict[str, Kind]]:
        """Let each category take its own from a batch. Returns the photos, and the categories that took part."""
        found = self.store.read(lambda tx: [categories.load(tx, name) for name in names])
        known = [item.category for item in found if item and item.category.union.occurrences]
        kinds = {item.name: Kind.of(item.union) for item in known if not isinstance(item, TexelCategory)}
        photos, models = self._photos(keys), [Model(item) for item in known if isinstance(item, LearnedCategory)]
        likely = [plausible(scene, models) for scene in photos.scenes]
        for model in models:
            seen = self._seen(name := model.category.name, keys)
            own = [n for n, scene in enumerate(photos.scenes) if model in likely[n] and scene.key not in seen]
            self._grow(name, photos, own, [kind for other, kind in kinds.items() if other != name], wary)
        return photos, {model.category.name: kinds[model.category.name] for model in models}

    def _discover(self, batch: Surveyor, known: dict[str, Kind]) -> None:
        """The dominant recurring object, sorted into kinds; then the same again on the objects that are left."""
        places, barren = range(len(batch.scenes)), set(self._unexplained([scene.key for scene in batch.scenes]))
        photos = batch.surveys(places, [n for n in places if n < SURVEYED or batch.scenes[n].key in barren])
        for findings in discover_all(self._blank(""), self._untaken(photos), self.network, self.mapper):
            earlier = dict(known)
            for group in sort_into_kinds(findings):
                if (name := recognised(group, earlier)) is None and group.photos >= FEWEST_PHOTOS:
                    taken = self.store.read(lambda tx: rows.distinct(tx, "Revision", "name"))
                    name = next(name for n in count(1) if (name := f"object-{n}") not in taken)
                    known[name] = group.kind
                if name:
                    self._commit(name, None, [only(finding, group.occurrences) for finding in findings])

    def _grow(
        self,
        name: str,
        batch: Surveyor,
        places: Sequence[int] | None = None,
        rivals: Sequence[Kind] = (),
        wary: bool = False,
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
        if category.union.occurrences and (rivals or wary):
            findings = claimed(findings, Kind.of(category.union), rivals, wary)
        if not category.union.occurrences and not any(finding.occurrences for finding in findings):
            return False
        self._commit(name, pgid, findings)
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
            self._commit(name, pgid, findings)

    def _commit(self, name: str, pgid: str | None, findings: list[Finding]) -> None:
        showing = self.store.write(
            partial(growing.commit_findings, pgid=pgid, blank=self._blank(name), findings=findings)
        )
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
