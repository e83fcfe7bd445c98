import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps
from pycocotools.coco import COCO
from skimage import data
from support.scenes import iou, toy, write_toys
from support.stores import contents, model
from support.toys import toy_store  # noqa: F401

from partgraph import NothingToLearnError, PartGraph, PartgraphError, StoreError


def test_finds_each_new_coin_and_nothing_else(coins):
    found = {photo.name: photo.detections for photo in coins.detected.photos}
    assert {name: len(detections) for name, detections in found.items()} == {
        "cat.png": 0,
        "coins.png": 12,
        "gravel.png": 0,
    }
    for coin in found["coins.png"]:
        _, _, width, height = coin.mask.box
        assert coin.mask.area == pytest.approx(np.pi * width * height / 4, rel=0.1)
        assert 0.5 <= coin.score <= 1
        assert (sum(part.mask.to_array().astype(int) for part in coin.parts) == coin.mask.to_array()).all()


@pytest.mark.parametrize("address", ["neo4j", pytest.param("embedded", marks=pytest.mark.full)], indirect=True)
def test_both_engines_and_any_number_of_threads_give_the_same(address, coins, discs, full):
    name, store, runs = ("coin", coins.store, coins.runs) if full else ("disc", discs.store, coins.runs[:1])
    with PartGraph(address, jobs=1) as graph, PartGraph(store) as other:
        for photos in runs:
            graph.learn(photos[::-1], name=name)
        assert model(graph, name) == model(other, name)
        new = coins.new if full else coins.runs[0][0]
        assert (found := graph.detect(new)).instances and found == other.detect(new)


def test_a_photo_without_the_object_gives_no_occurrence(coins):
    least = PartGraph(coins.store).query("learned-from", {"category": "coin"})[0]
    assert (least["photo"], least["occurrences"]) == ("grass.png", 0)


@pytest.mark.full
def test_the_networks_answer_the_same_again(coins, fresh_networks):
    assert PartGraph(coins.store, jobs=1).detect(coins.new / "coins.png").photos == coins.detected.photos[1:2]


def test_writes_coco_and_overlays(coins, tmp_path):
    shutil.copytree(coins.new, tmp_path / "photos" / "sub")
    for _ in range(2):  # The second run must not take the first one's overlays for photos.
        PartGraph(coins.store).detect("photos", out="photos/out", level="coarse")
        dataset = COCO("photos/out/detections.json")
        assert [image["file_name"] for image in dataset.imgs.values()] == [
            "sub/cat.png",
            "sub/coins.png",
            "sub/gravel.png",
        ]
    assert len(dataset.anns) == 12
    assert all(dataset.annToMask(found).sum() == found["area"] for found in dataset.anns.values())
    assert Image.open("photos/out/overlays/sub/coins.png.jpg").size == Image.open(coins.new / "coins.png").size
    with pytest.raises(PartgraphError, match="written over"):
        PartGraph(coins.store).detect("photos/out/overlays", out="photos/out")


@pytest.fixture(params=["none", "dinov2-small"])
def knows_toys(request):
    store = (
        request.getfixturevalue("toy_store") if request.param == "none" else request.getfixturevalue("lorries").store
    )
    return PartGraph(shutil.copytree(store, "store"))


def test_outlines_are_at_full_size(knows_toys):
    photo, truth = toy(99, size=(2001, 1499))
    photo.save("large.png", compress_level=1)
    (found,) = knows_toys.detect("large.png").photos[0].detections
    assert iou(found.mask.to_array(), truth) > 0.96
    assert sum(part.mask.area for part in found.parts) == found.mask.area


def test_odd_photos_give_nothing(knows_toys, tmp_path):
    graph = knows_toys
    for size in [(1, 1), (64, 64), (2000, 100), (1, 3000)]:
        Image.new("RGB", size, "grey").save(f"{size}.png")
    assert [photo.detections for photo in graph.detect(tmp_path.glob("*.png"), save=True).photos] == [()] * 4
    assert graph.learn(name="toy").categories[0].showing == 0
    assert graph.check() == []


def test_textures_and_unrelated_photos_are_no_category(tmp_path, full):
    textures, others = (
        (["grass", "gravel", "brick"], ["chelsea", "coffee", "rocket"]) if full else (["gravel"], ["chelsea"])
    )
    for name in textures:
        for number, piece in enumerate(np.array_split(getattr(data, name)()[:300], 3, axis=1)):
            Image.fromarray(piece).save(f"{name}{number}.png")
    for name in others:
        Image.fromarray(getattr(data, name)()).save(f"{name}.png")
    graph = PartGraph()
    with pytest.raises(NothingToLearnError, match=f"No object recurs in these {4 * len(others)} photos"):
        graph.learn(tmp_path, name="thing")
    assert graph.categories() == []
    if not full:
        return
    # Outnumbered by backgrounds, an object is still the one that is found.
    graph.ingest(write_toys(tmp_path / "toys", range(3)))
    assert graph.learn(name="thing").categories[0].showing == 3
    assert {row["photo"] for row in graph.query("learned-from", {"category": "thing"}) if row["occurrences"]} == {
        f"toy-{n}.png" for n in range(3)
    }


