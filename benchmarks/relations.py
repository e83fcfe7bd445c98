"""Measure the taxonomy, the context, search by example and the light commands, with a store from big_store.py."""

import json
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
from common import arguments, partgraph, yardstick
from pycocotools import mask as coco
from scipy.special import logit
from sklearn.metrics import average_precision_score

from partgraph import PartGraph
from partgraph.commands import growing
from partgraph.commands.detector import Detector, Search
from partgraph.commands.ingest import restore
from partgraph.commands.searching import in_file
from partgraph.data.category import Category
from partgraph.detection.subgraphs import subgraph
from partgraph.formats.photos import find_photos
from partgraph.learning.folding import Finding, fold
from partgraph.store import categories, images

ANIMALS = {"camel", "cow", "deer", "goat", "horse", "sheep"}


class Clock:
    """The best of some runs of any call. CPU time counts every thread."""

    def __init__(self, shared: Path) -> None:
        self.yardstick = yardstick(shared)

    def __call__(self, label: str, work: Callable[[], object], runs: int = 3) -> np.ndarray:
        taken = []
        for _ in range(runs):
            start = time.perf_counter(), sum(os.times()[:4])
            work()
            taken.append(np.subtract((time.perf_counter(), sum(os.times()[:4])), start) / self.yardstick)
        wall, cpu = best = np.min(taken, axis=0)
        print(f"{label:52} {wall:6.2f} yardsticks, {cpu:6.2f} of CPU", flush=True)
        return best


def truth(task: Path, split: str) -> dict[str, list[tuple[str, dict]]]:
    labels = json.loads((task / f"{split}.json").read_text())
    names = {category["id"]: category["name"] for category in labels["categories"]}
    return {
        image["file_name"]: [
            (names[one["category_id"]], one["segmentation"])
            for one in labels["annotations"]
            if one["image_id"] == image["id"]
        ]
        for image in labels["images"]
    }


def speed(data: Path, big: Path, scratch: Path, clock: Clock) -> None:
    graph, store, new = PartGraph(big), ["--store", big], data / "objects" / "test" / "test-001.jpg"
    stored, sheet = graph.query("photos")[0]["key"], scratch / "sheet.png"
    print(f"The large store has {len(graph.query('photos'))} photos.")
    for label, photo in (("a new photo", new), ("a stored photo", stored)):
        clock(f"similar, {label}, in Python", partial(graph.similar, photo, out=sheet))
        clock(f"similar, {label}, whole process", partial(partgraph, "similar", photo, "--out", sheet, *store), 2)
    for words in ("list", "query taxonomy", "query evidence --param category=horse --param part=whole", "query photos"):
        clock(" ".join(words.split()[:2]), partial(partgraph, *words.split(), *store), 2)


def search_and_taxonomy(data: Path, graph: PartGraph) -> None:
    objects = data / "objects"
    graph.learn(objects / "train", labels=objects / "train.json")
    known, right = truth(objects, "train"), []
    for name, ((category, _),) in list(truth(objects, "test").items())[::4]:
        right.append(sum(known[item.photo][0][0] == category for item in graph.similar(objects / "test" / name)))
    print(f"similar: of the top 10, {np.mean(right):.2f} are right, and {min(right)} at worst, for {len(right)} photos")
    graph.rename("cow", "toy cow")
    graph.learn(data / "hoofed" / "train", labels=data / "hoofed" / "train.json")
    for category in graph.categories():
        shared = graph.query("relatives", {"category": category.name})
        print(
            f"{category.name} shares", ", ".join(f"{row['shared']} with {row['category']}" for row in shared) or "none"
        )


