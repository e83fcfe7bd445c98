"""Detection: matching graph-unions to the subgraphs of a new photo (Ahuja and Todorovic, section 5)."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components

from partgraph.data.scene import Array, Scene
from partgraph.detection.cores import strangeness
from partgraph.detection.figure_ground import adapted_belief, belief
from partgraph.detection.model import Instance, Model
from partgraph.detection.outline import Outliner
from partgraph.detection.screening import plausible
from partgraph.detection.splitting import split

SAME_FIGURE = 0.4  # Categories whose figures overlap by this IoU see the same objects, and share one outline.
SAME_OBJECT = 0.5  # An instance is dropped if better ones have taken this share of it.
STRANGE = 1.5  # the belief lost by what is like no part, such as something in front of the object
SEASONED = 10  # occurrences; to a model of fewer, much of a true object is strange


def candidates(scene: Scene, models: Sequence[Model], least: float) -> list[Instance]:
    """The objects in the figure of each model, less those of models that cannot score `least`. They may overlap."""
    outliner, seen = Outliner(scene.leaves), figures(scene, plausible(scene, models, least))
    return [instance for group, values in seen for instance in split(scene, group, outliner(values))]


def figures(scene: Scene, models: Sequence[Model]) -> Iterator[tuple[list[Model], Array]]:
    """Groups of models that see the same figure, each with its belief."""
    beliefs = np.array([belief(model.weights, scene) for model in models]).reshape(-1, len(scene.leaves))
    common = (beliefs > 0.5) * scene.leaves.area @ (beliefs > 0.5).T
    own = common.diagonal()
    count, group = connected_components(common > SAME_FIGURE * (own[:, None] + own - common), directed=False)
    for chosen in (np.flatnonzero(group == number).tolist() for number in range(count)):
        alike = [models[index] for index in chosen]
        values = adapted_belief(np.mean([model.weights for model in alike], axis=0), scene)
        seen = sum(model.parts.union.occurrences for model in alike)
        if seen >= SEASONED and all(model.parts.cored for model in alike):
            values -= STRANGE * strangeness(scene, np.concatenate([model.parts.looks["fine"] for model in alike]))
        yield alike, values


def winners(instances: Sequence[Instance]) -> list[Instance]:
    """Categories compete for each object, and the closest fit wins. The best score comes first."""
    kept: list[Instance] = []
    for instance in sorted(instances, key=lambda instance: -instance.fit * instance.score):
        inside, area = instance.inside, instance.scene.leaves.area
        taken = np.any([other.inside for other in kept], axis=0)
        if area @ (inside & taken) < SAME_OBJECT * (area @ inside):
            kept.append(instance)
    return sorted(kept, key=lambda instance: -instance.score)
