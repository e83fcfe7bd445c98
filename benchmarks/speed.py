"""Time whole commands in yardsticks, with their peak memory, on the horses and on many variations of them."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import arguments, command
from PIL import Image


def variations(sources: list[Path], folder: Path, count: int, seed: int, size: tuple[int, int] | None = None) -> Path:
    """Random crops of photos, with shifted colours."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    for number in range(count):
        photo = Image.open(sources[number % len(sources)]).convert("RGB")
        left, top, right, bottom = rng.uniform(0, 0.06, 4) * (photo.size * 2)
        pixels = np.asarray(photo.crop((left, top, photo.width - right, photo.height - bottom))) * rng.uniform(
            0.85, 1.1, 3
        )
        photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        photo.resize(size or photo.size, Image.Resampling.BICUBIC).save(folder / f"{number}.jpg", quality=90)
    return folder


class Clock:
    def __init__(self, shared: Path) -> None:
        self.yardstick = float(subprocess.check_output([sys.executable, shared / "yardstick.py"]))
        print(f"One yardstick is {self.yardstick} s.")

    def __call__(self, label: str, photos: int, *words: object) -> None:
        start = time.perf_counter()
        process = subprocess.Popen(command(*words), stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"{label} failed")
        taken = (time.perf_counter() - start) / self.yardstick
        print(
            f"{label:42} {taken:7.2f} in all {taken / photos:6.2f} a photo {usage.ru_maxrss / 1e3:6.0f} MB", flush=True
        )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--many", type=int, default=260, help="the number of photos in the large run")
    parser.add_argument("--store", help="an empty Neo4j to use instead of an embedded store")
    options = parser.parse_args()
    horses, clock = options.shared / "data" / "horses", Clock(options.shared)
    test = sorted((horses / "test").iterdir())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        store = ["--store", options.store or scratch / "store"]
        learn, detect = ["--name", "horse", *store], ["--out", scratch / "out", *store]
        clock("learn, 26 new photos", 26, "learn", horses / "train", *learn)
        clock("detect, 90 photos", 90, "detect", horses / "test", *detect)
        clock("detect, 1 photo", 1, "detect", test[0], *detect)
        clock(
            "detect, 20 photos of 12 megapixels",
            20,
            "detect",
            variations(test, scratch / "large", 20, 0, (4000, 3000)),
            *detect,
        )
        clock("--help", 1, "--help")
        clock("list", 1, "list", *store)
        clock("named query", 1, "query", "parts", "--param", "category=horse", *store)
        many = variations(test, scratch / "many", options.many, 1)
        clock(f"ingest, {options.many} photos", options.many, "ingest", many, *store)
        clock(f"learn, those {options.many} once stored", options.many, "learn", many, *learn)
        clock("learn, 26 new photos after those", 26, "learn", variations(test, scratch / "more", 26, 2), *learn)
        clock("detect, the 90 again", 90, "detect", horses / "test", *detect)
        if not options.store:
            size = sum(path.stat().st_size for path in (scratch / "store").iterdir())
            print(f"The store takes {size / 1e6 / (options.many + 52):.2f} MB a photo.")
        subprocess.run(command("history", *store), check=True)
        subprocess.run(command("list", *store), check=True)


if __name__ == "__main__":
    main()
