"""Learn and detect on every task, with each degree of supervision, and print the scorer's figures."""

import json
import statistics
import tempfile
from collections import defaultdict
from pathlib import Path

from common import arguments
from tasks import HALVES, MODES, Task

TASKS = "horses", "msrc-*", "voc-*", "parts-*", "objects", "hoofed", "pedestrians", "fruit"
TASKS += "distant", "field", "scenes"
AVERAGED = ("iou", "false_alarms")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS, help="names or patterns")
    parser.add_argument("--mode", action="append", choices=MODES + HALVES, help="default: the first five")
    parser.add_argument("--backbone", default="dinov2-small")
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the stores and the overlays")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for pattern in options.tasks:
            figures = defaultdict(list)
            for data in sorted((options.shared / "data").glob(pattern)):
                task = Task(options.shared, data, options.keep or Path(scratch), options.backbone)
                for mode in filter(task.has, options.mode or MODES):
                    figures[mode].append(task.run(mode))
                    print(data.name, mode, json.dumps(figures[mode][-1]), flush=True)
            for mode, found in figures.items():
                if len(found) > 1:
                    shared = [key for key in AVERAGED if all(key in one for one in found)]
                    means = {key: round(statistics.mean(f[key] for f in found), 3) for key in shared}
                    print(pattern, mode, json.dumps(means), flush=True)


if __name__ == "__main__":
    main()
