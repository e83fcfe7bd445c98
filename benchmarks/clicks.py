"""How many actions a simulated user needs on the labelling page, until every object of a task has a good outline.

The user knows the truth, and talks to the viewer's own routes. An action is a click, a drag or a key.
"""

import json
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from common import arguments
from pycocotools import mask as coco
from scipy import ndimage

from partgraph import Mask, PartGraph
from partgraph.data.labelling import SAME_OBJECT, nested
from partgraph.viewer.app import application

GOAL = 0.8  # IoU
MOST_CLICKS = 10  # on one object, after which the user takes the brush; that happens to people a few pixels wide
SLOPPY = 0.05  # the deviation of each side of a dragged box, as a share of the object's extent
CATEGORY = "thing"
WAYS = {  # whether the user drags boxes, and whether the model helps. The last way's labels are the ones that teach.
    "clicks alone, no model": (False, False),
    "boxes and clicks, no model": (True, False),
    "clicks, with the model": (False, True),
    "boxes and clicks, with the model": (True, True),
}


def iou(one: Mask, other: Mask) -> float:
    return float(coco.iou([one.rle], [other.rle], [False])[0, 0])


def deepest_error(mask: Mask | None, true: Mask) -> tuple[float, float, bool]:
    """The usual simulated click: the point that lies deepest in what is missed or is too much, and which it is."""
    wanted = true.to_array()
    shown = mask.to_array() if mask else np.zeros_like(wanted)
    errors = np.array([depth(shown & ~wanted), depth(wanted & ~shown)])
    missed, y, x = np.unravel_index(errors.argmax(), errors.shape)
    return float(x) + 0.5, float(y) + 0.5, bool(missed)


def depth(inside: np.ndarray) -> np.ndarray:
    return ndimage.distance_transform_edt(np.pad(inside, 1))[1:-1, 1:-1]


def dabbed(mask: Mask | None, true: Mask) -> Mask:
    """After one touch of the widest brush that does no harm, at the deepest error."""
    (x, y, adds), wanted = deepest_error(mask, true), true.to_array()
    rows, columns = np.indices(wanted.shape) + 0.5
    touched = np.hypot(columns - x, rows - y) < depth(wanted == adds)[int(y), int(x)]
    return Mask.from_array(np.where(touched, adds, mask.to_array() if mask else False))


@dataclass
class Page:
    """One photo, open in the viewer."""

    client: object
    key: str
    size: tuple[int, int]
    seconds: list[float]  # of each click or box

    def post(self, route: str, **body: object) -> dict:
        answer = self.client.post(f"/T/api/label/{self.key}/{route}", json={"size": self.size, "ids": {}} | body)
        assert answer.status_code in (200, 404), answer.json  # A click may find nothing.
        return answer.json

    def mask(self, counts: str) -> Mask:
        return Mask.from_rle({"size": self.size[::-1], "counts": counts.encode()})

    def asked(self, route: str, **body: object) -> Mask | None:
        start = time.process_time()
        counts = self.post(route, **body).get("counts")
        self.seconds.append(time.process_time() - start)
        return counts and self.mask(counts)

    def suggestions(self) -> list[Mask]:
        return [self.mask(one["counts"]) for one in self.client.get(f"/T/api/label/{self.key}/suggestions").json]


def outlined(page: Page, true: Mask, mask: Mask | None, box: list[float] | None, category: str | None):
    """A good outline, from a suggestion, a box or a click, and a tally of what it took."""

    def is_good() -> bool:
        return bool(mask) and iou(mask, true) >= GOAL

    actions, clicks, chosen = 0, [], mask is None
    if box and not is_good():
        mask, actions, chosen = page.asked("outline", box=box, category=category), 1, True
    while not is_good() and len(clicks) < MOST_CLICKS:
        clicks.append(click := deepest_error(mask, true))
        actions += 1 + (click[2] and not chosen)  # To add to a suggestion, the user has to choose it first.
        if mask and mask.area:
            mask = page.asked("refine", counts=mask.counts, clicks=clicks) or mask
        else:
            mask = page.asked("outline", point=click[:2], category=category)
        chosen = True
    tally = Counter(outlining=actions, accepted=not actions, painted=not is_good())
    tally["brushing"] += not is_good()  # to take the tool
    while not is_good():
        mask, tally["brushing"] = dabbed(mask, true), tally["brushing"] + 1
    return mask, tally


