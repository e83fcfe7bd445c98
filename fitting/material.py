"""The labelled photos that the fits start from: those of the benchmarks' training sets."""

import json
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image
from pycocotools import mask as rle
from scipy import ndimage

UNKNOWN = 255  # in a map of objects, where there are some that are not told apart

# These sets mask all of a photo's objects as one. In the listed photos, which are model-labelled, some of them touch.
TOUCHING = {
    "horses": [],
    "msrc-bird": [5, 9],
    "msrc-car": [],
    "msrc-cow": [],
    "objects": [],
    "voc-aero": [],
    "voc-bus": [7, 8, 9, 17],
    "voc-cat": [12],
    "voc-horse": [2, 4, 6, 7],
    "voc-monitor": [14],
}


def labelled(folder: Path) -> Iterator[tuple[Image.Image, np.ndarray]]:
    """Each training photo of a task, with a map that numbers its objects from 1."""
    dataset, masks = json.loads((folder / "train.json").read_text()), defaultdict(list)
    for annotation in dataset["annotations"]:
        masks[annotation["image_id"]].append(rle.decode(annotation["segmentation"]) > 0)
    for image in dataset["images"]:
        path = folder / "train" / Path(image["file_name"]).name
        photo = Image.open(path).convert("RGB")
        objects = np.zeros(photo.size[::-1], np.uint8)
        for number, mask in enumerate(masks[image["id"]], 1):
            objects[mask] = number
        if folder.name in TOUCHING:
            objects = _separate(objects > 0, touching=int(path.stem[-3:]) in TOUCHING[folder.name])
        yield photo, objects


def _separate(mask: np.ndarray, touching: bool) -> np.ndarray:
    """A small piece may be a further object, or belong to a large one."""
    pieces, _ = ndimage.label(mask, np.ones((3, 3)))
    area = np.bincount(pieces[mask], minlength=1)
    sure = (area > 0.3 * area.max()) & (not touching)
    return (np.where(sure, np.cumsum(sure), UNKNOWN)[pieces] * mask).astype(np.uint8)
