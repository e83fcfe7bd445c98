"""How long the viewer's pages take on a store (`pages`), and what ten simulated verdicts are worth (`verdicts`)."""

import argparse
import json
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from urllib.parse import urlencode

from common import arguments, command, score
from playwright.sync_api import sync_playwright
from pycocotools import mask as coco

from partgraph import PartGraph

LOADS = 5  # of each page, each in a new browser context with an empty cache
VERDICTS = 10
HIT = 0.5  # the IoU with a true instance at which an outline is right


def pages(options: argparse.Namespace) -> None:
    with PartGraph(options.store) as graph:
        largest = max(graph.categories(), key=lambda category: category.occurrences)
        abstracted = {row["name"] for row in graph.query("MATCH (c)-[:HAS_ABSTRACTION]->() RETURN c.name AS name")}
        print(f"{graph.photos(count=1).total} photos, {len(graph.categories())} categories; the largest is {largest}")
        name, key = urlencode({"name": largest.name}), graph.examples(largest.name, count=1)[0].photo.key
    usable = {  # each page's address, and what has to be on show
        "categories": ("categories", [".mosaic svg"]),
        "part graph": (f"category?{name}", [".tile", ".diagram canvas"]),
        "photos": ("photos", [".tile"]),
        "photo": (f"photo?key={key}", [".stage svg"]),
        "photo with detections": (f"photo?key={key}", [".reasons"]),
        "review": (f"category?{name}&tab=review", [".tile, .stage svg"]),
        "revisions": ("revisions", ["tbody tr"]),
        "taxonomy": ("taxonomy", [".diagram canvas"]),
        "query": ("query", [".questions button"]),
    }
    for one in sorted(abstracted)[:1]:
        usable["closure"] = (f"category?{urlencode({'name': one})}", [".tile", ".diagram canvas"])
    view = command("view", "--no-browser", "--store", options.store)
    with subprocess.Popen(view, stdout=subprocess.PIPE, text=True) as server, sync_playwright() as playwright:
        try:
            address = server.stdout.readline().strip()
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"])
            for title, (place, selectors) in usable.items():
                seconds = []
                for _ in range(LOADS):
                    page = browser.new_page(viewport={"width": 1440, "height": 900})
                    time.sleep(1)  # so that what the last page asked for is over
                    page.goto(f"{address}#/{place}", wait_until="commit")
                    shown = "all => all.every(one => document.querySelector(one)) && performance.now()"
                    seconds.append(page.wait_for_function(shown, arg=selectors).json_value() / 1000)
                    page.close()
                print(f"{title}: median {statistics.median(seconds):.2f} s, slowest {max(seconds):.2f} s", flush=True)
        finally:
            server.terminate()


def verdicts(options: argparse.Namespace) -> None:
    """Learn without labels, and answer the head of the review list from the training truth."""
    for task in (options.shared / "data" / name for name in options.tasks):
        truth = json.loads((task / "train.json").read_text())
        ids = {Path(image["file_name"]).name: image["id"] for image in truth["images"]}
        with tempfile.TemporaryDirectory() as scratch, PartGraph(Path(scratch, "store"), jobs=options.jobs) as graph:
            graph.learn(task / "train", name="thing")
            graph.detect(task / "test", out=scratch)
            print(task.name, "before", json.dumps(score(options.shared, task, Path(scratch))), flush=True)
            given = []
            for candidate in graph.review("thing").candidates:
                mask, image = candidate.detection.mask, ids[candidate.photo.name]
                true = [found["segmentation"] for found in truth["annotations"] if found["image_id"] == image]
                given.append(correct := simulated(mask.rle, true, options.pieces_are_wrong))
                if correct is not None:
                    graph.judge("thing", candidate.photo.key, correct, outline=mask)
                if len(given) - given.count(None) == VERDICTS:
                    break
            graph.detect(task / "test", out=scratch)
            after = json.dumps(score(options.shared, task, Path(scratch)))
            right, wrong, skipped = map(given.count, (True, False, None))
            print(task.name, f"after {right} right, {wrong} wrong and {skipped} skipped", after, flush=True)


def simulated(outline: dict, true: list[dict], pieces_are_wrong: bool) -> bool | None:
    """Right for an instance, wrong for something else, and no verdict on a piece of an instance."""
    if not true:
        return False
    if coco.iou([outline], true, [False] * len(true)).max() >= HIT:
        return True
    is_piece = coco.iou([outline], [coco.merge(true)], [True])[0, 0] >= HIT  # For a crowd, it is the share within.
    return None if is_piece and not pieces_are_wrong else False


def main() -> None:
    parser = arguments(__doc__)
    kinds = parser.add_subparsers(required=True)
    (timed := kinds.add_parser("pages")).set_defaults(run=pages)
    timed.add_argument("store")
    (judged := kinds.add_parser("verdicts")).set_defaults(run=verdicts)
    judged.add_argument("tasks", nargs="*", default=["msrc-bird", "voc-monitor"])
    judged.add_argument("--pieces-are-wrong", action="store_true", help="mark pieces of objects wrong, not skip them")
    judged.add_argument("--jobs", type=int)
    options = parser.parse_args()
    options.run(options)


if __name__ == "__main__":
    main()
