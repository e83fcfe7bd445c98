"""What the pixels of mask pictures stand for: one value for each, and which values are ground or are to be ignored."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import ImageOps
from scipy import ndimage

from partgraph.data.annotations import Size
from partgraph.data.scene import Array
from partgraph.errors import LabelError
from partgraph.formats.soft_edges import MOST_SCATTER, PHOTO, hardened, is_soft
from partgraph.formats.tiff import open_stored

CATEGORIES = "partgraph categories"  # the PNG text that lists the category of each value from 1
CLEAR = -1  # the value of transparent pixels
COLOURED = 1 << 24  # is added to 0xRRGGBB; a grey's value is its level
VOID = 255  # by custom, the level or palette index of what is to be ignored
VOC_VOID = COLOURED | 0xE0E0C0
UNSEEN = 32  # Levels below this look black, so they are numbers and not paint.
DRIFT = 16  # levels by which compression may move a flat colour
TEXTURE = 0.2  # of the opaque pixels differ from the next one; past it they are a cut-out's, and not paint
FRAMING = 0.85  # of the picture's border; a colour with so much is the ground, even beside black
WIDEST_BAND = 0.03  # of the picture's diagonal


@dataclass(frozen=True)
class Survey:
    """What is kept of a mask until its objects are asked for."""

    path: Path
    size: Size
    stated: list[str]  # the categories of the values from 1, in a file that `detect` wrote
    indices: dict[int, int]  # in the palette, by value
    soft: bool
    areas: dict[int, int]
    border: dict[int, float]  # each value's share of the picture's border
    contacts: dict[tuple[int, int], int]  # the length of the edge between two values, either way round

    def number(self, value: int) -> int | None:
        """The palette index or grey level of a value, if it has one."""
        return self.indices.get(value, value if value < COLOURED else None)


def value_of(pixels: Array) -> Array:
    """The values of (..., 1) levels or (..., 3) colours."""
    if pixels.shape[-1] == 1:
        return pixels[..., 0]
    red, green, blue = np.moveaxis(pixels, -1, 0)
    return np.where((red == green) & (red == blue), red, COLOURED | red << 16 | green << 8 | blue)


def colour_of(value: int) -> tuple[int, ...]:
    """Red, green and blue."""
    return tuple((value - COLOURED).to_bytes(3)) if value >= COLOURED else (value,) * 3


def spelled(value: int) -> str:
    """The value as labelmap.txt has it."""
    return ",".join(map(str, colour_of(value)))


def likest(value: int, known: Iterable[int]) -> int:
    """The first known value that this one is but for compression, or else itself."""
    return next((k for k in known if abs(np.subtract(colour_of(k), colour_of(value))).max() <= DRIFT), value)


def read_values(path: Path) -> tuple[Array, list[str], dict[int, int], bool]:
    """Each pixel's value, the categories that the file states, each value's palette index, and whether it was soft."""
    with open_stored(path) as image:
        lossy, stated = image.format in ("JPEG", "MPO"), json.loads(image.info.get(CATEGORIES, "[]"))
        ImageOps.exif_transpose(image, in_place=True)
        raw, paletted = np.array(image, np.int32), image.mode == "P"
        plain = raw.ndim == 2 and not paletted and (image.mode != "L" or not image.has_transparency_data)
        shown = raw[..., None] if plain else np.array(image.convert("RGBA"), np.int32)
        if image.mode == "F" and (raw != np.asarray(image)).any():
            raise ValueError("its values are fractions, not the numbers of objects or classes")
        if image.mode == "1":
            shown = shown * 255
    if stated:
        return raw, stated, {}, False
    pixels, indices = shown[..., :3], {}
    if not plain and shown[..., 3].min() < shown[..., 3].max() / 2:
        values, soft = _layer(pixels, shown[..., 3]), False
    else:
        values, soft = _opaque(pixels, lossy)
    if paletted and not soft:
        used, first = np.unique(raw, return_index=True)
        indices = dict(zip(values.ravel()[first].tolist(), used.tolist(), strict=True))
        if len(indices) < len(used) and CLEAR not in indices:  # Several indices have one colour.
            return raw, [], {}, False
    return values, [], indices, soft


def _opaque(pixels: Array, lossy: bool) -> tuple[Array, bool]:
    if (pixels == pixels[..., :1]).all():
        pixels = pixels[..., :1]
    if lossy and 0 < np.ptp(pixels, axis=(0, 1)).max() < UNSEEN:
        raise ValueError("JPEG has blurred its values, which lie too close together; masks of numbers need PNG")
    if lossy or is_soft(pixels):
        return value_of(hardened(pixels, lossy)), True
    if min(pixels.shape[:2]) > 16 and (pixels[1:] != pixels[:-1]).any(axis=2).mean() > MOST_SCATTER:
        raise ValueError(PHOTO)
    return value_of(pixels), False


def _layer(pixels: Array, alpha: Array) -> Array:
    """The values of paint on a clear layer, or of a cut-out, whose colours mean nothing."""
    inside, values = alpha > alpha.max() / 2, value_of(pixels)
    firm = ndimage.binary_erosion(inside, np.ones((3, 3)))
    if not firm.any():
        return np.where(inside, values, CLEAR)
    if (ndimage.morphological_gradient(values, 3)[firm] > 0).mean() > TEXTURE and len(np.unique(values[firm])) > 8:
        return np.where(inside, VOID, CLEAR)
    firm = inside & (alpha >= np.median(alpha[inside]))  # Editors round or darken the colour of fainter pixels.
    nearest = ndimage.distance_transform_edt(~firm, return_distances=False, return_indices=True)
    try:
        values = _opaque(pixels[tuple(nearest)], lossy=False)[0]
    except ValueError:
        return np.where(inside, VOID, CLEAR)
    return np.where(inside, values, CLEAR)


def survey(path: Path) -> Survey:
    """The values of a mask and how they lie."""
    values, stated, indices, soft = read_values(path)
    border = np.concatenate([values[0], values[-1], values[:, 0], values[:, -1]])
    contacts = Counter[tuple[int, int]]()
    for one, other in (values[1:], values[:-1]), (values[:, 1:], values[:, :-1]):
        sides = one[one != other].tolist(), other[one != other].tolist()
        contacts.update([*zip(*sides, strict=True), *zip(*sides[::-1], strict=True)])
    areas = dict(zip(*(side.tolist() for side in np.unique(values, return_counts=True)), strict=True))
    shares = {value: count / len(border) for value, count in Counter(border.tolist()).items()}
    return Survey(path, (values.shape[1], values.shape[0]), stated, indices, soft, areas, shares, dict(contacts))


def grounds(masks: Sequence[Survey]) -> list[set[int]]:
    """The values of each mask that are ground. All masks have a say, since an object may fill one's border."""
    known = [0, VOID, *sorted({value for mask in masks if not mask.soft for value in mask.areas} - {CLEAR})]
    borders = []  # under one name for each colour, however compression has moved it
    for mask in masks:
        own = {v: likest(v, known) if mask.soft and max(mask.areas) >= UNSEEN else v for v in mask.areas}
        known += [value for value in own.values() if mask.soft and value not in known]
        borders.append((own, {name: mask.border.get(value, 0) for value, name in own.items()}))
    voters = [(mask, shares) for mask, (_, shares) in zip(masks, borders, strict=True) if _by_custom(mask) is None]
    pooled: dict[int, float] = {}
    for _, shares in voters:
        for value, share in shares.items():
            pooled[value] = pooled.get(value, 0) + share / len(voters)
    common, found = _framing(pooled), []
    objects = {value for _, shares in voters if common in shares for value in shares} - {common}
    for mask, (own, shares) in zip(masks, borders, strict=True):
        if (ground := _by_custom(mask)) is None:
            if common in shares:
                chosen = common if shares[common] or max(shares.values()) < 1 else None
            elif shares.keys() <= objects:
                chosen = common
            else:
                chosen = _framing(shares) if common is not None or _unrelated(voters) else None
            if chosen is None:
                likeliest = sorted(shares, key=lambda value: -shares[value])[:2]
                raise LabelError(
                    f"{mask.path} does not show whether its ground is {' or '.join(map(spelled, likeliest))}; put a "
                    f"labelmap.txt beside it, with lines such as `background:{spelled(likeliest[0])}` and "
                    f"`object:{spelled(likeliest[-1])}`."
                )
            ground = {value for value, name in own.items() if name == chosen}
        found.append(ground)
    return found


