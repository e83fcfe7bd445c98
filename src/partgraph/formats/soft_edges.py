"""The flat colours of a mask picture whose edges were blurred, resampled or compressed."""

import numpy as np
from scipy import ndimage

from partgraph.data.scene import Array

RAMPS = 0.1  # of the steps between neighbours; from so many on a slope between two colours, the edges are soft
NOISE = 1 / 64  # of the picture's contrast; how much a flat patch may vary, and twice as much in a JPEG
ALIKE = 1 / 16  # of the contrast; colours nearer than this may be one
SOLID = 0.4  # of a colour's pixels lie in flat patches, where it is painted and not a blend
FEWEST = 6  # pixels; fewer in a colour of their own are an artefact of compression
MOST_SCATTER = 0.5  # of the pixels differ from the next one; past it a picture of many colours is a photo
MOST_COLOURS = 8  # in a mask with more scatter than that
EXPLAINED = 0.7  # of the pixels well within the objects have their object's colour, or the picture is a photo
PHOTO = "it is a photo, not a mask"


def is_soft(pixels: Array) -> bool:
    """Whether the edges of (height, width, channels) whole numbers pass through blends of the colours beside them."""
    steps, blends = 0, []
    for lines in pixels, pixels.swapaxes(0, 1):
        changes = (lines[1:] != lines[:-1]).any(axis=2)
        rows, columns = np.nonzero(changes[1:] & changes[:-1])
        before, own, after = (lines[rows + shift, columns].astype(float) for shift in range(3))
        into, out = own - before, after - own
        along: Array = (into * out).sum(axis=1)
        between: Array = along > 0.95 * _length(into) * _length(out)
        blends.append(own[between])
        steps += changes.sum()
    ramps = np.vstack(blends)
    if len(ramps) > RAMPS * steps:
        return True
    colours = np.unique(ramps, axis=0)  # One soft edge among many hard ones leaves colours that fill no patch.
    if len(colours) <= MOST_COLOURS:
        return False
    flat: Array = _spread(pixels, 3) == 0
    filling: Array = np.isin(_codes(colours[None]), _codes(pixels)[flat])
    return bool(filling.mean() < 0.5)


def hardened(pixels: Array, lossy: bool) -> Array:
    """The picture with each pixel in the likest of the flat colours around it."""
    contrast, width = int(np.ptp(pixels, axis=(0, 1)).max()), _edge_width(pixels)
    flat = _spread(pixels, max(3, int(width / 2) | 1)) <= int((1 + lossy) * NOISE * contrast)
    colours, cores = _flat_colours(pixels, flat, ALIKE * contrast, lossy)
    scatter = (pixels[1:] != pixels[:-1]).any(axis=2).mean()
    if not colours or (scatter > MOST_SCATTER and len(colours) > MOST_COLOURS):
        raise ValueError(PHOTO)
    reach = int(width) + (8 if lossy else 3)
    _add_islands(pixels, colours, cores, contrast, reach)
    numbers = _likest(pixels, np.array(colours), cores, reach)
    if _add_patches(pixels, colours, cores, numbers, ALIKE * contrast, int(1.5 * width) + 2):
        numbers = _likest(pixels, np.array(colours), cores, reach)
    result = np.array(colours)[numbers]
    within, errors = _spread(numbers[..., None], 2 * int(width) + 3) == 0, _length(pixels - result) / max(contrast, 1)
    objects = errors[within & (numbers > 0)]
    if len(objects) > 100 and (objects <= 3 * ALIKE).mean() < EXPLAINED:
        raise ValueError(PHOTO)
    if scatter > MOST_SCATTER and (within & (errors <= ALIKE)).mean() < max(EXPLAINED * within.mean(), SOLID):
        raise ValueError(PHOTO)
    return result


def _length(vectors: Array) -> Array:
    return np.linalg.norm(vectors, axis=-1)


def _codes(pixels: Array) -> Array:
    return pixels.astype(np.int64) @ (1 << 16 * np.arange(pixels.shape[2]))


def _spread(pixels: Array, side: int) -> Array:
    return ndimage.morphological_gradient(pixels, (side, side, 1)).max(axis=2)


def _edge_width(pixels: Array) -> float:
    """In pixels: an edge's whole rise over its steepest step."""
    rise = steepest = 0.0
    for lines in pixels, pixels.swapaxes(0, 1):
        changes: Array = abs(np.diff(lines, axis=0))
        steps: Array = np.pad(changes.max(axis=2), ((1, 1), (0, 0)))
        before, own, after = steps[:-2], steps[1:-1], steps[2:]
        peaks: Array = (own > before) & (own >= after)
        rise += float(own.sum())
        steepest += float(own[peaks].sum())
    return rise / max(steepest, 1)


