"""Make a large store from crops and colour shifts of the benchmark photos, and print the time a photo as it grows."""

import random
import time
from pathlib import Path

from common import arguments
from PIL import Image, ImageEnhance, ImageOps

from partgraph import PartGraph

SPECIAL = ("blocks", "nuclei", "distant", "field")  # tasks whose photos are not ordinary ones
STEP = 96  # photos between two timings
LEARNED = {"horse": "horses", "car": "msrc-car", "cow": "msrc-cow"}
SEARCHED = 144  # photos whose detections are saved


def write_variants(shared: Path, folder: Path, count: int) -> list[Path]:
    rng = random.Random(0)
    sources = sorted(path for path in shared.glob("data/*/*/*.jpg") if path.parts[-3] not in SPECIAL)
    rng.shuffle(sources)
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for number in range(count):
        source = sources[number % len(sources)]
        photo = Image.open(source).convert("RGB")
        photo = ImageOps.crop(photo, tuple(round(rng.uniform(0, 0.08) * side) for side in photo.size * 2))
        for change in (ImageEnhance.Color, ImageEnhance.Brightness, ImageEnhance.Contrast):
            photo = change(photo).enhance(rng.uniform(0.8, 1.2))
        written.append(folder / f"{source.parts[-3]}-{source.stem}-{number:04}.jpg")
        (ImageOps.mirror(photo) if rng.random() < 0.5 else photo).save(written[-1], quality=90)
    return written


def build(shared: Path, folder: Path, count: int, jobs: int | None = None) -> None:
    photos = write_variants(shared, folder / "photos", count)
    with PartGraph(folder / "store", jobs=jobs) as graph:
        for start in range(0, count, STEP):
            began, batch = time.process_time(), photos[start : start + STEP]
            graph.ingest(batch)
            print(
                f"{start + len(batch)} photos: {(time.process_time() - began) / len(batch):.3f} CPU s each", flush=True
            )
        for name, task in LEARNED.items():
            graph.learn(sorted(path for path in photos if path.name.startswith(f"{task}-train"))[:20], name=name)
        graph.detect(photos[:SEARCHED], save=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, help="gets photos/ and store/")
    parser.add_argument("--photos", type=int, default=1000)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    build(options.shared, options.folder, options.photos, options.jobs)


if __name__ == "__main__":
    main()
