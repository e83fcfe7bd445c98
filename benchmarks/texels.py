"""Count nuclei, plants, coins and generated elements through the command line, and time a thousand elements."""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import skimage.data
from common import arguments, partgraph, score, yardstick
from PIL import Image
from pycocotools.mask import decode

from partgraph import PartGraph
from partgraph.texels.model import Texel

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support import textures

KINDS = {
    "fluorescent": textures.fluorescent,
    "stained": textures.stained,
    "fruit": textures.fruit,
    "tiles": textures.tiles,
    "plants": textures.plants,
    "fluorescent-uneven": lambda seed: textures.unevenly_lit(*textures.fluorescent(seed=seed)),
    "stained-uneven": lambda seed: textures.unevenly_lit(*textures.stained(seed=seed)),
    "faint-uneven": lambda seed: textures.unevenly_lit(
        *textures.discs(40, seed=seed, ground=(40, 40, 40), ink=(70, 70, 70)), dimmest=0.6, glow=140
    ),
}
EMPTY_PHOTOS = 4


def found(out: Path, *photos: Path) -> list[dict]:
    partgraph("texels", *photos, "--out", out)
    return json.loads((out / "detections.json").read_text())["annotations"]


def saved(folder: Path, name: str, pixels: np.ndarray) -> Path:
    Image.fromarray(pixels).save(folder / f"{name}.png", compress_level=1)
    return folder / f"{name}.png"


def labelled(folder: Path, shared: Path, task: str, split: str) -> None:
    out = folder / f"{task}-{split}"
    found(out, shared / "data" / task / split)
    print(f"{task} {split}:", json.dumps(score(shared, shared / "data" / task, out, split)), flush=True)


def without_match(folder: Path, shared: Path) -> None:
    """The ablation: whatever a candidate's parts are, its score is that of its traits."""
    with patch.object(Texel, "misfit", return_value=0.0):
        PartGraph(jobs=1).texels(shared / "data/nuclei/test", out=folder / "unmatched")
    print("nuclei test, without the match:", json.dumps(score(shared, shared / "data/nuclei", folder / "unmatched")))


def generated(folder: Path) -> None:
    print("coins:", len(found(folder / "coins", saved(folder, "coins", skimage.data.coins()))), "of 24")
    made = {kind: make(seed=1) for kind, make in sorted(KINDS.items())}
    elements = found(folder / "kinds", *(saved(folder, kind, pixels) for kind, (pixels, _) in made.items()))
    for image in json.loads((folder / "kinds/detections.json").read_text())["images"]:
        truth = made[kind := Path(image["file_name"]).stem][1]
        masks = [decode(one["segmentation"]) for one in elements if one["image_id"] == image["id"]]
        right = textures.hits(truth, np.argmax([np.zeros_like(truth), *masks], axis=0))
        print(f"{kind}: {right} of {truth.max()}, and {len(masks) - right} wrong", flush=True)


def timed(folder: Path, name: str, pixels: np.ndarray, unit: float) -> None:
    photo = saved(folder, name, pixels)
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    count = len(found(folder / name, photo))
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    print(
        f"{name}: {count} elements in {seconds:.1f} s, {seconds / unit:.0f} yardsticks, {cpu:.1f} s of CPU; "
        f"peak so far {after.ru_maxrss / 1024:.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--large", action="store_true", help="also 4,000 small elements in 24 megapixels")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the results")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for task, split in ("nuclei", "test"), ("nuclei", "train"), ("field", "test"):
            labelled(folder, options.shared, task, split)
        without_match(folder, options.shared)
        generated(folder)
        horses = sorted((options.shared / "data/horses/test").iterdir())[:EMPTY_PHOTOS]
        print(f"horses: {len(found(folder / 'horses', *horses))} elements in {len(horses)} photos", flush=True)

        unit = yardstick(options.shared)
        pixels = textures.discs(1000, 10, 1024, gap=0.95)[0]
        timed(folder, "thousand", pixels, unit)
        if options.large:
            pixels = np.tile(textures.discs(1000, 7, 2450, gap=0.95)[0], (2, 2, 1))
            timed(folder, "large", pixels, unit)


if __name__ == "__main__":
    main()
