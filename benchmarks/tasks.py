"""Running a benchmark task through the API, in one of the modes of supervision, and scoring it."""

import json
import shutil
from pathlib import Path

from common import score

from partgraph import NothingToLearnError, PartGraph
from partgraph.commands import searching

MODES = ("none", "one", "five", "boxes", "all")
HALVES = ("first-half", "second-half")  # Without labels, these learn from half of `test`, and are scored on `train`.
SURE = 0.9  # Detections above this score are counted, and those of them that hit an object.
LABELLED_ONLY = ("field", "scenes")
MODELS = {"distant": "horses"}  # tasks that are searched with the model of another
SEVERAL = ("objects", "hoofed", "fruit")  # tasks with several categories


class Task:
    """Its photos are analysed once, however many modes or variants are run."""

    def __init__(self, shared: Path, data: Path, work: Path, backbone: str) -> None:
        self.shared, self.data, self.work, self.scenes = shared, data, work / data.name / backbone, {}
        self.train = data.with_name(MODELS.get(data.name, data.name)) / "train"
        PartGraph(self.work / "ingested", backbone=backbone).ingest(self.train)

    def has(self, mode: str) -> bool:
        """The truth of parts-* is their parts, which are not categories to learn."""
        if mode in ("one", "five"):
            return (self.data / f"{mode}.json").exists()
        if self.data.name in LABELLED_ONLY:
            return mode == "all"
        return mode == "none" or not self.data.name.startswith(("parts-", *MODELS))

    def run(self, mode: str) -> dict[str, float]:
        """The scorer's figures."""
        try:
            return self.scored(self.learned(mode), mode)
        except NothingToLearnError:
            return {"iou": 0, "false_alarms": 0, "recall": 0, "categories": 0}

    def learned(self, mode: str) -> PartGraph:
        """A new store that has learned the task."""
        shutil.rmtree(self.work / mode, ignore_errors=True)
        graph = PartGraph(shutil.copytree(self.work / "ingested", self.work / mode / "partgraph.db"))
        name = "thing" if mode in ("none", *HALVES) and self.data.name not in SEVERAL else None
        if mode in HALVES:
            test = sorted((self.data / "test").iterdir())
            graph.learn(test[: len(test) // 2] if mode == HALVES[0] else test[len(test) // 2 :], name=name)
        else:
            graph.learn(self.train, name=name, labels=self._labels(mode))
        return graph

    def scored(self, graph: PartGraph, mode: str, threshold: float = 0.5) -> dict[str, float]:
        """The scorer's figures for what a store detects."""
        out, split = self.work / mode / "out", "train" if mode in HALVES else "test"
        shutil.rmtree(out, ignore_errors=True)
        analyse = searching.analyse

        def remembered(photo, backbone):
            if photo.key not in self.scenes:
                self.scenes[photo.key] = analyse(photo, backbone)
            return self.scenes[photo.key]

        searching.analyse = remembered
        try:
            graph.detect(self.data / split, out=out, threshold=threshold)
        finally:
            searching.analyse = analyse
        sure = [point for point in graph.evaluate(self.data / f"{split}.json", out).curve if point[0] > SURE]
        counts = {"categories": len(graph.categories()), "sure": len(sure)}
        counts["sure_and_right"] = round(len(sure) * sure[-1][2]) if sure else 0
        return score(self.shared, self.data, out, split) | counts

    def _labels(self, mode: str) -> Path | None:
        if mode != "boxes":
            return None if mode == "none" else self.data / f"{'train' if mode == 'all' else mode}.json"
        dataset = json.loads((self.data / "train.json").read_text())
        for annotation in dataset["annotations"]:
            del annotation["segmentation"]
        (self.work / "boxes.json").write_text(json.dumps(dataset))
        return self.work / "boxes.json"
