"""Learn horses without labels, and measure iou on test photos that are mirrored, turned, halved or partly covered."""

import json
import statistics
import tempfile
from pathlib import Path

import numpy as np
from common import arguments
from PIL import Image, ImageOps
from pycocotools import mask as rle

from partgraph import PartGraph

COVERED = 0.2  # of the object's area


def turned(photo, truth, rng, _):
    """By any angle, on a canvas that holds the whole photo."""
    angle = rng.uniform(0, 360)
    return photo.rotate(angle, Image.Resampling.BICUBIC, expand=True), truth.rotate(angle, expand=True)


def covered(photo, truth, rng, others):
    """By a square from a photo without the object, centred on a random point of the object."""
    inside, pixels = np.array(truth), np.array(photo)
    points = np.argwhere(inside)
    distance = np.abs(np.moveaxis(np.indices(inside.shape), 0, 2) - rng.choice(points)).max(axis=2)
    square = distance <= np.quantile(distance[inside], COVERED)
    pixels[square] = np.asarray(others[rng.integers(len(others))].resize(photo.size))[square]
    return Image.fromarray(pixels), Image.fromarray(inside & ~square)


CHANGES = {
    "plain": (lambda photo, truth, *_: (photo, truth), False),
    "mirrored": (lambda photo, truth, *_: (ImageOps.mirror(photo), ImageOps.mirror(truth)), False),
    "halved": (
        lambda photo, truth, *_: (photo.reduce(2), truth.convert("L").reduce(2).point(lambda v: v > 127)),
        False,
    ),
    "covered": (covered, False),
    "turned": (turned, False),
    "turned, --rotations": (turned, True),
}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("changes", nargs="*", default=list(CHANGES))
    parser.add_argument("--photos", type=int, default=60, help="how many of the test horses")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the store and the overlays")
    options = parser.parse_args()
    task = options.shared / "data" / "horses"
    dataset = json.loads((task / "test.json").read_text())
    photos = {item["id"]: Image.open(task / "test" / item["file_name"]).convert("RGB") for item in dataset["images"]}
    truths = {
        item["image_id"]: Image.fromarray(rle.decode(item["segmentation"]) > 0) for item in dataset["annotations"]
    }
    others = [photo for number, photo in photos.items() if number not in truths]
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        graph = PartGraph(folder / "partgraph.db")
        graph.learn(task / "train", name="thing")
        for name in options.changes:
            (change, rotations), rng = CHANGES[name], np.random.default_rng(0)
            pairs = [change(photos[number], truths[number], rng, others) for number in list(truths)[: options.photos]]
            (folder / name).mkdir(exist_ok=True)
            files = [folder / name / f"{number:03}.png" for number in range(len(pairs))]
            for file, (photo, _) in zip(files, pairs, strict=True):
                photo.save(file, compress_level=1)
            found, ious = graph.detect(files, out=folder / name / "out", rotations=rotations).photos, []
            for result, (_, truth) in zip(found, pairs, strict=True):
                visible = np.asarray(truth) > 0
                union = np.any([np.zeros_like(visible), *(item.mask.to_array() for item in result.detections)], axis=0)
                ious.append((union & visible).sum() / (union | visible).sum())
            single = sum(len(result.detections) == 1 for result in found)
            print(
                f"{name}: iou {statistics.mean(ious):.3f}; exactly one instance in {single} of {len(found)}", flush=True
            )


if __name__ == "__main__":
    main()
