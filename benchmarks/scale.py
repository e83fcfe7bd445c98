"""Ten times the photos: the time a photo and the peak memory of each command, in a new store."""

import tempfile
from dataclasses import astuple
from pathlib import Path

from common import arguments
from timing import Clock, Cost, variations


def run(clock: Clock, photos: list[Path], count: int, options: list[str]) -> dict[str, Cost]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        folder, common = variations(photos, scratch / "photos", count, 1), ["--store", scratch / "store", *options]
        work = {
            "ingest": [folder],
            "learn": [],
            "detect": [folder, "--out", scratch / "out", "--save"],
            "dataset": [folder, "--out", scratch / "data"],
            "similar": [photos[0], "--out", scratch / "similar.png"],
            "query": ["instances-per-photo"],
        }
        costs = {verb: clock(f"{verb}, {count} photos", count, verb, *words, *common) for verb, words in work.items()}
        size = sum(path.stat().st_size for path in (scratch / "store").iterdir())
        print(f"The store takes {size / 1e6 / count:.2f} MB a photo.")
    return costs


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--photos", type=int, default=2000, help="in the large run; the small one has a tenth")
    parser.add_argument("--backbone", default="dinov2-small")
    options = parser.parse_args()
    photos, clock = sorted((options.shared / "data" / "horses" / "test").iterdir()), Clock(options.shared)
    few, many = (run(clock, photos, options.photos // share, ["--backbone", options.backbone]) for share in (10, 1))
    for verb in few:
        wall, processor, memory = (b / a for a, b in zip(astuple(few[verb]), astuple(many[verb]), strict=True))
        print(f"{verb}: {wall:.2f} times the time a photo, {processor:.2f} in CPU time, {memory:.2f} times the memory")


if __name__ == "__main__":
    main()
