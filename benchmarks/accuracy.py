"""Learn and detect on every task that needs no labels, through the command line, and print the scorer's figures."""

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from common import arguments, partgraph

ONE_CATEGORY = ("horses", "msrc-*", "voc-*", "parts-car")
SEVERAL = ("objects", "hoofed")


def score(shared: Path, task: Path, out: Path) -> dict[str, float]:
    command = [sys.executable, "-W", "ignore", shared / "score.py", task / "test.json", out / "detections.json"]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("tasks", nargs="*", default=ONE_CATEGORY + SEVERAL, help="names or patterns")
    parser.add_argument("--backbone", default="dinov2-small")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores and the overlays")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for pattern in options.tasks:
            figures = []
            for task in sorted((options.shared / "data").glob(pattern)):
                out = (options.keep or Path(scratch)) / task.name
                store = ["--store", out / "partgraph.db", "--backbone", options.backbone]
                name = [] if task.name in SEVERAL else ["--name", "thing"]
                if (learned := partgraph("learn", task / "train", *name, *store, check=False)).returncode:
                    print(f"{task.name}: {learned.stderr.strip()}")
                    continue
                partgraph("detect", task / "test", "--out", out, *store)
                figures.append(score(options.shared, task, out) | {"categories": len(learned.stdout.splitlines())})
                print(task.name, json.dumps(figures[-1]), flush=True)
            if len(figures) > 1:
                means = {name: round(statistics.mean(f[name] for f in figures), 3) for name in ("iou", "false_alarms")}
                print(pattern, json.dumps(means), flush=True)


if __name__ == "__main__":
    main()
