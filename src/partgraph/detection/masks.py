"""From instances on leaves to masks on a photo's own pixels, at its full size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np
from PIL import Image
from scipy import ndimage

from partgraph.data.annotations import Size
from partgraph.data.detections import Detection, PartMask, PartMatch
from partgraph.data.exemplar import meta_region_name
from partgraph.data.mask import Mask, encode, runs
from partgraph.data.scene import Array, Scene
from partgraph.detection.model import Instance
from partgraph.detection.palette import coloured
from partgraph.detection.rivals import depths
from partgraph.detection.tiling import tile
from partgraph.ingest.leaves import SEED_STEP
from partgraph.ingest.views import Camera

REACH = 3.0  # working pixels; how far an edge may move to where the colours change
COLOUR_TOLERANCE = 14.0  # RGB units at which a neighbour's vote falls to a quarter
BLUR = 1.5  # working pixels, by which an outline on the leaves is softened before the mask network has its say
OUTLINE_LOGIT, MOST_LOGIT = 2.5, 2.45  # what that outline and the network count at most: the edge moves, and no more
CANVAS_PIXELS, FINER = 750_000, 25  # at most, on which one view's outlines are settled: in all, and to a working pixel
MARGIN = 2 * SEED_STEP  # working pixels around an instance, within which its outline may end up
OFFSETS = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if abs(y) + abs(x) < 4]) / 2


@dataclass(frozen=True)
class Canvas:
    """The pixels of a window in a photo, which lies within a scene."""

    scene: Scene
    window: Array  # (2, 2) as `Scene.window`
    pixels: Array

    @property
    def scale(self) -> float:
        """Its pixels along a working pixel."""
        return float(self.pixels.shape[1] / np.ptp(self._box(self.scene.leaves.labels)[:, 0]))

    def carried(self, values: Array) -> Array:
        """Return a map that covers the scene, on these pixels."""
        box = tuple(self._box(values).flat)
        return np.asarray(Image.fromarray(values).resize(self.pixels.shape[1::-1], Image.Resampling.NEAREST, box))

    def _box(self, values: Array) -> Array:
        shares = (self.window - self.scene.window[0]) / np.ptp(self.scene.window, axis=0)
        return (shares.clip(0, 1) * values.shape)[:, ::-1]


def render(camera: Camera, instances: Sequence[Instance], level: str) -> tuple[list[Detection], Array, Array]:
    """Return the detections, best first, and two maps at the size of the photo's pixels.

    Detections overlap only where one lies within another. The maps hold each pixel's innermost detection, counted
    from 1, and the place of its part in the level.
    """
    size, detections = camera.photo.size, list[Detection]()
    all_owners, all_parts = np.zeros((2, *camera.photo.pixels.shape[:2]), np.int32)

    models = list(dict.fromkeys(one.model for one in instances))
    depth = dict(zip(models, depths(models).tolist(), strict=True))

    def view_of(one: Instance) -> tuple[float, ...]:
        return depth[one.model], -one.scene.density, *one.scene.window.flat

    for _, layer in groupby(sorted(instances, key=view_of), lambda one: depth[one.model]):
        start = len(detections)
        for _, group in groupby(layer, view_of):
            own, taken = sorted(group, key=lambda one: -one.score), [one.mask for one in detections[start:]]
            canvas = _canvas(camera, own)
            owners, parts = _settled(canvas, own, level)
            numbers, frame = np.zeros(len(own) + 1, np.int32), np.round(canvas.window[:, ::-1] * size).astype(int)
            for number, instance in enumerate(own, 1):
                if (inside := owners == number).any():
                    found = _detection(instance, level, inside, parts, size, frame, taken)
                    if found.mask.area:
                        detections.append(found)
                        numbers[number] = len(detections)
            _paste(canvas.window, numbers[owners], parts, all_owners, all_parts)
    order = np.argsort([-one.score for one in detections], kind="stable")
    return [detections[n] for n in order], np.r_[0, np.argsort(order) + 1].astype(np.int32)[all_owners], all_parts


def snapped(pixels: Array, scene: Scene, inside: Array) -> Array:
    """A set of leaves as a mask on some pixels of its scene."""
    return _snap(Canvas(scene, scene.window, pixels), inside.astype(np.int32), np.zeros(len(inside), np.int32))[0] > 0


def _canvas(camera: Camera, instances: Sequence[Instance]) -> Canvas:
    """The surroundings of one view's instances, out to whole pixels of the photo at its full size."""
    scene, size = instances[0].scene, camera.photo.size[::-1]
    working = np.ptp(scene.window, axis=0) / scene.leaves.labels.shape  # a working pixel, in shares of the photo
    low, high = scene.box(np.any([one.inside for one in instances], axis=0)) + MARGIN * working * [[-1], [1]]
    low, high = np.clip([low, high], *scene.window) * size
    window = np.array([np.floor(low + 1e-6), np.ceil(high - 1e-6)]) / size
    most = min(CANVAS_PIXELS, FINER * (np.ptp(window, axis=0) / working).prod())
    return Canvas(scene, window, camera.crop(window, most))


