"""`detect` on horses with about fifty categories in the store, against the horse alone.

The others are learned from the labels of a few photos of other tasks: animals, vehicles, fruit, garments and more.
"""

import json
import tempfile
from collections import Counter
from pathlib import Path

from common import arguments
from timing import Clock

from partgraph import PartGraph

TASKS = "msrc-*", "voc-*", "objects", "fruit", "pedestrians", "parts-person", "hoofed", "scenes", "parts-car"
PHOTOS = 3  # that show each category, at least, where a task has so many
OTHERS = 49


def labels_of(task: Path, file: Path, room: int) -> list[Path]:
    """Write the labels of a few of a task's photos, for up to `room` categories, and return those photos."""
    data = json.loads((task / "train.json").read_text())
    kept = [one | {"name": f"{task.name} {one['name']}"} for one in data["categories"] if one["name"] != "horse"][:room]
    labels = [one for one in data["annotations"] if one["category_id"] in {category["id"] for category in kept}]
    shown, images = Counter(), []
    for image in data["images"]:
        own = {one["category_id"] for one in labels if one["image_id"] == image["id"]}
        if any(shown[category] < PHOTOS for category in own):
            shown.update(own)
            images.append(image)
    labels = [one for one in labels if one["image_id"] in {image["id"] for image in images}]
    file.write_text(json.dumps({"images": images, "categories": kept, "annotations": labels}))
    return [task / "train" / Path(image["file_name"]).name for image in images]


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--keep", type=Path, help="a folder for the store, which a second run uses again")
    options = parser.parse_args()
    data = options.shared / "data"
    with tempfile.TemporaryDirectory() as name:
        store = (options.keep or Path(name)) / "store"
        if not store.exists():
            with PartGraph(store) as graph:
                graph.learn(data / "horses" / "train", name="horse")
                for task in (task for pattern in TASKS for task in sorted(data.glob(pattern))):
                    if photos := labels_of(
                        task, file := Path(name) / "labels.json", OTHERS + 1 - len(graph.categories())
                    ):
                        graph.learn(photos, labels=file)
        clock, test, count = Clock(options.shared), data / "horses" / "test", len(PartGraph(store).categories())
        truth = json.loads((data / "horses" / "test.json").read_text())
        showing = {one["image_id"] for one in truth["annotations"]}
        horses = [test / Path(image["file_name"]).name for image in truth["images"] if image["id"] in showing]
        one, many = (
            clock(f"detect, {len(horses)} horses, {label}", len(horses), "detect", *horses, "--store", store, *own)
            for label, own in [
                ("one category", ["--category", "horse", "--out", Path(name) / "one"]),
                (f"{count} categories", ["--out", Path(name) / "all"]),
            ]
        )
        print(f"{many.yardsticks / one.yardsticks:.2f} times as long, {many.processor / one.processor:.2f} in CPU time")


if __name__ == "__main__":
    main()
