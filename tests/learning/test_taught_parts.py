"""Parts that users teach, and parts that they join, on generated lorries."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from support.scenes import iou, leaves_of, toy, write_toys

from partgraph import PartGraph
from partgraph.data.category import Examples
from partgraph.data.mask import Mask
from partgraph.detection.cores import grouped
from partgraph.detection.layout import Outlook, match_parts
from partgraph.learning import taught

PAINT = {"box": (190, 40, 40), "cab": (40, 70, 180), "window": (40, 170, 150), "wheels": (25, 25, 25)}
LORRY = {"category": "lorry"}


def parts_in(seed):
    """What is seen of each part of a toy, by its paint."""
    photo, mask = toy(seed)
    nearest = np.linalg.norm(np.asarray(photo)[:, :, None] - np.array(list(PAINT.values())), axis=3).argmin(axis=2)
    return {name: mask & (nearest == number) for number, name in enumerate(PAINT)}


def write_labels(path, seeds, names=tuple(PAINT), category="lorry"):
    """COCO in which the cab includes its window, and a part called "body" includes all but the wheels."""
    annotations = []
    for seed in seeds:
        masks = parts_in(seed)
        masks |= {"cab": masks["cab"] | masks["window"], "body": toy(seed)[1] & ~masks["wheels"]}
        parts = [{"name": name, "segmentation": Mask.from_array(masks[name]).rle} for name in names]
        outline = Mask.from_array(toy(seed)[1]).rle
        annotations.append({"id": seed, "image_id": seed, "category_id": 1, "segmentation": outline, "parts": parts})
    images = [{"id": seed, "file_name": f"toy-{seed}.png", "width": 240, "height": 180} for seed in seeds]
    categories = [{"id": 1, "name": category}]
    path.write_text(json.dumps({"images": images, "categories": categories, "annotations": annotations}))
    return path


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lorries")
    with PartGraph(folder / "store", backbone="none", jobs=1) as lorries:
        lorries.learn(write_toys(folder / "toys", range(2)), labels=write_labels(folder / "labels.json", range(2)))
    return SimpleNamespace(folder=folder, new=write_toys(folder / "new", [9]) / "toy-9.png")


@pytest.fixture
def lorries(prepared, tmp_path):
    with PartGraph(shutil.copytree(prepared.folder / "store", tmp_path / "store"), jobs=1) as lorries:
        yield lorries


def detected(lorries, photo, **options):
    ((found,),) = (result.detections for result in lorries.detect(photo, **options).photos)
    return found


def masks_of(found):
    return {part.name: part.mask.to_array() for part in found.parts}


def supports(lorries):
    return {row["part"]: row["support"] for row in lorries.query("parts", LORRY) if row["fine"]}


def test_taught_parts_are_reported_in_all_their_pieces(lorries, prepared):
    found = detected(lorries, prepared.new)
    assert (masks_of(found).keys(), found.missing) == (PAINT.keys(), ())
    assert {match.name for match in found.matches} == {"whole", *PAINT}
    for name, mask in parts_in(9).items():
        assert iou(masks_of(found)[name], mask) > 0.85, name
    coarse = masks_of(detected(lorries, prepared.new, level="coarse"))
    assert coarse.keys() == {"box", "cab", "wheels"}
    assert iou(coarse["cab"], parts_in(9)["cab"] | parts_in(9)["window"]) > 0.85


def test_taught_parts_have_containment_and_neighbours(lorries):
    assert [row["part"] for row in lorries.query("subparts", LORRY | {"part": "cab"})] == ["window"]
    assert {row["neighbour"] for row in lorries.query("neighbours", LORRY | {"part": "box"})} == {"cab", "wheels"}
    assert lorries.check() == []


def test_a_part_that_is_gone_is_missing_everywhere(lorries, prepared, tmp_path):
    pixels, masks = np.array(toy(9)[0]), parts_in(9)
    pixels[masks["window"]] = np.median(pixels[masks["cab"]], axis=0)
    Image.fromarray(pixels).save(tmp_path / "blind.png")
    found = detected(lorries, tmp_path / "blind.png", save=True)
    detected(lorries, prepared.new, save=True)
    assert found.missing == ("window",)
    assert "window" not in {*masks_of(found), *(match.name for match in found.matches)}
    for part in PAINT:
        lacking = [row["photo"] for row in lorries.query("missing-part", LORRY | {"part": part})]
        assert lacking == ["blind.png"] * (part == "window")


def test_unlabelled_photos_add_support_and_rollback_takes_it_away(lorries, prepared, tmp_path):
    before = detected(lorries, prepared.new)
    lorries.learn(write_toys(tmp_path / "more", [2, 3]), name="lorry")
    assert supports(lorries) == dict.fromkeys(PAINT, 4)
    grown = detected(lorries, prepared.new)
    for revision, expected in [(1, before), (2, grown)]:
        lorries.rollback("lorry", revision)
        assert detected(lorries, prepared.new) == expected
    assert lorries.check() == []


def test_taught_parts_travel(lorries, prepared, tmp_path):
    lorries.export(tmp_path / "lorry.zip")
    with PartGraph(tmp_path / "other", backbone="none", jobs=1) as other:
        other.import_(tmp_path / "lorry.zip")
        other.rollback("lorry", 1)
        assert detected(other, prepared.new) == detected(lorries, prepared.new)


@pytest.mark.full
def test_labels_still_teach_a_part_that_was_renamed(lorries, tmp_path):
    lorries.rename("lorry", "tyres", part="wheels")
    lorries.learn(write_toys(tmp_path / "more", [2]), labels=write_labels(tmp_path / "more.json", [2]))
    assert supports(lorries) == {"box": 3, "cab": 3, "window": 3, "tyres": 3}


def test_one_name_joins_two_parts_until_it_is_rolled_back(lorries, prepared):
    before = masks_of(detected(lorries, prepared.new))
    lorries.rename("lorry", "box", part="wheels")
    lorries.rename("lorry", "rear", part="box")
    after = masks_of(detected(lorries, prepared.new))
    assert supports(lorries) == {"rear": 2, "cab": 2, "window": 2}
    assert iou(after["rear"], before["box"] | before["wheels"]) > 0.95
    assert lorries.check() == []
    lorries.rollback("lorry", 1)
    assert supports(lorries) == dict.fromkeys(PAINT, 2)


@pytest.mark.full
def test_what_is_in_no_taught_part_is_left_out(prepared, tmp_path):
    with PartGraph(tmp_path / "store", backbone="none", jobs=1) as lorries:
        lorries.learn(prepared.folder / "toys", labels=write_labels(tmp_path / "wheels.json", range(2), ["wheels"]))
        found = detected(lorries, prepared.new)
    assert (list(masks_of(found)), found.missing) == (["wheels"], ())
    assert iou(masks_of(found)["wheels"], parts_in(9)["wheels"]) > 0.85
    assert iou(found.mask.to_array(), toy(9)[1]) > 0.9


@pytest.mark.full
def test_a_part_that_its_parts_fill_is_coarse_only(lorries, prepared, tmp_path):
    lorries.learn(prepared.folder / "toys", labels=write_labels(tmp_path / "body.json", range(2), [*PAINT, "body"]))
    assert masks_of(detected(lorries, prepared.new)).keys() == PAINT.keys()
    assert masks_of(detected(lorries, prepared.new, level="coarse")).keys() == {"body", "wheels"}
    assert lorries.check() == []


def test_a_speck_or_a_region_out_of_place_is_no_part():
    leaves, inside = leaves_of("0 1 2 3"), np.ones(4, bool)
    outlook = Outlook(np.array([0.25, 0.5, 0.25]), np.array([[-1.5, 0], [0, 0], [1.5, 0]]), np.zeros((3, 3)))

    def matched(votes):
        return match_parts(outlook, leaves, inside, np.array(votes), np.array([-1.5, -0.5, 0.5, 1.5])).tolist()

    head, trunk, foot = np.eye(3)
    assert matched([head, trunk, trunk, foot]) == [0, 1, 2]
    assert matched([foot, trunk, trunk, trunk]) == [1]
    assert matched([head, trunk, trunk, [0, 0.5, 0.51]]) == [0, 1]


def test_like_cores_are_one_part_and_a_name_removes_no_other():
    means = np.array([[0.8, 0, 0], [0.7, 0.3, 0], [0.68, 0.34, 0], [0, 0, 0.8]])

    def leaders(named=(), heights=(0, 0, 0, 0)):
        return grouped(means, np.ones(4), np.array(heights), np.arange(4), np.isin(np.arange(4), named)).tolist()

    assert leaders() == leaders([0]) == [0, 0, 0, 3]
    assert leaders([2]) == [0, 2, 2, 3]
    assert leaders(heights=(-2, 2, 2, 0)) == [0, 1, 1, 3]


def test_the_commonest_part_gives_up_its_examples(monkeypatch):
    monkeypatch.setattr(taught, "MOST_EXAMPLES", 6)
    rows = np.arange(24, dtype=np.float16).reshape(12, 2)
    one, other = (Examples(np.array([1] * 5 + [2]), half, half, np.array([1, 2])) for half in np.split(rows, 2))
    kept = taught.pooled([one, other], {})
    assert kept.parts.tolist() == [1, 1, 1, 1, 2, 2]
    assert kept.looks.tolist() == taught.pooled([other, one], {}).looks.tolist()


@pytest.mark.full("neo4j")
def test_learned_parts_are_named_and_joined_without_loss(learned, coins):
    def parts(photo):
        return masks_of(learned.detect(photo).photos[0].detections[0])

    photo = next(photo for photo in reversed(coins.runs[0]) if len(before := parts(photo)) > 1)  # Some coins have one.
    hidden = next(row["part"] for row in learned.query("parts", {"category": "coin"})[1:] if not row["fine"])
    one, other, *_ = sorted(before, key=lambda name: -before[name].sum())
    learned.rename("coin", "face", part=one)
    learned.rename("coin", "face", part=other)
    after = parts(photo)
    assert after.keys() == before.keys() - {one, other} | {"face"}
    assert iou(after["face"], before[one] | before[other]) > 0.85
    fine = {row["part"] for row in learned.query("parts", {"category": "coin"}) if row["fine"]}
    learned.rename("coin", "rim", part=hidden)
    assert fine <= {row["part"] for row in learned.query("parts", {"category": "coin"}) if row["fine"]}
    assert learned.check() == []


def test_a_correction_keeps_the_parts_of_its_photo(lorries, prepared):
    lorries.forget_photos(["toy-1.png"])
    corner = np.zeros((180, 240), bool)
    corner[:10, :30] = True
    lorries.judge("lorry", "toy-0.png", False, outline=Mask.from_array(corner))
    assert masks_of(detected(lorries, prepared.new)).keys() == PAINT.keys()


@pytest.mark.full
def test_a_merge_brings_its_taught_parts(lorries, prepared, tmp_path):
    labels = write_labels(tmp_path / "van.json", [2], names=[], category="van")
    lorries.learn(write_toys(tmp_path / "more", [2]), labels=labels)
    lorries.merge("van", "lorry")
    assert masks_of(detected(lorries, prepared.new)).keys() == PAINT.keys()
    assert lorries.check() == []
