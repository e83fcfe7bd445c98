"""Measure search by example, the taxonomy and the context, on the labelled tasks."""

import json
import tempfile
from pathlib import Path

import numpy as np
from common import arguments
from pycocotools import mask as coco
from scipy.special import logit
from sklearn.metrics import average_precision_score

from partgraph import PartGraph

ANIMALS = {"camel", "cow", "deer", "goat", "horse", "sheep"}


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


def main() -> None:
    data = arguments(__doc__).parse_args().shared / "data"
    with tempfile.TemporaryDirectory() as name, PartGraph(Path(name) / "store") as graph:
        search_and_taxonomy(data, graph)
        context(data, graph)


if __name__ == "__main__":
    main()