def _settled(canvas: Canvas, instances: Sequence[Instance], level: str) -> tuple[Array, Array]:
    """Each pixel's instance, counted from 1, and its part. Where two overlap, the first has the leaf."""
    owner, part = np.zeros((2, len(canvas.scene.leaves)), np.int32)
    for number, instance in enumerate(instances, 1):
        free = instance.inside & (owner == 0)
        owner[free], part[free] = number, tile(instance, level)[free]
    owners, parts = _snap(canvas, owner, part)
    if any(one.model.colours is not None for one in instances):
        _recolour(canvas, instances, owners, parts)
    for number, instance in reversed(list(enumerate(instances, 1))):
        if instance.meta_regions:
            np.copyto(parts, canvas.carried(instance.meta_regions.tiles.astype(np.int32)), where=owners == number)
        elif instance.model.colours is None:
            _follow(canvas, instance, number, owners, parts)
    return owners, parts


def _recolour(canvas: Canvas, instances: Sequence[Instance], owners: Array, parts: Array) -> None:
    """Give each instance whose colours are trusted, in place, the pixels near it that have them, and no others."""
    distance, nearest = ndimage.distance_transform_edt(owners == 0, return_indices=True)
    heirs, parts[:] = np.where(distance < MARGIN * canvas.scale, owners[*nearest], 0), parts[*nearest]
    for number, box in enumerate(ndimage.find_objects(heirs), 1):
        if box and (colours := instances[number - 1].model.colours) is not None:
            own = heirs[box] == number
            owners[box][own] = number * coloured(colours, canvas.pixels[box])[own]


def _paste(window: Array, owners: Array, parts: Array, all_owners: Array, all_parts: Array) -> None:
    top, left = low = (window[0] * all_owners.shape).round().astype(int).clip(0, np.subtract(all_owners.shape, 1))
    bottom, right = np.maximum((window[1] * all_owners.shape).round().astype(int), low + 1)
    owners, parts = (
        np.asarray(Image.fromarray(plane).resize((right - left, bottom - top), Image.Resampling.NEAREST))
        for plane in (owners, parts)
    )
    for plane, whole in ((owners, all_owners), (parts, all_parts)):
        np.copyto(whole[top:bottom, left:right], plane, where=owners > 0)


def _follow(canvas: Canvas, instance: Instance, number: int, owners: Array, parts: Array) -> None:
    """Move an instance's edge, in place, to where the leaves' outline and the mask network's agree on balance."""
    if not (guess := instance.guess) or not (boxes := ndimage.find_objects((owners == number).view(np.uint8))):
        return
    blur, shape = BLUR * canvas.scale, np.array(owners.shape)
    seen = (canvas.scene.in_photo(guess.window) - canvas.window[0]) / np.ptp(canvas.window, axis=0) * shape
    seen = np.round(seen).astype(int)
    low = np.maximum([side.start - round(3 * blur) for side in boxes[0]], seen[0]).clip(0)
    high = np.minimum([side.stop + round(3 * blur) for side in boxes[0]], np.minimum(seen[1], shape))
    if (high <= low).any():
        return
    box = ((np.array([low, high]) - seen[0]) / (seen[1] - seen[0]) * guess.logits.shape)[:, ::-1]
    logits = Image.fromarray(guess.logits.astype(np.float32)).resize(tuple(high - low)[::-1], box=tuple(box.flat))
    owner, part = (plane[low[0] : high[0], low[1] : high[1]] for plane in (owners, parts))
    before = owner == number
    outline = ndimage.gaussian_filter(before * np.float32(2) - 1, blur)
    after = (np.clip(logits, -MOST_LOGIT, MOST_LOGIT) + OUTLINE_LOGIT * outline > 0) & (before | (owner == 0))
    if (after & before).any():
        part[after] = part[*ndimage.distance_transform_edt(~before, return_distances=False, return_indices=True)][after]
        owner[before], owner[after] = 0, number


def _snap(canvas: Canvas, owner: Array, part: Array) -> tuple[Array, Array]:
    """Carry the leaves' labels to pixels; one near an edge takes those of the pixels around it that have its colour."""
    labels, pixels = canvas.carried(canvas.scene.leaves.labels), canvas.pixels
    owners, parts, reach = owner.take(labels), part.take(labels), REACH * canvas.scale
    joint = owners * (parts.max() + 1) + parts
    edge = np.zeros(joint.shape, bool)
    edge[1:] = joint[1:] != joint[:-1]
    edge[:, 1:] |= joint[:, 1:] != joint[:, :-1]
    y, x = np.nonzero(ndimage.maximum_filter(edge, 2 * round(reach / 2) + 1))
    steps = np.round(OFFSETS * max(reach, 2)).astype(int)
    around = np.clip(y + steps[:, :1], 0, len(edge) - 1) * edge.shape[1]
    around += np.clip(x + steps[:, 1:], 0, edge.shape[1] - 1)
    gap = sum((plane.take(around) - plane[y, x]) ** 2 for plane in np.moveaxis(pixels, 2, 0).astype("f", "C"))
    weights = np.square(1 / (1 + gap / COLOUR_TOLERANCE**2))
    voters = owners.take(around)
    owners[y, x] = _elect(voters, weights)
    parts[y, x] = _elect(parts.take(around), weights * (voters == owners[y, x]))
    return owners, parts


