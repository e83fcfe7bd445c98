"""Stored categories, made ready to be looked for in one photo after another."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from partgraph import commands
from partgraph.commands.model_cache import ModelCache
from partgraph.data.category import AbstractedCategory, TexelCategory
from partgraph.data.detections import Detection
from partgraph.data.scene import Array, Photo, Scene
from partgraph.data.vocabulary import THRESHOLD, Level
from partgraph.detection.closer import HINT_SCORE, look_closer
from partgraph.detection.masks import render, snapped
from partgraph.detection.model import Instance, MetaRegions, Model
from partgraph.detection.rotations import turned_scenes
from partgraph.detection.screening import plausible
from partgraph.detection.search import find_objects
from partgraph.detection.selection import reconciled
from partgraph.formats.decoding import MOST_PIXELS, room_for
from partgraph.ingest.views import Camera
from partgraph.networks.backbone import Backbone
from partgraph.networks.mask_network import MaskNetwork
from partgraph.store.detections import Searched
from partgraph.store.engine import Transaction
from partgraph.store.store import Store
from partgraph.texels.recognition import find_elements

if TYPE_CHECKING:
    from partgraph.abstraction.generic_model import GenericModel


@dataclass(frozen=True)
class Search:
    """How to look."""

    threshold: float = THRESHOLD
    level: Level = "fine"
    rotations: bool = False  # whether objects may lie at any angle
    whole: bool = False  # whether to leave out what may be a piece of an object, or several


@dataclass(frozen=True)
class Found:
    scene: Scene
    detections: list[Detection]
    owners: Array  # at the size of the photo's pixels, each one's detection, counted from 1
    parts: Array  # and the place of its part in the level


@dataclass(frozen=True)
class Detector:
    searched: dict[str, Searched]
    cache: ModelCache
    classes: dict[str, GenericModel]
    texels: list[TexelCategory]
    network: MaskNetwork | None

    @classmethod
    def load(
        cls, tx: Transaction, network: MaskNetwork | None, names: Sequence[str] = (), store: Store | None = None
    ) -> Detector:
        """The named categories, or all. With a `store`, a model is read only once a photo might show it."""
        cache = ModelCache(tx, names, store)
        classes = {}
        if abstracted := {
            name: item for name, item in cache.stored.items() if isinstance(item.category, AbstractedCategory)
        }:
            classes = {name: commands.classes.class_of(tx, item).model for name, item in abstracted.items()}
        searched = {
            name: Searched(head["pgid"], head["revision"], classes[name].node if name in classes else None)
            for name, head in cache.heads.items()
        }
        return cls(
            searched,
            cache,
            classes,
            [item.category for item in cache.stored.values() if isinstance(item.category, TexelCategory)],
            network,
        )

    def in_scene(
        self,
        photo: Photo,
        scene: Scene,
        search: Search,
        backbone: Backbone | None = None,
        read: Callable[[int], Photo] | None = None,
    ) -> Found:
        """For a photo whose scene is known. Without the backbone there is no closer view, and no turned one."""
        camera, look = Camera(photo, backbone, read), partial(self._in_view, search, backbone)
        instances = look(scene)
        if backbone and scene.patches.tokens.size:
            instances = look_closer(camera, scene, instances, self._hinted, look)
        instances = [one for one in instances if one.score >= search.threshold and (one.whole >= 0 or not search.whole)]
        detections, owners, parts = render(camera, instances, search.level)
        if self.texels:
            with room_for(photo.size):
                detailed = read(MOST_PIXELS) if read and photo.pixels.shape[1::-1] != photo.size else photo
                for category in self.texels:  # Elements may lie on an object, and do not compete with it.
                    elements, numbers, tiles = find_elements(category, photo, search.threshold, detailed)
                    owners, parts = (
                        np.where(numbers, numbers + len(detections), owners),
                        np.where(numbers, tiles, parts),
                    )
                    detections += elements
        return Found(scene, detections, owners, parts)

    def _hinted(self, view: Scene) -> list[Model]:
        return plausible(view, self.cache.models(view, HINT_SCORE), HINT_SCORE)

    def _in_view(
        self, search: Search, backbone: Backbone | None, upright: Scene, wanted: Collection[Model] = ()
    ) -> list[Instance]:
        found = self._objects(upright, upright, least := min(search.threshold, THRESHOLD), wanted)
        if search.rotations and backbone:
            for view in turned_scenes(upright, self.cache.looks(), backbone):
                found = reconciled(found + self._objects(upright, view, least, wanted))
        return found

    def _objects(self, upright: Scene, view: Scene, least: float, wanted: Collection[Model]) -> list[Instance]:
        """What an abstracted class takes and then finds to lack its structure is left to the other categories."""
        models = self.cache.models(view, least)
        found = [self._recognised(upright, one) for one in find_objects(view, models, self.network, least, wanted)]
        kept = [one for one in found if one and one.score >= least]
        if len(kept) < len(found) and (others := [model for model in models if model.name not in self.classes]):
            return reconciled(kept + find_objects(view, others, self.network, least, wanted))
        return kept

    def _recognised(self, scene: Scene, instance: Instance) -> Instance | None:
        """An instance of an abstracted class has to have its structure too, and gets its meta-regions as parts."""
        if (model := self.classes.get(instance.model.category.name)) is None:
            return instance
        silhouette = snapped(scene.pixels, scene, instance.inside)
        seen = commands.classes.recognised(model, scene.pixels, silhouette, scene.patches)
        if not seen:
            return None
        match = replace(instance.match, kind=min(instance.match.kind, logit(seen.score)))
        return replace(instance, match=match, guess=None, meta_regions=MetaRegions(seen.tiles, len(model.names)))
