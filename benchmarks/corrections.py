"""How much of the gap between no labels and all labels a few corrections close. They are simulated from the truth."""

import json
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from common import arguments
from PIL import Image
from pycocotools import mask as coco
from scipy.optimize import linear_sum_assignment
from tasks import Task

from partgraph import Annotation, Detection, Mask, PartGraph, PhotoEditor
from partgraph.commands.editing import point_on
from partgraph.formats.labels import Labels

TASKS = ("pedestrians", "voc-monitor", "hoofed")
FIGURES = ("iou", "recall", "precision", "seg_error", "recognition_error", "ap")
GOOD = 0.7  # the IoU from which the simulated user leaves an outline as it is
WITHIN = 0.7  # the share of one outline that lies in another, for a join or a split


class User:
    """It sees the truth, and gives only what a person would: a choice, a few points, or a box."""

    def __init__(self, graph: PartGraph, truth: Path) -> None:
        self.graph, self.labels, self.given = graph, Labels(truth), Counter[str]()

    def true(self, photo: PhotoEditor) -> list[Annotation]:
        return list(self.labels.of(Path(photo.name), photo.size))

    def name_categories(self) -> None:
        """Each discovered category gets the name of the true one that it overlaps most, which is no correction."""
        found, shared = [item.name for item in self.graph.categories()], defaultdict(float)
        for name in found:
            for example in self.graph.examples(name):
                for true in self.labels.of(Path(example.photo.name), example.photo.size):
                    scaled = Image.fromarray(true.mask.to_array()).resize(example.outline.shape[::-1])
                    shared[name, true.category] += (np.asarray(scaled) & example.outline).mean()
        names = sorted(self.labels.categories)
        for row, column in zip(*linear_sum_assignment([[-shared[f, n] for n in names] for f in found]), strict=True):
            self.graph.rename(found[row], names[column])

    def start_from_one_of_each(self) -> None:
        """The largest object of each kind, with its true outline."""
        photos = [self.graph.edit(row["key"]) for row in self.graph.query("photos")]
        every = [(true, photo) for photo in photos for true in self.true(photo)]
        for name in sorted(self.labels.categories):
            true, photo = max((pair for pair in every if pair[0].category == name), key=lambda p: p[0].mask.area)
            photo.add(true)

    def corrections(self) -> Iterator[None]:
        """Correct the photos in the order that the store advises, and pause after each correction."""
        while key := self.graph.next_photo():
            for verb, correct in self._plan(self.graph.edit(key)):
                correct()
                self.given[verb] += 1
                yield

    def _plan(self, photo: PhotoEditor) -> Iterator[tuple[str, Callable[[], object]]]:
        """One correction for each object that is not right, the largest first, and one that completes the photo."""
        found, given, accepted = photo.suggestions(), [label.mask for label in photo.labels().labels], []
        left = sorted((true for true in self.true(photo) if all(iou(true.mask, g) < GOOD for g in given)), key=area)
        while left:
            true = left.pop()
            best = max(found, key=lambda one: iou(one.mask, true.mask), default=None)
            pieces = [one for one in found if within(one.mask, true.mask) and one.category == true.category]
            held = [t for t in left if best and within(t.mask, best.mask) and t.category == best.category]
            if best and iou(best.mask, true.mask) >= GOOD:
                if best.category == true.category:
                    accepted.append(best)
                else:
                    yield "move", partial(photo.move, best, true.category)
            elif len(pieces) > 1 and iou(union(pieces), true.mask) >= GOOD:
                yield "join", partial(photo.join, *pieces)
            elif held and best.category == true.category and iou(best.mask, union([true, *held])) >= GOOD:
                left = [other for other in left if other not in held]
                yield "split", partial(photo.split, best, [point_on(one) for one in (true, *held)])
            else:
                yield "outline", partial(photo.add, Annotation.of(true.category, photo.outline(box=true.box)))
        yield "complete", partial(photo.complete, *accepted)


def area(thing: Annotation) -> int:
    return thing.mask.area


def iou(one: Mask, other: Mask) -> float:
    return coco.iou([one.rle], [other.rle], [False])[0, 0]


def within(one: Mask, other: Mask) -> bool:
    return coco.iou([one.rle], [other.rle], [True])[0, 0] >= WITHIN


def union(things: list[Annotation] | list[Detection]) -> Mask:
    return Mask.from_rle(coco.merge([thing.mask.rle for thing in things]))


def run(task: Task, steps: list[int], one_of_each: bool) -> None:
    def report(title: str, graph: PartGraph, mode: str) -> dict[str, float]:
        figures = {name: value for name, value in task.scored(graph, mode).items() if name in FIGURES}
        print(task.data.name, title, json.dumps(figures), flush=True)
        return figures

    best = report("all labels", task.learned("all"), "all")
    graph = PartGraph(task.work / "ingested") if one_of_each else task.learned("none")
    user = User(graph, task.data / "train.json")
    if one_of_each:
        user.start_from_one_of_each()
    else:
        user.name_categories()
    first = report("start", graph, "none")
    for count, _ in zip(range(1, max(steps) + 1), user.corrections(), strict=False):
        if count in steps:
            learned = PartGraph(shutil.copytree(graph.address, task.work / f"after-{count}"))
            if not one_of_each:  # It looks again at the photos that were learned without labels.
                learned.learn(name=None if len(user.labels.categories) > 1 else min(user.labels.categories))
            now = report(f"after {count} {dict(user.given)}", learned, "none")
            closed = {n: round((now[n] - first[n]) / (best[n] - first[n]), 2) for n in now if best[n] != first[n]}
            print(task.data.name, "share of the gap", json.dumps(closed), flush=True)


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("tasks", nargs="*", default=TASKS)
    parser.add_argument("--steps", type=int, nargs="+", default=[20], help="score after so many corrections")
    parser.add_argument("--one-of-each", action="store_true", help="start from one labelled object of each kind")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.tasks:
            task = Task(options.shared, options.shared / "data" / name, Path(scratch), "dinov2-small")
            run(task, options.steps, options.one_of_each)


if __name__ == "__main__":
    main()
