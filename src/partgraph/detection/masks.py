"""From instances on leaves to masks on a photo's own pixels, at its full size."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from PIL import Image
from scipy import ndimage

from partgraph.data.detections import Detection, PartMask, PartMatch
from partgraph.data.exemplar import meta_region_name
from partgraph.data.mask import encode, runs
from partgraph.data.scene import Array, Photo, Scene
from partgraph.detection.candidates import Guess
from partgraph.detection.model import Instance
from partgraph.detection.tiling import tile
from partgraph.ingest.leaves import WORKING_PIXELS

REACH = 3.0  # working pixels; how far an edge may move to where the colours change
COLOUR_TOLERANCE = 14.0  # RGB units at which a neighbour's vote falls to a quarter
BLUR = 1.5  # working pixels, by which an outline on the leaves is softened before the mask network has its say
OUTLINE_LOGIT, MOST_LOGIT = 2.5, 2.45  # what that outline and the network count at most: the edge moves, and no more
OFFSETS = np.array([(y, x) for y in range(-2, 3) for x in range(-2, 3) if abs(y) + abs(x) < 4]) / 2


def render(
    photo: Photo, scene: Scene, instances: Sequence[Instance], level: str
) -> tuple[list[Detection], Array, Array]:
    """The detections, which never overlap, and two maps at the size of the photo's pixels.

    The maps hold each pixel's detection, counted from 1, and the place of its part in the level.
    """
    owner, part = np.zeros((2, len(scene.leaves)), np.int32)
    for number, instance in enumerate(instances, 1):
        free = instance.inside & (owner == 0)
        owner[free], part[free] = number, tile(instance, level)[free]
    if not instances:
        return [], np.zeros(photo.pixels.shape[:2], np.int32), np.zeros(photo.pixels.shape[:2], np.int32)
    owners, parts = _snap(photo.pixels, scene, owner, part)
    for number, instance in reversed(list(enumerate(instances, 1))):
        if instance.guess:
            _follow(instance.guess, number, owners, parts)
    detections = []
    for number, instance in enumerate(instances, 1):
        if (inside := owners == number).any():
            if instance.meta_regions:
                parts[inside] = instance.meta_regions.tiles[inside]
            detections.append(_detection(instance, level, inside, parts, photo.size))
            owners[inside] = len(detections)
    return detections, owners, parts


def snapped(pixels: Array, scene: Scene, inside: Array) -> Array:
    """A set of leaves as a mask on some pixels of its photo."""
    return _snap(pixels, scene, inside.astype(np.int32), np.zeros(len(inside), np.int32))[0] > 0


def _follow(guess: Guess, number: int, owners: Array, parts: Array) -> None:
    """Move an instance's edge, in place, to where the leaves' outline and the mask network's agree on balance."""
    if not (boxes := ndimage.find_objects((owners == number).view(np.uint8))):
        return
    blur, shape = BLUR * (owners.size / WORKING_PIXELS) ** 0.5, np.array(owners.shape)
    seen = np.round(guess.window * shape).astype(int)
    low = np.maximum([side.start - round(3 * blur) for side in boxes[0]], seen[0])
    high = np.minimum([side.stop + round(3 * blur) for side in boxes[0]], seen[1])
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


def _snap(pixels: Array, scene: Scene, owner: Array, part: Array) -> tuple[Array, Array]:
    """Carry the leaves' labels to pixels; one near an edge takes those of the pixels around it that have its colour."""
    labels = np.asarray(Image.fromarray(scene.leaves.labels).resize(pixels.shape[1::-1], Image.Resampling.NEAREST))
    owners, parts, reach = owner.take(labels), part.take(labels), REACH * labels.shape[1] / scene.leaves.labels.shape[1]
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


def _detection(instance: Instance, level: str, inside: Array, tiles: Array, size: tuple[int, int]) -> Detection:
    model, pairs = instance.model, instance.match
    parts = [(part, model.category.part_name(part)) for part in model.parts.union.ids.tolist()]
    if instance.meta_regions is None:
        offered = [parts[index] for index in np.flatnonzero(model.parts.levels[level])]
    else:
        offered = [(region, meta_region_name(region)) for region in range(instance.meta_regions.count)]
    found = tiled_detection(model.name, instance.score, inside, tiles, size, offered)
    area = pairs.members @ instance.scene.leaves.area
    matches = tuple(
        PartMatch(*parts[int(part)], round(float(alike), 3), round(float(share), 3))
        for part, alike, share in zip(pairs.parts, pairs.likeness, area / area.max(), strict=True)
        if parts[part][1] not in found.missing  # Its region may have gone to a better instance.
    )
    return replace(found, matches=matches)


def tiled_detection(
    category: str, score: float, inside: Array, tiles: Array, size: tuple[int, int], parts: Sequence[tuple[int, str]]
) -> Detection:
    """`tiles` holds each pixel's index into `parts`, which are ids and names; `size` is the photo's full size."""
    starts, values = runs(*_enlarge(inside, tiles, size), size[1])
    masks = [PartMask(part, name, encode(starts, values == n, size)) for n, (part, name) in enumerate(parts, 1)]
    present, missing = tuple(p for p in masks if p.mask.area), tuple(p.name for p in masks if not p.mask.area)
    return Detection(category, round(score, 4), encode(starts, values > 0, size), present, (), missing)
