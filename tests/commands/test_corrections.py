"""Review, verdicts and merging, through the API and the command line."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco
from support.stores import cli, contents
from support.viewer import HTML, toy_store

from partgraph import Mask, NotFoundError, PartGraph, PartgraphError
from partgraph.data.mask import is_whole, sampled

PHOTO = "coins-2-0.png"  # of four coins


def test_verdicts_are_revisions(learned):
    first, second, *_ = (candidate.detection.mask for candidate in learned.explain(PHOTO))
    assert learned.judge("coin", PHOTO, True, outline=first) == 3
    assert learned.judge("coin", PHOTO, True, outline=second) == 4
    assert learned.judge("coin", PHOTO, False, outline=second.box) == 5  # It takes the place of the one before.
    assert [(verdict.revision, verdict.correct) for verdict in learned.verdicts("coin")] == [(3, True), (5, False)]
    learned_from = learned.query("learned-from", {"category": "coin"})
    assert (PHOTO, 3) in [(row["photo"], row["occurrences"]) for row in learned_from]
    learned.rollback("coin")
    assert [(verdict.mask, verdict.correct) for verdict in learned.verdicts("coin")] == [(first, True), (second, True)]


def test_a_verdict_that_is_unclear_changes_nothing(coins):
    graph = PartGraph(shutil.copytree(coins.store, "store"))
    mask, before = graph.explain(PHOTO)[0].detection.mask, contents(graph)
    empty = coco.encode(np.zeros(mask.size[::-1], np.uint8, "F"))["counts"].decode()
    for photo, outline, message in [
        (PHOTO, None, "Say which outline"),
        (PHOTO, (0, 0, 2, 2), "Say which outline"),
        (PHOTO, (1, 2), "four numbers"),
        (PHOTO, replace(mask, counts=mask.counts[:20]), "not one of this photo"),
        (PHOTO, replace(mask, counts=empty), "empty"),
        ("cat.png", mask, "not one of this photo"),
        ("gravel.png", None, "Nothing in gravel.png"),
        ("nothing.png", mask, "no photo"),
    ]:
        with pytest.raises(PartgraphError, match=message):
            graph.judge("coin", photo, True, outline=outline)
    with pytest.raises(NotFoundError):
        graph.review("nothing")
    assert contents(graph) == before


def test_run_lengths_are_read_as_pycocotools_writes_them():
    rng = np.random.default_rng(0)
    for share in (0, 0.001, 0.1, 0.5, 0.999, 1):
        array = np.asfortranarray(rng.random((300, 150)) < share)
        mask = Mask((150, 300), counts := coco.encode(array)["counts"].decode(), 0, (0, 0, 0, 0))
        assert is_whole(mask)
        assert not any(is_whole(replace(mask, counts=bad)) for bad in ("", counts + "o", counts[:-1], counts + "é"))
        assert (sampled(mask, np.empty((600, 300))) == array).all()
        assert (sampled(mask, np.empty((100, 50))) == array[1::3, 1::3]).all()


@pytest.mark.full
def test_review_judge_and_merge_on_the_command_line(tmp_path_factory):
    def run(*words):
        done = cli(*words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    graph = PartGraph(shutil.copytree(toy_store(tmp_path_factory.getbasetemp()), "partgraph.db"))
    rows = json.loads(run("review", "toy", "--format", "json", "--limit", 2, "--out", "out"))
    assert (len(rows), len(list(Path("out").glob("overlays/*.jpg")))) == (2, 2)

    box = [rows[0][name] for name in ("x", "y", "width", "height")]
    revision = graph.history("toy")[-1].revision
    assert f"revision {revision + 1}" in run("judge", "toy", rows[0]["photo"], "right", "--box", *box)
    assert [verdict.mask.box for verdict in graph.verdicts("toy")] == [tuple(box)]
    rest = graph.review("toy", count=3)
    assert (rest.searched, rest.total) == (3, graph.photos(complete=False).total)
    assert tuple(box) not in [candidate.detection.mask.box for candidate in rest.candidates]
    assert len(rest.candidates) >= 2
    with pytest.raises(PartgraphError, match="abstracted"):
        graph.review("pyramid")

    assert f"revision {revision + 2}" in run("merge", "toy", HTML)
    assert [summary.name for summary in graph.categories()] == ["button", "pyramid", "toy"]
    assert len(graph.verdicts("toy")) == 1
