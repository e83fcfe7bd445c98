"""Small labelled objects, learned from closer views, as detection will see them."""

from dataclasses import replace

import numpy as np

from partgraph.data.category import Details
from partgraph.data.scene import Array, Scene
from partgraph.detection.cells import rounded
from partgraph.detection.figure_ground import figure_shares
from partgraph.detection.subgraphs import Subgraph, subgraph
from partgraph.ingest.views import Camera
from partgraph.learning.supervision import Marks, covers, largely

DETAILS = 128  # patches of figure, and as many of ground, that a photo's views add to the regression; 100 kB in all


def occurrences_of(camera: Camera, scene: Scene, marks: Marks) -> tuple[list[Subgraph], Details | None]:
    """Return the subgraph of each marked object, and a sample of the patches in the views that the small ones need."""
    found, rows = [subgraph(scene, inside) for inside in marks.objects], []
    wanted = {}
    for number, mask in enumerate(marks.masks):
        if mask and camera.backbone and scene.patches.tokens.size:
            box = np.cumsum(np.reshape(mask.box, (2, 2)), axis=0)[:, ::-1] / mask.size[::-1]
            if shot := camera.closer(scene, box, scene.density * mask.area / np.prod(mask.size)):
                wanted[number] = shot, box, mask
    for shot in camera.planned([shot for shot, _, _ in wanted.values()]):
        view = camera.view(shot)
        for number in [number for number, (_, box, _) in wanted.items() if shot.holds(box)]:
            if (inside := largely(covers(view.leaves, marks.size, [wanted.pop(number)[2]], view.window))[0]).any():
                found[number] = _carried(found[number], scene, view, inside)
        figure, unknown = (
            figure_shares(view, covers(view.leaves, marks.size, shapes, view.window).sum(axis=0).clip(0, 1))
            for shapes in ([a.mask for a in marks.own if a.mask], [a.box for a in marks.own if not a.mask])
        )
        rows.append((view.patches.flat[unknown < 128], figure[unknown < 128]))
    if not rows:
        return found, None
    tokens, figure = map(np.concatenate, zip(*rows, strict=True))
    sides = (np.flatnonzero(side) for side in (figure >= 128, figure < 128))
    chosen = np.concatenate([np.random.default_rng(0).permutation(side)[:DETAILS] for side in sides])
    return found, Details(rounded(tokens[chosen]), figure[chosen])


def _carried(coarse: Subgraph, scene: Scene, view: Scene, inside: Array) -> Subgraph:
    """The subgraph in a view, with its nodes placed on the leaves and the regions of the whole photo's scene."""
    close = subgraph(view, inside)
    leaf = scene.leaves_at(view.in_photo(view.leaves.places))
    members = np.array([np.bincount(leaf[own], minlength=len(scene.leaves)) > 0 for own in close.members])
    members[close.root] = coarse.inside
    regions = np.array([np.bincount(scene.tree.leaf_region[leaf[own]]).argmax() for own in close.members])
    regions[close.root] = coarse.regions[coarse.root, 0]
    return replace(close, members=members, regions=np.c_[regions, regions], close_up=(view, inside))
