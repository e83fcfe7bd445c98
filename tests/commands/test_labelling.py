"""Labels that the store keeps, and the corrections that change them."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.scenes import toy, write_toys
from support.stores import contents, model

from partgraph import Annotation, Approval, CancelledError, Mask, PartGraph, PartgraphError, Progress
from partgraph.formats.labels import Labels
from partgraph.learning.questions import is_sliver

PHOTO = "coins-2-0.png"  # of four coins


def centre(thing):
    x, y, across, down = thing.mask.box
    return x + across / 2, y + down / 2


def iou(one, other):
    one, other = (item.to_array() if isinstance(item, Mask) else item for item in (one, other))
    return (one & other).sum() / (one | other).sum()


def occurrences(graph, name, photo):
    return {row["photo"]: row["occurrences"] for row in graph.query("learned-from", {"category": name})}[photo]


def lorry(seed, name="lorry", parts=None):
    return Annotation.of(name, Mask.from_array(toy(seed)[1]), parts)


@pytest.fixture
def toys(address, tmp_path):
    """A store of four photos, without a backbone and without a category."""
    with PartGraph(address, backbone="none") as graph:
        graph.ingest(write_toys(tmp_path / "toys", range(4)))
        yield graph


@pytest.fixture
def embedded(coins):
    return PartGraph(shutil.copytree(coins.store, "store"))


def test_points_and_boxes_outline_a_coin_and_write_nothing(embedded):
    photo, before = embedded.edit(PHOTO), contents(embedded)
    coin, other, *_ = photo.suggestions()
    x, y, across, down = coin.mask.box
    assert iou(photo.outline([centre(coin)], category="coin"), coin.mask) > 0.85
    assert iou(photo.outline(box=(x - 2, y - 2, across + 4, down + 4)), coin.mask) > 0.85
    assert iou(photo.outline([centre(coin)], [centre(other)]), coin.mask) > 0.85
    for prompt, message in [
        ({}, "needs a point"),
        ({"inside": [(-1, 3)]}, "outside the photo"),
        ({"inside": [(1, 2, 3)]}, "two numbers"),
        ({"inside": [(float("nan"), 3)]}, "two numbers"),
        ({"box": (5, 5, 0, 9)}, "holds nothing"),
    ]:
        with pytest.raises(PartgraphError, match=message):
            photo.outline(**prompt)
    assert contents(embedded) == before


def test_a_join_is_split_again_and_a_moved_object_leaves_its_category(embedded):
    photo = embedded.edit(PHOTO)
    one, other, third, _ = photo.suggestions()
    (pair,) = photo.join(one, other).photo.labels
    assert pair.mask.area == one.mask.area + other.mask.area
    assert (occurrences(embedded, "coin", PHOTO), len(photo.suggestions())) == (3, 2)
    assert [label.mask for label in photo.split(pair, [centre(one), centre(other)]).photo.labels] == [
        one.mask,
        other.mask,
    ]
    assert occurrences(embedded, "coin", PHOTO) == 4

    before = photo.labels()
    moved = photo.move(third, "token")
    assert moved.photo == photo.labels()
    assert [(move.name, move.before, move.after) for move in moved.moves] == [("coin", 4, 5), ("token", 0, 1)]
    assert [occurrences(embedded, name, PHOTO) for name in ("coin", "token")] == [3, 1]
    back = embedded.undo(moved.moves)
    assert (photo.labels(), [item.name for item in embedded.categories()]) == (before, ["coin"])
    embedded.undo(back)
    assert (photo.labels(), embedded.check()) == (moved.photo, [])


def test_what_is_left_of_a_complete_photo_is_wrong_until_it_is_reopened(embedded):
    photo, before = embedded.edit(PHOTO), model(embedded, "coin")["lookalikes"]
    found = photo.suggestions()
    assert photo.complete(*found[:3]).photo.complete
    assert (occurrences(embedded, "coin", PHOTO), photo.suggestions()) == (3, [])
    assert len(model(embedded, "coin")["lookalikes"]) == len(before) + 1
    assert embedded.next_photo() not in (photo.key, None)
    assert photo.complete().moves == ()
    photo.reopen()
    assert (occurrences(embedded, "coin", PHOTO), model(embedded, "coin")["lookalikes"]) == (4, before)
    assert len(photo.suggestions()) == 1


@pytest.mark.parametrize("address", ["store"])
@pytest.mark.full
def test_learning_after_a_correction_looks_again_once(toys):
    toys.learn(name="lorry")
    assert toys.learn().categories[0].revisited == 0
    toys.edit("toy-0.png").complete(lorry(0))
    (again,) = toys.learn().categories
    assert (again.revisited, again.category.occurrences, toys.history()[-1].action) == (3, 4, "revisit")
    assert (toys.learn().categories[0].category, toys.check()) == (again.category, [])


@pytest.mark.full("neo4j")
def test_labels_are_versioned_queried_exported_and_erased(toys):
    photo, cab = toys.edit("toy-0.png"), toy(0)[1].copy()
    cab[:, : cab.shape[1] // 2] = False
    label = lorry(0, parts={"cab": Mask.from_array(cab)})
    assert iou(photo.outline(box=label.box), label.mask) > 0.85
    photo.add(lorry(0))
    assert toys.approval() == Approval(0, 1, 4)
    assert photo.complete(label).photo.labels == photo.labels().labels == (label,)
    assert (toys.approval(), toys.photos(complete=True).labels) == (Approval(1, 0, 4), (1,))
    assert [row["part"] for row in toys.query("parts", {"category": "lorry"})].count("cab") == 1
    (row,) = toys.query("labels", {"category": "lorry"})
    assert (row["photo"], row["area"], row["complete"]) == ("toy-0.png", label.mask.area, True)

    toys.rename("lorry", "van")
    toys.export("van.zip", category="van")
    (other := PartGraph("other")).import_("van.zip")
    assert other.edit("toy-0.png").labels() == photo.labels()
    assert (other.edit("toy-0.png").original(), other.check()) == (None, [])
    toys.rollback("van", 1)
    assert (photo.labels().labels, photo.labels().complete) == ((lorry(0),), False)
    toys.forget_photos("toy-0.png")
    left = contents(toys)
    assert photo.key not in str(left | {"blobs": list(left["blobs"])})
    assert "toy-0" not in str(toys.history())
    assert toys.check() == []


@pytest.mark.parametrize("address", ["store"])
@pytest.mark.full
def test_a_photo_is_complete_only_while_all_its_categories_are(toys):
    photo, corner = toys.edit("toy-0.png"), np.zeros_like(toy(0)[1])
    with pytest.raises(PartgraphError, match="no category yet"):
        photo.complete()
    corner[:20, :20] = True
    toys.edit("toy-1.png").add(lorry(1))
    photo.complete(lorry(0), stone := Annotation.of("stone", Mask.from_array(corner)))
    toys.rollback("lorry")
    assert (photo.labels().labels, photo.labels().complete) == ((stone,), False)
    toys.rollback("lorry")
    toys.merge("lorry", "stone")
    assert (photo.labels().labels, photo.labels().complete) == ((lorry(0), replace(stone, category="lorry")), True)

    (typo := toys.edit("toy-2.png")).add(lorry(2, "lory"))
    typo.remove(lorry(2, "lory"))
    assert ([item.name for item in toys.categories()], toys.check()) == (["lorry"], [])


@pytest.mark.parametrize("address", ["store"])
@pytest.mark.full
def test_a_files_labels_are_kept_and_the_same_file_does_not_undo_a_correction(toys, tmp_path):
    given, (height, width) = [lorry(0), Annotation("lorry", (10.5, 12, 90, 60), None)], toy(0)[1].shape
    dataset = {
        "categories": [{"id": 1, "name": "lorry"}],
        "images": [{"id": n, "file_name": f"toy-{n}.png", "width": width, "height": height} for n in range(3)],
        "annotations": [
            {"image_id": n, "category_id": 1, "bbox": label.box, "segmentation": label.mask and label.mask.rle}
            for n, label in enumerate(given)
        ],
    }
    (file := tmp_path / "labels.json").write_text(json.dumps(dataset))
    toys.learn(labels=file)
    said = [toys.edit(f"toy-{n}.png").labels() for n in range(4)]
    assert [(one.labels, one.complete) for one in said] == [
        ((given[0],), True),
        ((given[1],), True),
        ((), True),
        ((), False),
    ]
    toys.edit("toy-1.png").replace(given[1], lorry(1))
    toys.learn(labels=file)
    assert toys.edit("toy-1.png").labels() == replace(said[1], labels=(lorry(1),))


@pytest.mark.parametrize("address", ["store"])
def test_an_original_is_at_hand_only_while_it_is_unchanged(toys, tmp_path):
    path = tmp_path / "toys" / "toy-0.png"
    assert toys.edit("toy-0.png").original() == path
    moved = path.rename(tmp_path / "moved.png")
    shutil.copy(path.with_name("toy-1.png"), path)
    assert toys.edit("toy-0.png").original() is None
    assert toys.edit("toy-0.png").picture().size
    toys.ingest(moved)
    assert toys.edit("toy-0.png").original() == moved


@pytest.mark.parametrize("address", ["store"])
def test_learning_reports_its_progress_and_can_be_cancelled(toys, whole_self_check):
    seen = []
    with pytest.raises(CancelledError):
        toys.learn(name="toy", watch=seen.append, cancelled=lambda: len(seen) > 2)
    assert (seen[0], toys.categories()) == (Progress("Learning", 0, 1), [])
    toys.learn(name="toy", watch=seen.append)
    assert Progress("Learning", 1, 1) in seen
    assert (seen[-1], toys.categories()[0].photos) == (Progress("Checking", 3, 3), 4)


@pytest.mark.parametrize(
    ("across", "down", "sliver"), [(400, 6, True), (3, 3, True), (12, 16, False), (700, 40, False), (300, 300, False)]
)
def test_a_small_object_is_no_sliver_but_a_thin_strip_or_a_speck_is(across, down, sliver):
    inside = np.zeros((1000, 1000), bool)
    inside[50 : 50 + down, 50 : 50 + across] = True
    assert is_sliver(Mask.from_array(inside)) == sliver


def test_the_manual_runs(coins, capsys):
    shutil.copytree(coins.store, "partgraph-demo/partgraph.db")
    shutil.copytree(coins.new, "partgraph-demo/new")
    manual = (Path(__file__).parents[2] / "docs/corrections.md").read_text("utf-8")
    exec(manual.partition("```python\n")[2].partition("```")[0], {})
    assert capsys.readouterr().out == "12 Approval(approved=1, started=0, photos=13)\n"
    found = Labels(Path("data/detections.json")).of(Path("coins.png"), Image.open(coins.new / "coins.png").size)
    assert [[name for name, _ in label.parts] for label in found] == [["rim"]] + [[]] * 11


@pytest.mark.full
def test_a_stored_photo_is_not_analysed_again_and_every_command_sees_what_detect_does(embedded, coins, monkeypatch):
    shutil.copy(coins.new / "coins.png", "more.png")  # The networks' answers for its pixels are known.
    with Path("more.png").open("ab") as file:
        file.write(b"another key")
    (new,) = embedded.detect("more.png").photos
    embedded.ingest("more.png")
    monkeypatch.delattr("partgraph.commands.searching.analyse")
    assert embedded.detect("more.png").photos == (new,)
    assert tuple(embedded.edit("more.png").suggestions()) == new.detections
    assert len(new.detections) == 12


def test_one_label_is_enough_to_suggest_the_objects_like_it(embedded):
    first, *others = (photo := embedded.edit(PHOTO)).suggestions()
    embedded.forget("coin")
    photo.add(Annotation.of("token", first.mask))
    found = photo.suggestions()
    assert len(found) == len(others)
    assert min(max(iou(one.mask, other.mask) for one in found) for other in others) > 0.8