@pytest.mark.full("neo4j")
def test_learning_a_photo_again_changes_nothing(learned, coins, tmp_path):
    before = contents(learned)
    shutil.copy(coins.runs[0][0], "another name.png")
    (growth,) = learned.learn([coins.known, "another name.png"], name="coin").categories
    assert growth.examined == 0
    assert contents(learned) == before


@pytest.mark.full("neo4j")
def test_grows_without_the_old_files_and_keeps_part_names(graph, coins, tmp_path):
    Path("old").mkdir()
    for photo in coins.runs[0][:3]:
        shutil.copy(photo, "old")
    graph.learn("old", name="coin")
    shutil.rmtree("old")
    before = graph.category_graph("coin")
    graph.rename("coin", "rim", part=list(before)[1])
    ImageOps.mirror(Image.open(coins.runs[0][0])).save("one.png")
    (growth,) = graph.learn("one.png", name="coin").categories
    assert (growth.showing, growth.category.occurrences) == (1, before.graph["occurrences"] + 4)
    after = graph.category_graph("coin")
    assert set(after) >= {"whole", "rim", *list(before)[2:]}
    assert after.nodes["rim"]["pgid"] == before.nodes[list(before)[1]]["pgid"]
    assert graph.check() == []


@pytest.mark.full
def test_another_object_does_not_grow_a_category_but_becomes_its_own(learned, coins, tmp_path):
    toys, before = write_toys(tmp_path / "toys", range(4)), model(learned, "coin")
    assert [(g.category.name, g.showing) for g in learned.learn(toys).categories] == [("coin", 0), ("object-1", 4)]
    assert model(learned, "coin") == before
    assert [g.category.name for g in learned.learn(write_toys(toys, [5])).categories] == ["coin", "object-1"]
    photos = learned.detect([coins.new / "coins.png", write_toys(tmp_path / "new", [9])]).photos
    assert [{found.category for found in photo.detections} for photo in photos] == [{"coin"}, {"object-1"}]


@pytest.mark.full("neo4j")
def test_a_collection_limits_what_is_learned(address, tmp_path):
    with PartGraph(address, backbone="none") as graph:
        graph.ingest(write_toys(tmp_path / "a", range(3)), collection="a")
        graph.ingest(write_toys(tmp_path / "b", range(3, 5)), collection="b")
        assert graph.learn(name="toy", collection="a").categories[0].category.photos == 3


@pytest.mark.full("neo4j")
def test_backbones_do_not_mix(learned, address, tmp_path):
    with PartGraph(address, backbone="none") as other, pytest.raises(StoreError, match="cannot mix"):
        other.ingest(write_toys(tmp_path / "toys", [0]))


@pytest.fixture(scope="module")
def horses(shared, tmp_path_factory):
    graph = PartGraph(store := tmp_path_factory.mktemp("horses") / "store")
    task = shared / "data" / "horses"
    truth = COCO(task / "train.json")
    names = [truth.imgs[horse["image_id"]]["file_name"] for horse in truth.anns.values()]
    graph.learn([task / "train" / name for name in names[:10]], name="horse")
    return store


@pytest.mark.full
def test_horses(shared, horses, tmp_path):
    task = shared / "data" / "horses"
    shutil.copytree(horses, "partgraph.db")
    truth, ious = COCO(task / "test.json"), []
    for horse in list(truth.anns.values())[:5]:
        (found,) = PartGraph().detect(task / "test" / truth.imgs[horse["image_id"]]["file_name"]).photos[0].detections
        ious.append(iou(found.mask.to_array(), truth.annToMask(horse) > 0))
    assert np.mean(ious) > 0.88

    horse = next(iter(truth.anns.values()))
    photo = Image.open(task / "test" / truth.imgs[horse["image_id"]]["file_name"]).rotate(160, expand=True)
    (found,) = PartGraph().detect(photo, rotations=True).photos[0].detections
    mask = Image.fromarray(truth.annToMask(horse)).rotate(160, expand=True)
    assert iou(found.mask.to_array(), np.asarray(mask) > 0) > 0.87
    assert PartGraph().detect(photo).photos[0].detections == ()

    # Boxes must not teach that the ground between the legs is horse.
    boxes = json.loads((task / "train.json").read_text())
    boxes["annotations"] = [item | {"segmentation": []} for item in boxes["annotations"]]
    (tmp_path / "boxes.json").write_text(json.dumps(boxes))
    PartGraph().learn(labels="boxes.json", name="boxed")
    upright = task / "test" / truth.imgs[horse["image_id"]]["file_name"]
    (found,) = PartGraph().detect(upright, categories="boxed").photos[0].detections
    assert iou(found.mask.to_array(), truth.annToMask(horse) > 0) > 0.88


@pytest.mark.full
def test_a_head_beyond_something_that_hides_the_neck_stays_with_its_horse(shared, horses):
    task = shared / "data" / "horses"
    truth, ious = COCO(task / "test.json"), []
    for horse in list(truth.anns.values())[:8]:
        pixels = np.array(Image.open(task / "test" / truth.imgs[horse["image_id"]]["file_name"]).convert("RGB"))
        visible, (x, _, width, _) = truth.annToMask(horse) > 0, map(int, horse["bbox"])
        post = np.s_[:, x + width // 5 : x + width // 3]
        pixels[post], visible[post] = 128, False
        (found,) = PartGraph(horses).detect(pixels).photos[0].detections
        ious.append(iou(found.mask.to_array(), visible))
    assert min(ious) > 0.8
