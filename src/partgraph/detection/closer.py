"""Looking again, larger, where a view leaves doubt, and choosing among what all the views found."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage
from scipy.special import expit

from partgraph.data.scene import Array, Scene
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.model import Instance, Model
from partgraph.detection.rivals import holds
from partgraph.detection.selection import AREA_POWER, CLASH, DOUBT, clashes, covered, packing
from partgraph.ingest.views import MOST_PATCHES, Camera, Shot

HINT = 0.4  # the foreground score of a patch at which something may be there,
HINT_SCORE = 0.01  # and the threshold at which categories are screened for that
TELLING_PIXELS = 5000  # of the photo, that something needs to be looked at for a model of large objects
SMALLER = 0.5  # Objects may have this share of the area of a category's small occurrences.
THICK = 2.5  # What has more than so many times the square of its thickness may be several objects in a row.
CUT = 0.08  # of the root of its area: an instance with so many pixels on a window's edge goes on beyond it
ROUNDS = 3  # Each looks at what the one before found small, or cut.


def look_closer(
    camera: Camera,
    scene: Scene,
    instances: Sequence[Instance],
    models: Callable[[Scene], Sequence[Model]],
    search: Callable[[Scene], list[Instance]],
) -> list[Instance]:
    """Return the instances of a photo, given those of its whole `scene`. A closer view overrules one before it."""
    kept, taken, wanted = list(instances), list[Shot](), _doubts(camera, scene, instances, models(scene))
    for _ in range(ROUNDS):
        shots, wanted, cut = (
            camera.planned([shot for shot in wanted if not any(other.serves(shot) for other in taken)]),
            [],
            [],
        )
        taken += shots
        kept = [one for one in kept if not any(_overrules(camera, shot, one) for shot in shots)]
        for shot in shots:
            found = search(view := camera.view(shot))
            cut += [(shot, one) for one in found if _is_cut(one)]
            kept += [one for one in found if not _is_cut(one)]
            wanted += _doubts(camera, view, found, models(view), TELLING_PIXELS)
        for shot, one in cut:
            if one.score >= THRESHOLD and all(_share(one, other) < CLASH for other in kept):
                box = one.scene.box(one.inside)
                again = camera.around(box + np.ptp(box, axis=0) * [[-0.25], [0.25]], shot.density)
                wanted.append(replace(again, density=again.density * min(1, MOST_PATCHES / again.patches)))
    return _best(kept) if taken else kept


def _doubts(
    camera: Camera, scene: Scene, instances: Sequence[Instance], models: Sequence[Model], telling: float = 0
) -> list[Shot]:
    """The views of the small instances, and of what is faintly like a category and belongs to none."""
    grid, size = scene.patches.salience.shape, np.ptp(scene.window, axis=0)
    pixels = camera.detail * size.prod() / scene.patches.salience.size  # in a patch
    things = [(one.model, scene.box(one.inside), scene.patches_in(one.inside)) for one in instances]
    for model in models:
        explained = covered(scene.leaves, [one for one in instances if not holds(one.model, model)]) @ scene.spread > 0
        belief = scene.patches.flat @ model.weights[:-1] + model.weights[-1]
        blobs = ndimage.label((belief > HINT).reshape(grid), np.ones((3, 3)))[0]
        for number, (rows, columns) in enumerate(ndimage.find_objects(blobs), 1):
            blob = blobs == number
            if explained[blob.ravel()].mean() < 0.5:
                thickness = 2 * ndimage.distance_transform_edt(np.pad(blob[rows, columns], 1)).max()
                corners = np.array([(rows.start, columns.start), (rows.stop, columns.stop)]) / grid
                things.append((model, scene.window[0] + corners * size, min(blob.sum(), THICK * thickness**2)))
    shots = [
        camera.closer(scene, box, count)
        for model, box, count in things
        if count * pixels >= max(telling, min(TELLING_PIXELS, SMALLER * model.small_size * camera.detail))
    ]
    return [shot for shot in shots if shot]


def _overrules(camera: Camera, shot: Shot, one: Instance) -> bool:
    box = one.scene.box(one.inside)
    own = camera.closer(one.scene, box, one.scene.patches_in(one.inside))
    return own is not None and shot.holds(box) and shot.density > one.scene.density


def _is_cut(one: Instance) -> bool:
    labels, window = one.scene.leaves.labels, one.scene.window
    sides = zip((labels[0], labels[:, 0], labels[-1], labels[:, -1]), window.flat, strict=True)
    along = sum(one.inside[side].sum() for side, place in sides if 1e-6 < place < 1 - 1e-6)
    return bool(along > CUT * (one.scene.leaves.area @ one.inside) ** 0.5)


def _share(one: Instance, other: Instance) -> float:
    """The share of one instance that lies on another, which may be from another view."""
    area = one.scene.leaves.area[one.inside]
    leaves = other.scene.leaves_at(one.scene.in_photo(one.scene.leaves.places[one.inside]))
    return float(area @ (other.inside[leaves] & (leaves >= 0)) / area.sum())


def _best(instances: Sequence[Instance]) -> list[Instance]:
    boxes: Array = np.array([one.scene.box(one.inside) for one in instances]).reshape(-1, 2, 2)
    near, shares = (boxes[:, None, 0] < boxes[:, 1]).all(axis=2), np.zeros((len(boxes),) * 2)
    for here, there in np.argwhere(near & near.T):
        shares[here, there] = _share(instances[here], instances[there])
    area = np.array([one.scene.patches_in(one.inside) / one.scene.density for one in instances])
    worth = area**AREA_POWER * np.array([expit(one.whole - DOUBT) * expit(one.match.kind) for one in instances])
    return [instances[place] for place in packing(worth, clashes(shares, np.array([one.layer for one in instances])))]