def context(data: Path, graph: PartGraph) -> None:
    """Would the strengths counted on the training photos rank the test photos' candidates better?"""
    hoofed = data / "hoofed"
    graph.detect(hoofed / "train", categories=ANIMALS, save=True)
    strength, known = {(cue.category, cue.other): cue.strength for cue in graph.context()}, truth(hoofed, "test")
    found = []
    for number, photo in enumerate(graph.detect(hoofed / "test", categories=ANIMALS, threshold=0.05).photos):
        sure = {one.category for one in photo.detections if one.score >= 0.5}
        for one in photo.detections:
            true = [mask for name, mask in known[photo.name] if name == one.category]
            cues = [strength.get((other, one.category), 0) for other in sure - {one.category}]
            hit = bool(true) and coco.iou([one.mask.rle], true, [0] * len(true)).max() >= 0.5
            found.append((number, hit, logit(min(one.score, 0.9999)), np.mean(cues or [0])))
    photos, hits, odds, cues = np.array(found).T
    draws = np.random.default_rng(0).poisson(1, (200, len(known)))[:, photos.astype(int)]  # of photos, at random
    plain = np.array([average_precision_score(hits, odds, sample_weight=draw) for draw in draws])
    for weight in (0, 1, 2):
        scores = odds + weight * cues
        gains = [average_precision_score(hits, scores, sample_weight=draw) for draw in draws] - plain
        print(
            f"context at {weight} log-odds: average precision {average_precision_score(hits, scores):.3f}, a gain of",
            "{:+.3f} to {:+.3f} in 95% of draws;".format(*np.quantile(gains, [0.025, 0.975])),
            f"{hits[scores >= 0].sum():.0f} hits and {(1 - hits[scores >= 0]).sum():.0f} others are reported",
        )


def many_categories(big: PartGraph) -> list[Category]:
    """The large store's horse, and 99 more, each from what stands out in two photos. Many are cows and cats."""
    store, left_out = big._store, ("horses", "voc-horse", "hoofed", "objects")
    photos = [row for row in big.query("photos") if "-train-" in row["photo"] and not row["photo"].startswith(left_out)]
    found = [replace(store.read(partial(categories.require, name="horse")).category, revision=0)]
    for pair in [p for p in list(pairwise(photos))[::2] if len({row["photo"].split("-train")[0] for row in p}) == 1][
        :99
    ]:
        scenes = [restore(image)[0] for image in store.read(partial(images.load, keys=[row["key"] for row in pair]))]
        findings = [Finding(one, one.salience > 0.5, [subgraph(one, one.salience > 0.5)]) for one in scenes]
        found.append(fold(Category.blank(pair[0]["photo"], scenes[0].patches.tokens.shape[2]), findings)[0])
    return found


def skipping(data: Path, big: Path, scratch: Path, clock: Clock) -> None:
    made, photos = many_categories(PartGraph(big)), sorted((data / "horses" / "test").iterdir())[:10]

    def add(graph: PartGraph, some: list[Category]) -> None:
        graph._store.create("dinov2-small")
        graph._store.write(lambda tx: [growing.commit(tx, one.name, one, "learn", 0) for one in some])

    one, hundred = PartGraph(scratch / "1"), PartGraph(scratch / "100")
    add(one, made[:1])
    add(hundred, made[:-1])
    clock(f"storing category {len(made)}, with the taxonomy", partial(add, hundred, made[-1:]), 1)
    for some in (photos[:1], photos):
        words = ["detect", *some, "--out", scratch / "out", "--store"]
        few, many = (
            clock(f"detect, {len(some)} photos, {size} categories", partial(partgraph, *words, scratch / size), 2)
            for size in ("1", "100")
        )
        print("  {:.2f} times as long, and {:.2f} times the CPU".format(*many / few))
    exhaustive, backbone = hundred._store.read(Detector.load), hundred._workspace.backbone(len(photos))
    same = sum(
        tuple(in_file(exhaustive, backbone, Search(), file, file.read()).detections) == skipped.detections
        for file, skipped in zip(find_photos(photos), hundred.detect(photos).photos, strict=True)
    )
    print(f"{same} of {len(photos)} photos have the results of the search with every model")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("big", type=Path, help="the large store, which is only read")
    parser.add_argument("--only", choices=["speed", "labelled", "skipping"])
    options = parser.parse_args()
    data, clock = options.shared / "data", Clock(options.shared)
    with tempfile.TemporaryDirectory() as name:
        if options.only in (None, "speed"):
            speed(data, options.big, Path(name), clock)
        if options.only in (None, "labelled"):
            search_and_taxonomy(data, graph := PartGraph(Path(name) / "labelled"))
            context(data, graph)
        if options.only in (None, "skipping"):
            skipping(data, options.big, Path(name), clock)


if __name__ == "__main__":
    main()