def _elect(labels: Array, weights: Array) -> Array:
    """The label with the most weight in each column. Most columns are of one mind, and are not counted."""
    winners, divided = labels[0].copy(), np.flatnonzero((labels != labels[0]).any(axis=0))
    count = labels.max(initial=0) + 1
    ballots = labels.take(divided, axis=1) + np.arange(len(divided)) * count
    votes = np.bincount(ballots.ravel(), weights.take(divided, axis=1).ravel(), len(divided) * count)
    winners[divided] = votes.reshape(-1, count).argmax(axis=1)
    return winners


def _enlarge(inside: Array, parts: Array, size: tuple[int, int]) -> tuple[Array, tuple[int, int]]:
    """An instance's box at full size, holding each pixel's part from 1, and the box's left and top."""
    rows, columns = ndimage.find_objects(inside.view(np.uint8))[0]
    low = np.maximum([columns.start - 2, rows.start - 2], 0)
    high = np.minimum([columns.stop + 2, rows.stop + 2], inside.shape[::-1])
    crop = np.s_[low[1] : high[1], low[0] : high[0]]
    tiles = ((parts[crop] + 1) * inside[crop]).astype(np.min_scalar_type(parts[crop].max() + 1))
    if size == inside.shape[::-1]:
        return tiles, (int(low[0]), int(low[1]))
    scale = np.divide(size, inside.shape[::-1])
    stop = np.maximum(np.floor(high * scale + 1e-6), 1).astype(int)
    start = np.minimum(np.ceil(low * scale).astype(int), stop - 1)
    box = np.clip([*(start / scale - low), *(stop / scale - low)], 0, [*(high - low)] * 2)
    # Interpolating a slightly blurred mask gives a smooth edge; the parts reach past it, and it cuts them.
    soft = Image.fromarray(ndimage.gaussian_filter(inside[crop] * np.uint8(255), 0.6))
    grown = Image.fromarray(np.where(tiles, tiles, ndimage.maximum_filter(tiles, 5)))
    edge = np.asarray(soft.resize(tuple(stop - start), Image.Resampling.BILINEAR, tuple(box))) > 127
    tiles = np.asarray(grown.resize(tuple(stop - start), Image.Resampling.NEAREST, tuple(box))) * edge
    return tiles, (int(start[0]), int(start[1]))


def _detection(
    instance: Instance, level: str, inside: Array, tiles: Array, size: Size, frame: Array, taken: Sequence[Mask]
) -> Detection:
    model, pairs = instance.model, instance.correspondence
    parts = [(part, model.category.part_name(part)) for part in model.parts.union.ids.tolist()]
    if instance.meta_regions is None:
        offered = [parts[index] for index in np.flatnonzero(model.parts.levels[level])]
    else:
        offered = [(region, meta_region_name(region)) for region in range(instance.meta_regions.count)]
    found = tiled_detection(model.name, instance.score, inside, tiles, size, offered, frame, taken)
    area = pairs.members @ instance.scene.leaves.area
    matches = tuple(
        PartMatch(*parts[int(part)], round(float(alike), 3), round(float(share), 3))
        for part, alike, share in zip(pairs.parts, pairs.likeness, area / area.max(), strict=True)
        if parts[part][1] not in found.missing  # Its region may have gone to a better instance.
    )
    return replace(found, matches=matches)


def tiled_detection(
    category: str,
    score: float,
    inside: Array,
    tiles: Array,
    size: Size,
    parts: Sequence[tuple[int, str]],
    frame: Array | None = None,
    taken: Sequence[Mask] = (),
) -> Detection:
    """Return a detection at the photo's full `size`, without the pixels of the masks that are `taken`.

    `tiles` holds each pixel's index into `parts`, which are ids and names. The maps cover the photo, or the `frame`
    between two corners in it, as x and y.
    """
    frame = np.array([(0, 0), size]) if frame is None else frame
    tiles, corner = _enlarge(inside, tiles, tuple(np.ptp(frame, axis=0).tolist()))
    left, top = (frame[0] + corner).tolist()
    for mask in taken:
        x, y, across, down = np.subtract(mask.box, (left, top, 0, 0))
        if (common := tiles[max(y, 0) : max(y + down, 0), max(x, 0) : max(x + across, 0)]).size:
            common *= ~mask.crop()[max(-y, 0) :, max(-x, 0) :][: common.shape[0], : common.shape[1]]
    starts, values = runs(tiles, (left, top), size[1])
    masks = [PartMask(part, name, encode(starts, values == n, size)) for n, (part, name) in enumerate(parts, 1)]
    present, missing = tuple(p for p in masks if p.mask.area), tuple(p.name for p in masks if not p.mask.area)
    return Detection(category, round(score, 4), encode(starts, values > 0, size), present, (), missing)
