"""Learn the horses in one run, and in three runs in several orders, and score each model."""

import random
import shutil
import tempfile
from pathlib import Path

from common import arguments, partgraph, score


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--orders", type=int, default=3)
    options = parser.parse_args()
    task = options.shared / "data" / "horses"
    photos = sorted((task / "train").iterdir())
    shuffled = [random.Random(seed).sample(photos, len(photos)) for seed in range(options.orders)]
    with tempfile.TemporaryDirectory() as name:
        ingested, store, out = (Path(name) / folder for folder in ("ingested", "store", "out"))
        partgraph("ingest", task / "train", "--store", ingested)
        for runs in [[photos]] + [[order[start::3] for start in range(3)] for order in shuffled]:
            shutil.rmtree(store, ignore_errors=True)
            shutil.copytree(ingested, store)
            for run in runs:
                print(partgraph("learn", *run, "--name", "horse", "--store", store).stdout, end="")
            partgraph("detect", task / "test", "--out", out, "--store", store)
            figures = score(options.shared, task, out)
            print(f"{len(runs)} run(s): iou {figures['iou']}, false_alarms {figures['false_alarms']}", flush=True)


if __name__ == "__main__":
    main()