def labelled(page: Page, truth: list[Mask], boxes: list, suggested: list[Mask], category: str | None):
    """The photo's labels, the suggestions that were deleted, and the actions by kind."""
    left, labels, tally = list(suggested), [], Counter(approving=1)
    for true, box in zip(truth, boxes, strict=True):
        best = max(left, key=lambda one: iou(one, true), default=None)
        best = left.pop(left.index(best)) if best and iou(best, true) >= SAME_OBJECT else None
        x, y, _ = deepest_error(None, true)
        # A click on another outline would choose that, so the user first takes the tool that makes a new one.
        tally["outlining"] += not (best or box) and any(one.to_array()[int(y), int(x)] for one in [*left, *labels])
        mask, taken = outlined(page, true, best, box, category)
        tally.update(taken)
        labels.append(mask)
        # The page hides a suggestion that lies within a label or holds it, so one that was right may be lost.
        left = [one for one in left if taken["accepted"] or not nested(mask, one)]
    return labels, left, tally + Counter(deleting=len(left))


def truths(task: Path) -> dict[str, list[Mask]]:
    """By the photo's name."""
    found = {}
    for split in ("train", "test"):
        given = json.loads((task / f"{split}.json").read_text())
        for image in given["images"]:
            own = (one["segmentation"] for one in given["annotations"] if one["image_id"] == image["id"])
            found[Path(image["file_name"]).name] = [Mask.from_rle(r | {"counts": r["counts"].encode()}) for r in own]
    return found


def dragged(true: Mask, rng: np.random.Generator) -> list[float]:
    corners = np.cumsum(np.reshape(true.box, (2, 2)), axis=0) + rng.normal(0, SLOPPY, (2, 2)) * true.box[2:]
    return [*corners[0].tolist(), *(corners[1] - corners[0]).tolist()]


def run(graph: PartGraph, truth: dict[str, list[Mask]], most: int) -> tuple[dict[str, Counter], dict[str, list]]:
    """The tally of each way, and the processor seconds of each kind of wait."""
    client, rng = application(graph, "T").test_client(), np.random.default_rng(0)
    tallies, waits = defaultdict(Counter), defaultdict(list)
    for number in range(1, min(most, len(truth)) + 1):
        key = client.post("/T/api/next", json={"skip": []}).json["key"]
        photo = client.get(f"/T/api/label/{key}").json
        page, own = Page(client, key, tuple(photo["size"]), []), truth[photo["name"]]
        page.post("prepare")
        start, suggested = time.process_time(), page.suggestions()
        waits["suggestions"].append(time.process_time() - start)
        boxes = [dragged(true, rng) for true in own]
        for way, (drags, helped) in WAYS.items():
            given = boxes if drags else [None] * len(own), suggested if helped else [], CATEGORY if helped else None
            labels, wrong, tally = labelled(page, own, *given)
            tallies[way] += tally + Counter(naming=number == 1, objects=len(own))
            if not (drags or helped):  # The later ways find the embeddings of close looks made.
                waits["click"] += page.seconds
        add = [{"category": CATEGORY, "counts": m.counts, "parts": [], "wrong": m in wrong} for m in [*labels, *wrong]]
        start = time.process_time()
        page.post("change", add=add, remove=[], complete=True)
        waits["save"].append(time.process_time() - start)
        print(number, photo["name"], *map(actions_in, tallies.values()), flush=True)
    return tallies, waits


def actions_in(tally: Counter) -> int:
    return sum(tally[kind] for kind in ("naming", "outlining", "brushing", "deleting", "approving"))


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("task", nargs="?", default="pedestrians", help="one with a single category")
    parser.add_argument("--photos", type=int, default=1000, help="stop after so many")
    options = parser.parse_args()
    task = options.shared / "data" / options.task
    with tempfile.TemporaryDirectory() as scratch, PartGraph(Path(scratch, "store"), jobs=1) as graph:
        graph.ingest([task / "train", task / "test"])
        tallies, waits = run(graph, truths(task), options.photos)
    for way, tally in tallies.items():
        print(f"{way}: {actions_in(tally)} actions", dict(sorted(tally.items())))
    for kind, seconds in waits.items():
        median, slow = statistics.median(seconds), statistics.quantiles(seconds, n=20, method="inclusive")[-1]
        print(f"{kind}: median {median:.2f} seconds on one core, 95th percentile {slow:.2f}")


if __name__ == "__main__":
    main()
