"""Looking again, larger, where a view leaves doubt, and choosing among what all the views found."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from itertools import compress, filterfalse

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array, Scene, unit
from partgraph.data.vocabulary import THRESHOLD
from partgraph.detection.model import Instance, Model
from partgraph.detection.rivals import holds
from partgraph.detection.screening import least_likeness
from partgraph.detection.selection import CLASH, covered, reconciled, share_on
from partgraph.ingest.views import MOST_PATCHES, Camera, Shot

HINT, PEAK = 0.4, 0.48  # the foreground score of patches at which something may be there, and of the best of them,
HINT_SCORE = 0.01  # and the threshold at which categories are screened for that
TELLING_PIXELS = 1500  # of the photo, that an object needs to be judged by a model of large ones
BLEEDING = 2.5  # times its area, that so small an object seems to have before it is seen closer
SMALLER = 0.5  # Objects may have this share of the area of a category's small occurrences.
SURE, SURE_PATCHES = 2.0, 8  # the log-odds of being one object, and the size, from which it is not looked at again
FIRM = 0.72  # the score from which one of that size stands though a closer view finds nothing
THICK = 2.5  # What has more than so many times the square of its thickness may be several objects in a row.
CUT = 0.08  # of the root of its area: an instance with so many pixels on a window's edge goes on beyond it
WIDER = 0.25  # of its extent, that it is then taken to go on for
BLUR_ODDS = 0.6  # the log-odds that are lost with each factor of e by which a view's pixels were multiplied
ROUNDS = 3  # Each looks at what the one before found small, or cut.


type Doubt = tuple[Shot, Model]  # a view that is wanted, and what may be there


def look_closer(
    camera: Camera,
    scene: Scene,
    instances: Sequence[Instance],
    models: Callable[[Scene], Sequence[Model]],
    search: Callable[[Scene, Collection[Model]], list[Instance]],
) -> list[Instance]:
    """Return the instances of a photo, given those of its whole `scene`.

    What a closer view finds replaces what one before it did. Where it finds nothing whole, that stands if it was large
    and good enough, or if the closer view only cut it.
    """
    kept, cut, overruled = list(instances), list[Instance](), list[Instance]()
    taken, doubts = list[Doubt](), _doubts(camera, scene, instances, models(scene))
    for _ in range(ROUNDS):
        doubts = [(shot, own) for shot, own in doubts if not any(m is own and one.serves(shot) for one, m in taken)]
        planned = [(shot, _sought(shot, doubts)) for shot in camera.planned([shot for shot, _ in doubts])]
        gone = [any(one.model in sought and _overrules(camera, shot, one) for shot, sought in planned) for one in kept]
        overruled += compress(kept, gone)
        kept, doubts = list(compress(kept, np.logical_not(gone))), []
        for shot, sought in planned:
            view = camera.view(shot)
            found = [_blurred(one) for one in search(view, sought)]
            found = [one for one in found if _telling(camera, one.model, view, view.patches_in(one.inside))]
            kept += filterfalse(_is_cut, found)
            cut += filter(_is_cut, found)
            doubts += _doubts(camera, view, found, [model for model in models(view) if model in sought])
            taken += [(shot, model) for model in sought]
        cut = [one for one in cut if not _lies_on(one, kept)]
        doubts += [(_wider(camera, one), one.model) for one in _passing(cut)]
    standing = [one for one in _passing(overruled) if _lies_on(one, cut) or (_firm(one) and not _lies_on(one, kept))]
    return reconciled(kept + standing) if taken else kept


def _sought(shot: Shot, doubts: Sequence[Doubt]) -> set[Model]:
    """The categories of the doubts that reach into a view."""
    low, high = shot.window
    return {model for own, model in doubts if (own.subject[0] < high).all() and (low < own.subject[1]).all()}


def _lies_on(one: Instance, others: Sequence[Instance]) -> bool:
    return any(not holds(other.model, one.model) and share_on(one, other) >= CLASH for other in _passing(others))


def _passing(instances: Sequence[Instance]) -> list[Instance]:
    return [one for one in instances if one.score >= THRESHOLD]


def _blurred(one: Instance) -> Instance:
    """What a view shows with fewer of the photo's pixels than it has working ones is less sure."""
    sharpness = min(1, one.scene.pixels[..., 0].size / one.scene.leaves.labels.size)
    return replace(one, whole=one.whole + BLUR_ODDS * np.log(sharpness))


