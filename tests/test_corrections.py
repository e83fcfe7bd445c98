"""Review, verdicts and merging, through the API and the command line."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pycocotools import mask as coco
from support.scenes import write_toys
from support.stores import cli, contents, model

from partgraph import Mask, NotFoundError, PartGraph, PartgraphError
from partgraph.run_lengths import is_whole, sampled

PHOTO = "coins-2-0.png"  # of four coins


def test_verdicts_are_revisions(learned):
    first, second, *rest = (candidate.detection.mask for candidate in learned.explain(PHOTO))
    before = model(learned, "coin")
    assert learned.judge("coin", PHOTO, True, outline=first) == 3
    assert learned.judge("coin", PHOTO, False, outline=second) == 4
    assert [(verdict.mask, verdict.correct) for verdict in learned.verdicts("coin")] == [(first, True), (second, False)]
    taught = [example.outline for example in learned.examples("coin", count=100) if example.photo.name == PHOTO]
    assert len(taught) == 1 + len(rest)

    assert learned.judge("coin", PHOTO, True, outline=second.box) == 5  # It takes the place of the earlier one.
    assert [verdict.revision for verdict in learned.verdicts("coin")] == [3, 5]
    assert [candidate.correct for candidate in learned.explain(PHOTO)].count(True) == 2
    assert learned.check() == []

    learned.rollback("coin")
    assert [verdict.correct for verdict in learned.verdicts("coin")] == [True, False]
    learned.rollback("coin", 2)
    assert (learned.verdicts("coin"), model(learned, "coin")) == ([], before)
    learned.rollback("coin", 4)
    learned.forget_photos(PHOTO)
    assert (learned.verdicts("coin"), learned.check()) == ([], [])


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


def test_review_judge_and_merge_on_the_command_line(tmp_path):
    def run(*words):
        done = cli(*words)
        assert (done.returncode, done.stderr) == (0, "")
        return done.stdout

    graph = PartGraph(backbone="none")
    graph.learn(write_toys(tmp_path / "toys", range(3)), name="toy")
    graph.learn(write_toys(tmp_path / "more", range(3, 6)), name="lorry")
    rows = json.loads(run("review", "toy", "--format", "json", "--limit", 4, "--out", "out"))
    doubts = [abs(row["score"] - 0.5) for row in rows]
    assert (doubts, len(rows), len(list(Path("out").glob("overlays/*.jpg")))) == (sorted(doubts), 4, 4)

    box = [rows[0][name] for name in ("x", "y", "width", "height")]
    assert "revision 2" in run("judge", "toy", rows[0]["photo"], "right", "--box", *box)
    assert [verdict.mask.box for verdict in graph.verdicts("toy")] == [tuple(box)]
    rounds = [graph.review("toy", start=start, count=4) for start in (0, 4)]
    assert [(found.searched, found.total) for found in rounds] == [(4, 6), (6, 6)]
    asked = {c.photo.name for found in rounds for c in found.candidates if c.detection.mask.area > 3000}
    assert asked == {f"toy-{seed}.png" for seed in range(6)} - {rows[0]["photo"]}

    assert "revision 3" in run("merge", "toy", "lorry")
    assert [(summary.name, summary.photos) for summary in graph.categories()] == [("toy", 6)]