def _flat_colours(pixels: Array, flat: Array, alike: float, lossy: bool) -> tuple[list[Array], Array]:
    """The painted colours, commonest first, and for each pixel in a flat patch its colour's number, or else -1."""
    _, first, kinds, totals = np.unique(_codes(pixels), return_index=True, return_inverse=True, return_counts=True)
    shades = pixels.reshape(-1, pixels.shape[2])[first]
    patches, exact = (np.bincount(kinds[inside], minlength=len(first)) for inside in (flat, _spread(pixels, 3) == 0))
    painted = (exact >= np.maximum(1.5 * SOLID * totals, 64)) & (patches >= exact) & (not lossy)
    colours: list[Array] = []
    numbers, claimed = np.full(len(first), -1), np.zeros(len(first), bool)
    for shade in np.argsort(-patches, kind="stable")[: np.count_nonzero(patches)]:
        if claimed[shade] and not painted[shade]:
            continue
        like = (_length(shades - shades[shade]) <= alike) & ~claimed
        like[shade] = True
        if not colours or painted[shade] or patches[like].sum() >= max(SOLID * totals[like].sum(), 4):
            numbers[like] = len(colours)
            colours.append(shades[shade])
            claimed |= like
    return colours, np.where(flat, numbers[kinds], -1)


def _add_islands(pixels: Array, colours: list[Array], cores: Array, contrast: int, reach: int) -> None:
    """Give a colour and a core to each object that is too small or too thin to have a flat patch."""
    strength = _length(pixels - colours[0])
    islands, _ = ndimage.label(strength > contrast / 3, np.ones((3, 3)))
    owned = set(np.unique(islands[ndimage.maximum_filter(cores > 0, 2 * reach + 1)]).tolist())
    boxes = [(n, box) for n, box in enumerate(ndimage.find_objects(islands), 1) if n not in owned]
    for number, box in sorted(boxes, key=lambda item: -strength[item[1]].max()):
        own = strength[box] * (islands[box] == number)
        peak = own >= 0.8 * own.max()
        colour = np.median(pixels[box][peak], axis=0).astype(int)
        known, way = np.array(colours) - colours[0], colour - colours[0]
        aligned = known @ way > 0.95 * _length(known) * _length(way)
        if not aligned.any():
            if peak.sum() < FEWEST:
                continue
            colours.append(colour)
        cores[box][peak] = np.where(aligned, _length(known - way), np.inf).argmin() if aligned.any() else len(known)


def _add_patches(pixels: Array, colours: list[Array], cores: Array, numbers: Array, alike: float, side: int) -> bool:
    """Add the colours of even areas, wider than an edge, that no colour explains. Compression leaves them no core."""
    unexplained = _length(pixels - np.array(colours)[numbers]) > 3 * alike
    patches, _ = ndimage.label(ndimage.minimum_filter(unexplained, side))
    added = False
    for number, box in enumerate(ndimage.find_objects(patches), 1):
        inside = patches[box] == number
        colour = np.median(pixels[box][inside], axis=0).astype(int)
        even = inside & (_length(pixels[box] - colour) <= 2 * alike)
        if (
            _is_blend(colour, np.array(colours), alike)
            and not ndimage.minimum_filter(even, side + 4, mode="constant").any()
        ):
            continue  # A blur leaves thin limbs pale.
        if even.sum() >= max(EXPLAINED * inside.sum(), side * side):
            gaps = _length(np.array(colours) - colour)
            if gaps.min() > 2 * alike:
                colours.append(colour)
            cores[box][even], added = gaps.argmin() if gaps.min() <= 2 * alike else len(gaps), True
    return added


def _is_blend(colour: Array, colours: Array, alike: float) -> bool:
    """Whether the colour lies between the first and any other."""
    ways, own = colours[1:] - colours[0], colour - colours[0]
    shares = np.clip(ways @ own / _length(ways) ** 2, 0, 1)
    return bool((_length(own - shares[:, None] * ways) <= alike).any())


def _likest(pixels: Array, colours: Array, cores: Array, reach: int) -> Array:
    """Only colours with a core nearby compete, or the rim of a white object would go to a grey one elsewhere."""
    if len(colours) == 1:
        return np.zeros_like(cores)
    nearest = ndimage.distance_transform_edt(cores < 1, return_distances=False, return_indices=True)
    numbers = cores[tuple(nearest)]
    gaps, rivals = _length(pixels - colours[numbers]), np.zeros_like(cores)
    for number, box in [*enumerate(ndimage.find_objects(np.maximum(cores, 0)), 1), (0, np.s_[0:, 0:])]:
        if box is None:
            continue
        wide = tuple(slice(max(side.start - reach, 0), side.stop and side.stop + reach) for side in box)
        near = ndimage.maximum_filter(cores[wide] == number, 2 * reach + 1)
        gap = _length(pixels[wide] - colours[number])
        better = (gap < gaps[wide]) & (near if number else near | (rivals < 2))
        numbers[wide][better], gaps[wide][better] = number, gap[better]
        rivals[wide] += near
    return np.where(cores >= 0, cores, numbers)