def _wider(camera: Camera, one: Instance) -> Shot:
    """A view that may show the whole of what another has cut."""
    box = one.scene.box(one.inside)
    shot = camera.around(box + np.ptp(box, axis=0) * [[-WIDER], [WIDER]], one.scene.density)
    return replace(shot, density=shot.density * min(1, MOST_PATCHES / shot.patches))


def _doubts(camera: Camera, scene: Scene, instances: Sequence[Instance], models: Sequence[Model]) -> list[Doubt]:
    """The views of the small instances, and of what is faintly like a category and belongs to none."""
    instances = _passing(instances)  # so that a lower threshold changes nothing above it
    things = [(one.model, scene.box(one.inside), scene.patches_in(one.inside)) for one in instances if not _clear(one)]
    for model in models:
        explained = covered(scene.leaves, [one for one in instances if not holds(one.model, model)]) @ scene.spread > 0
        things += [(model, box, count) for box, count in _hints(scene, model, explained)]
    shots = [(camera.closer(scene, box, count, model.usual_patches), model, count) for model, box, count in things]
    return [(shot, model) for shot, model, count in shots if shot and _telling(camera, model, scene, count, BLEEDING)]


def _clear(one: Instance) -> bool:
    """Whether it leaves no doubt: the mask network has outlined it, and it matches well."""
    return one.guess is not None and one.whole > SURE and _sizable(one)


def _firm(one: Instance) -> bool:
    return one.score >= FIRM and _sizable(one)


def _sizable(one: Instance) -> bool:
    return one.scene.patches_in(one.inside) >= SURE_PATCHES


def _hints(scene: Scene, model: Model, explained: Array) -> Iterator[tuple[Array, float]]:
    """The box of each connected set of patches that is like a category, and the patches of one object in it."""
    grid = scene.patches.salience.shape
    belief = scene.patches.flat @ model.weights[:-1] + model.weights[-1]
    blobs = ndimage.label((belief > HINT).reshape(grid), np.ones((3, 3)))[0]
    for number, (rows, columns) in enumerate(ndimage.find_objects(blobs), 1):
        own = (blob := blobs == number).ravel()
        alike = unit(scene.patches.flat[own].mean(axis=0)) @ model.whole >= least_likeness(model, HINT_SCORE)
        if alike and belief[own].max() > PEAK and explained[own].mean() < 0.5:
            thickness = 2 * ndimage.distance_transform_edt(np.pad(blob[rows, columns], 1)).max()
            corners = np.array([(rows.start, columns.start), (rows.stop, columns.stop)]) / grid
            yield scene.in_photo(corners), min(blob.sum(), THICK * thickness**2)


def _telling(camera: Camera, model: Model, scene: Scene, patches: float, bleeding: float = 1) -> bool:
    """Whether something has pixels enough to be judged by any model, or this one knows objects nearly as small."""
    return patches / scene.density >= min(bleeding * TELLING_PIXELS / camera.detail, SMALLER * model.small_size)


def _overrules(camera: Camera, shot: Shot, one: Instance) -> bool:
    box = one.scene.box(one.inside)
    own = camera.closer(one.scene, box, one.scene.patches_in(one.inside), one.model.usual_patches)
    return own is not None and not _clear(one) and shot.holds(box) and shot.density > one.scene.density


def _is_cut(one: Instance) -> bool:
    labels, window = one.scene.leaves.labels, one.scene.window
    sides = zip((labels[0], labels[:, 0], labels[-1], labels[:, -1]), window.flat, strict=True)
    along = sum(one.inside[side].sum() for side, place in sides if 1e-6 < place < 1 - 1e-6)
    return bool(along > CUT * (one.scene.leaves.area @ one.inside) ** 0.5)
