"""Running a benchmark task through the API, in one of the modes of supervision, and scoring it."""

import json
import shutil
from pathlib import Path

from common import score

from partgraph import NothingToLearnError, PartGraph
from partgraph.commands import detector

MODES = ("none", "one", "boxes", "all")
SEVERAL = ("objects", "hoofed")  # tasks with several categories


class Task:
    """Its photos are analysed once, however many modes or variants are run."""

    def __init__(self, shared: Path, data: Path, work: Path, backbone: str) -> None:
        self.shared, self.data, self.work, self.scenes = shared, data, work / data.name / backbone, {}
        PartGraph(self.work / "ingested", backbone=backbone).ingest(data / "train")

    def has(self, mode: str) -> bool:
        """The truth of parts-car is its parts, which are not categories to learn."""
        return mode == "none" or (
            self.data.name != "parts-car" and (mode != "one" or (self.data / "one.json").exists())
        )

    def run(self, mode: str, threshold: float = 0.5) -> dict[str, float]:
        out = self.work / mode
        shutil.rmtree(out, ignore_errors=True)
        graph = PartGraph(shutil.copytree(self.work / "ingested", out / "partgraph.db"))
        name = "thing" if mode == "none" and self.data.name not in SEVERAL else None
        try:
            learned = graph.learn(self.data / "train", name=name, labels=self._labels(mode))
        except NothingToLearnError:
            return {"iou": 0, "false_alarms": 0, "recall": 0, "categories": 0}
        analyse = detector.analyse

        def remembered(photo, backbone):
            if photo.key not in self.scenes:
                self.scenes[photo.key] = analyse(photo, backbone)
            return self.scenes[photo.key]

        detector.analyse = remembered
        try:
            graph.detect(self.data / "test", out=out, threshold=threshold)
        finally:
            detector.analyse = analyse
        return score(self.shared, self.data, out) | {"categories": len(learned.categories)}

    def _labels(self, mode: str) -> Path | None:
        if mode != "boxes":
            return {"none": None, "one": self.data / "one.json", "all": self.data / "train.json"}[mode]
        dataset = json.loads((self.data / "train.json").read_text())
        for annotation in dataset["annotations"]:
            del annotation["segmentation"]
        (self.work / "boxes.json").write_text(json.dumps(dataset))
        return self.work / "boxes.json"
