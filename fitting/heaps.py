"""Generated photos in which objects of one kind touch and hide each other."""

import io
from pathlib import Path

import numpy as np
from material import UNKNOWN, labelled
from PIL import Image, ImageEnhance, ImageFilter, ImageOps
from scipy import ndimage

from partgraph.ingest.leaves import WORKING_PIXELS
from partgraph.networks.backbone import fitted

# How often each set is drawn from. The others are left out, so that they show how the probe does on new kinds.
SOURCES = {
    "horses": 4,
    "msrc-bird": 2,
    "msrc-car": 1.5,
    "msrc-cow": 3,
    "objects": 2,
    "voc-aero": 1.5,
    "voc-bus": 1.5,
    "voc-cat": 2,
    "voc-horse": 2,
    "voc-monitor": 1.5,
}
NATURAL = 0.35  # the share of heaps that keep a photo's own objects, and add at most two
FIRST_PASTED = 100  # in the map of objects; the photo's own have lower numbers
SIZES = (45, 260)  # pixels; the root of the area of a pasted object's box


class Heaps:
    def __init__(self, data: Path) -> None:
        self.photos = {task: list(labelled(data / task)) for task in SOURCES}
        self.cutouts = {task: [c for item in photos for c in _cutouts(*item)] for task, photos in self.photos.items()}

    def __call__(self, seed: int) -> tuple[str, np.ndarray, np.ndarray]:
        """The task that its objects come from, its pixels, and its map of objects."""
        rng = np.random.default_rng(seed)
        task, natural, size = _task(rng), rng.random() < NATURAL, np.exp(rng.uniform(*np.log(SIZES)))
        photo, objects = _ground(rng, self.photos[task if natural or rng.random() < 0.6 else _task(rng)], natural)
        count = rng.integers(3) if natural else int(np.clip(rng.integers(2, 5) * (150 / size) ** 1.2, 2, 20))
        size = max(size, 110 * natural)
        # A herd is of one breed: often all are copies of one or two, and they take the first one's tone.
        pool = [_pick(rng, self.cutouts[task]) for _ in range(rng.choice([1, 2, 8]))]
        pool += [_pick(rng, self.cutouts[_task(rng)])] * (rng.random() < 0.2)
        tone, mirrored = _tone(pool[0]) if rng.random() < 0.6 else None, rng.choice([0.1, 0.5, 0.9])
        spin = 180 if rng.random() < 0.06 else 8
        for number, (x, y) in enumerate(_places(rng, photo.size, size, count), FIRST_PASTED):
            nearer = np.exp(rng.normal(0, 0.15) + 0.8 * (y / photo.height - 0.55))
            cutout = _varied(rng, _pick(rng, pool), size * nearer, tone, spin)
            cutout = ImageOps.mirror(cutout) if rng.random() < mirrored else cutout
            corner, alpha = (int(x - cutout.width / 2), int(y - cutout.height / 2)), cutout.getchannel("A")
            photo.paste(cutout, corner, alpha)
            objects.paste(number, corner, alpha.point(lambda value: 255 * (value > 127)))
        return task, _photographed(rng, photo), np.asarray(objects)


def _cutouts(photo: Image.Image, objects: np.ndarray) -> list[Image.Image]:
    """The large objects that the photo's edge does not cut, less a rim that may be ground."""
    found = []
    for number, box in enumerate(ndimage.find_objects(objects * (objects != UNKNOWN)), 1):
        inside = objects == number
        if inside.sum() > 2500 and inside[[1, -2]].sum() + inside[:, [1, -2]].sum() < 0.6 * inside.sum() ** 0.5:
            found.append(Image.fromarray(np.dstack([photo, ndimage.binary_erosion(inside) * np.uint8(255)])[box]))
    return found


def _task(rng: np.random.Generator) -> str:
    return str(rng.choice(list(SOURCES), p=np.divide(list(SOURCES.values()), sum(SOURCES.values()))))


def _pick(rng: np.random.Generator, items: list):
    return items[rng.integers(len(items))]


def _ground(rng: np.random.Generator, photos: list, natural: bool) -> tuple[Image.Image, Image.Image]:
    """Nearly a whole photo if it is to be `natural`, and else the emptiest of some crops."""
    photo, own = _pick(rng, photos)
    objects = Image.fromarray(own if natural else (own > 0) * np.uint8(UNKNOWN))
    aspect = photo.width / photo.height if natural else rng.choice([4 / 3, 4 / 3, 1.5, 1.5, 1.7, 1, 0.75])
    zooms = rng.uniform(0.75, 1, 1) if natural else rng.uniform(0.3, 0.8, 12)
    extents = np.outer(min(photo.width, photo.height * aspect) * zooms, [1, 1 / aspect])
    corners = rng.random(extents.shape) * (photo.size - extents)
    boxes = map(tuple, np.hstack([corners, corners + extents]))
    box = min(boxes, key=lambda box: np.count_nonzero(objects.resize((20, 20), Image.Resampling.NEAREST, box)))
    size = fitted((1, aspect), WORKING_PIXELS)
    return photo.resize(size, Image.Resampling.BICUBIC, box), objects.resize(size, Image.Resampling.NEAREST, box)


def _places(rng: np.random.Generator, extent: tuple[int, int], size: float, count: int) -> list[np.ndarray]:
    """Mostly beside an earlier one; from the back to the front."""
    places: list[np.ndarray] = []
    for angle in rng.uniform(0, 2 * np.pi, count):
        if places and rng.random() < 0.75:
            step = size * rng.uniform(0.45, 1.15) * np.array([np.cos(angle), 0.55 * np.sin(angle)])
            places.append(np.clip(_pick(rng, places) + step, 0, extent))
        else:
            places.append(rng.uniform([0.12, 0.25], [0.88, 0.8]) * extent)
    return sorted(places, key=lambda place: place[1])


def _tone(cutout: Image.Image) -> np.ndarray:
    pixels = np.asarray(cutout)
    return np.log(pixels[pixels[..., 3] > 0, :3].mean(axis=0) / 260 + 0.01)


def _varied(rng: np.random.Generator, cutout: Image.Image, size: float, tone: np.ndarray | None, spin: float):
    pixels, gamma = np.array(cutout), 1 if tone is None else np.clip(tone / _tone(cutout), 0.4, 2.5)
    pixels[..., :3] = np.clip(255 * (pixels[..., :3] / 255) ** gamma * rng.uniform(0.88, 1.12), 0, 255)
    stretch = rng.uniform(0.75, 1.1) ** np.array([0.5, -0.5])
    extent = size / np.prod(cutout.size) ** 0.5 * np.array(cutout.size) * stretch
    resized = Image.fromarray(pixels).resize(tuple(np.maximum(extent, 4).astype(int)), Image.Resampling.LANCZOS)
    return resized.rotate(rng.uniform(-spin, spin), Image.Resampling.BICUBIC, expand=True)


def _photographed(rng: np.random.Generator, photo: Image.Image) -> np.ndarray:
    """Blur, noise and JPEG over all of it hide the seams."""
    photo = photo.convert("L").convert("RGB") if rng.random() < 0.4 else photo
    photo = photo.filter(ImageFilter.GaussianBlur(rng.uniform(0.2, 0.9)))
    photo = ImageEnhance.Contrast(photo).enhance(rng.uniform(0.7, 1.2))
    noisy, file = np.asarray(photo) + rng.normal(0, rng.uniform(0, 4), (*photo.size[::-1], 1)), io.BytesIO()
    Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=int(rng.integers(55, 95)))
    return np.asarray(Image.open(file))