def _unrelated(voters: Sequence[tuple[Survey, dict[int, float]]]) -> bool:
    """Whether no mask's ground, judged alone, is an object in another."""
    alone = [(_framing(shares), shares) for _, shares in voters]
    return not {ground for ground, _ in alone} & {v for ground, shares in alone for v in shares if v != ground}


def _by_custom(mask: Survey) -> set[int] | None:
    """The ground of a mask of numbers, or of one on a clear layer."""
    if CLEAR in mask.areas:
        return {CLEAR, 0} if len(mask.areas) > 2 and mask.areas.get(0, 0) > mask.areas[CLEAR] else {CLEAR}
    numbers = any(0 < value < UNSEEN or VOID < value < COLOURED for value in mask.areas)
    return {0} if mask.stated or (numbers and 0 in mask.areas) else None


def _framing(shares: dict[int, float]) -> int | None:
    """The ground, from each value's share of the border, or None if that leaves it open."""
    if shares.keys() <= {VOID} or shares.keys() == {1}:
        return 0
    first, second = [*sorted(shares.values(), reverse=True), 0][:2]
    leader = max(shares, key=lambda value: (shares[value], value == 0))
    if first >= FRAMING or leader == 0:
        return leader
    if 0 in shares:
        crowded = len(shares) > 2 and leader != VOID and shares[0] > 1 - FRAMING
        return 0 if crowded or first < 2 * shares[0] else None
    return leader if first >= 2 * second else None


def ignored(masks: Sequence[Survey], grounds: Sequence[set[int]]) -> list[set[int]]:
    """The values of each mask that mark what is neither object nor ground."""
    painted = [{v: mask.number(v) for v in mask.areas.keys() - g} for mask, g in zip(masks, grounds, strict=True)]
    mixed = [set(own.values()) for own in painted if len(own) > 1]
    others = {number for own in mixed for number in own} - {VOID}
    counted = None not in others and max(filter(None, others), default=0) < min(UNSEEN + 2 * len(others), VOID - 1)
    void = counted and any(VOID in own for own in mixed)
    return [
        {value for value, number in own.items() if value == VOC_VOID or (void and number == VOID)}
        or _bands(mask, ground)
        for mask, ground, own in zip(masks, grounds, painted, strict=True)
    ]


def _bands(mask: Survey, ground: set[int]) -> set[int]:
    """The value, if any, of a thin band that lies between the ground and all else."""
    shore = Counter[int]()
    for (one, other), length in mask.contacts.items():
        shore[one] += length * (other in ground and one not in ground)
    if not shore.total():
        return set()
    value, outer = shore.most_common(1)[0]
    around = sum(length for (one, _), length in mask.contacts.items() if one == value)
    thin = 2 * mask.areas[value] / around <= max(4, WIDEST_BAND * np.hypot(*mask.size))
    return {value} if thin and outer >= FRAMING * shore.total() and outer <= 0.7 * around else set()
