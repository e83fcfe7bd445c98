"""Stored categories, made ready to be looked for in one photo after another."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import logit

from partgraph import commands
from partgraph.commands.model_cache import ModelCache
from partgraph.data.category import AbstractedCategory, TexelCategory
from partgraph.data.detections import Detection
from partgraph.data.scene import Array, Photo, Scene
from partgraph.data.vocabulary import THRESHOLD, Level
from partgraph.detection.masks import render, snapped
from partgraph.detection.model import Instance, MetaRegions
from partgraph.detection.rotations import turned_scenes
from partgraph.detection.search import find_objects
from partgraph.detection.selection import select
from partgraph.ingest.hierarchy import analyse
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

    def in_photo(self, photo: Photo, backbone: Backbone, search: Search, detailed: Photo | None = None) -> Found:
        """`detailed` is the photo at full size, in which texels are looked for."""
        scene = analyse(photo, backbone)
        turned = turned_scenes(photo.pixels, scene, self.cache.looks(), backbone) if search.rotations else []
        return self.in_scene(photo, scene, search, turned, detailed)

    def in_scene(
        self, photo: Photo, scene: Scene, search: Search, turned: Sequence[Scene] = (), detailed: Photo | None = None
    ) -> Found:
        """Without the backbone, as for a stored photo."""
        likely = [found for view in (scene, *turned) for found in self._objects(photo, scene, view, search.threshold)]
        instances = [found for found in likely if found.whole >= 0 or not search.whole]
        instances = select(scene.leaves, instances) if turned else sorted(instances, key=lambda found: -found.score)
        detections, owners, parts = render(photo, scene, instances, search.level)
        for category in self.texels:  # Elements may lie on an object, and do not compete with it.
            elements, numbers, tiles = find_elements(category, photo, search.threshold, detailed)
            owners, parts = np.where(numbers, numbers + len(detections), owners), np.where(numbers, tiles, parts)
            detections += elements
        return Found(scene, detections, owners, parts)

    def _objects(self, photo: Photo, scene: Scene, view: Scene, least: float) -> list[Instance]:
        """What an abstracted class takes and then finds to lack its structure is left to the other categories."""
        models = self.cache.models(view, least)
        found = [self._recognised(photo, scene, one) for one in find_objects(view, models, self.network, least)]
        kept = [one for one in found if one and one.score >= least]
        if len(kept) < len(found) and (others := [model for model in models if model.name not in self.classes]):
            return select(scene.leaves, kept + find_objects(view, others, self.network, least))
        return kept

    def _recognised(self, photo: Photo, scene: Scene, instance: Instance) -> Instance | None:
        """An instance of an abstracted class has to have its structure too, and gets its meta-regions as parts."""
        if (model := self.classes.get(instance.model.category.name)) is None:
            return instance
        silhouette = snapped(photo.pixels, scene, instance.inside)
        seen = commands.classes.recognised(model, photo.pixels, silhouette, scene.patches)
        if not seen:
            return None
        match = replace(instance.match, kind=min(instance.match.kind, logit(seen.score)))
        return replace(instance, match=match, guess=None, meta_regions=MetaRegions(seen.tiles, len(model.names)))
