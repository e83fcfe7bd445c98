"""Text labels as annotation tools, trackers and detectors write them."""

import logging
from pathlib import Path

import numpy as np
import pytest
from test_labels import CORNERS, OTHER, SIZE, SQUARE, coco_file, labelme_file, masks, of, write, yolo_file

from partgraph import LabelError, PartGraph
from partgraph.commands.labelling import summary
from partgraph.data.annotations import Annotation
from partgraph.data.mask import Mask
from partgraph.formats.labels import Labels

BOX, OUTLINE = "0 0.2 0.3 0.2 0.4", "0 0.1 0.1 0.275 0.1 0.275 0.45 0.1 0.45"
POINTS = ["0.12 0.15", "0.28 0.45", "0.27 0.14", "0.13 0.46", "0.2 0.2"]
POLYGON = [4, 2, 12, 2, 12, 10, 4, 10]


@pytest.mark.parametrize(
    ("extra", "score"),
    [
        ("0.9", 0.9),
        ("17", 1),
        ("0.9 1", 0.9),
        ("0.9 17", 0.9),
        ("0.9 17.0", 0.9),
        ("17 0.9", 0.9),
        ("0.2 0.3 2", 1),
        (" 2 ".join(POINTS) + " 2 0 0 0", 1),
        (" 2.000000 ".join(POINTS) + " 1.000000", 1),
        (" ".join(POINTS), 1),
        (" 0.8 ".join(POINTS) + " 0.8 0.9", 0.9),
        (" 0.8 ".join(POINTS) + " 0.8 0.9 4", 0.9),
    ],
)
def test_extra_columns_leave_a_box_a_box(extra, score):
    (found,) = of(yolo_file(f"{BOX} {extra}"))
    assert (found.box, found.mask, found.score) == ((4, 2, 8, 8), None, score)


@pytest.mark.parametrize(("extra", "score"), [("", 1), ("0.9", 0.9), ("5", 1), ("0.9 1", 0.9), ("0.9 5", 0.9)])
def test_extra_columns_are_no_corners(extra, score):
    assert masks(path := yolo_file(f"{OUTLINE} {extra}")) == [SQUARE.tolist()]
    assert of(path)[0].score == score


def test_a_corner_on_the_edge_is_no_track_id():
    found = of(yolo_file(f"{OUTLINE}\n0 0.5 0.5 0.7 0.5 0.6 1"))
    assert [item.box[:2] for item in found] == [(4, 2), (20, 10)]


def test_lines_that_read_two_ways_need_the_yaml():
    yolo_file("0 0.5 0.5 0.6 0.6 0.4 0.7")
    with pytest.raises(LabelError, match=r"a polygon or a box with keypoints.*task: segment.*kpt_shape"):
        of("yolo")
    write("yolo/data.yaml", "names: [a]\nkpt_shape: [1, 2]")
    assert of("yolo")[0].box == (8, 4, 24, 12)
    write("yolo/data.yaml", "names: [a]\ntask: segment")
    assert of("yolo")[0].mask.box[:2] == (16, 10)


def test_yolo_names_are_found():
    write("one/labels/a.txt", BOX)
    write("one/args.yaml", "epochs: 3")
    write("one/farm.yml", "names: [horse]")
    write("two/train/a.txt", BOX)
    write("two/train/_darknet.labels", "horse")
    assert [of(path)[0].category for path in ("one", "one/labels", "two")] == ["horse"] * 3
    write("one/zoo.yaml", "names: [zebra]")
    with pytest.raises(LabelError, match="different names; give one"):
        of("one")
    assert of("one/zoo.yaml")[0].category == "zebra"


def voc_file(*boxes, size=SIZE):
    corners = "<bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox>"
    part = f"<part><name>head</name>{corners.format(1, 1, 2, 2)}</part>"
    objects = "".join(f"<object>{part}<name>café</name>{corners.format(*box)}</object>" for box in boxes)
    stated = "<size><width>{}</width><height>{}</height><depth>3</depth></size>".format(*size)
    return write(
        "voc/a.xml", f'<annotation verified="yes"><filename>a.jpg</filename>{stated}{objects}</annotation>'
    ).parent


def test_pascal_voc():
    write("voc/classes.txt", "café")
    for size in SIZE, (0, 0):
        assert of(voc_file((4, 2, "12.0", 10), size=size)) == (Annotation("café", (4, 2, 8, 8), None),)
    assert of(voc_file()) == ()
    with pytest.raises(LabelError, match=r"a\.xml.*xmax is '1,5'"):
        of(voc_file((0, 0, "1,5", 3)))


def test_labels_from_before_the_rotation_are_caught():
    labels = Labels(yolo_file(f"0 {201.5 / 641:.6f} {140 / 479:.6f} {203 / 641:.6f} {94 / 479:.6f}"))
    assert labels.of(Path("a.jpg"), (641, 479))[0].box == pytest.approx((100, 93, 203, 94), abs=0.01)
    with pytest.raises(LabelError, match="EXIF"):
        labels.of(Path("a.jpg"), (479, 641))
    for size in (20, 40), (0, 0):
        with pytest.raises(LabelError, match="EXIF"):
            of(voc_file((4, 22, 12, 38), size=size))


def test_a_coco_polygon_needs_no_list_around_it():
    for polygon in POLYGON, np.reshape(POLYGON, (-1, 2)).tolist():
        assert masks(coco_file({"segmentation": polygon})) == [SQUARE.tolist()]


def test_a_stray_click_is_named_and_skipped(caplog):
    for path in [
        coco_file({"segmentation": [POLYGON]}, {"segmentation": [[20, 15, 25, 18]], "bbox": [20, 15, 5, 3]}),
        labelme_file(
            {"points": CORNERS}, {"points": [[20, 15]] * 3}, {"points": [[20, 15]], "shape_type": "rectangle"}
        ),
    ]:
        caplog.clear()
        with caplog.at_level(logging.WARNING, "partgraph"):
            assert masks(path) == [SQUARE.tolist()]
        assert caplog.text.count("café at 20, 15") == 1


def test_label_studio_hashes_are_passed_over():
    names = ["images/5c1e90ab-my_horse_1.jpg", "\\data\\upload\\1\\0a1b2c3d__b.jpg", "20240131-c.jpg", "deadbeef-d.jpg"]
    labels = Labels(coco_file(names=names))
    photos = [Path(name) for name in ("my horse (1).jpg", "b.jpg", "c.jpg", "d.jpg", "deadbeef-d.jpg")]
    labels.require_photos(photos)
    assert [labels.lists(photo) for photo in photos] == [True, True, False, False, True]
    assert len(of(write("labels/5c1e90ab-a.txt", BOX).parent)) == 1


def test_a_bare_results_list_is_evaluated():
    truth = coco_file({"segmentation": [POLYGON]}, {"segmentation": [POLYGON], "image_id": 1}, names=["7.jpg", "b.jpg"])
    hit = {"image_id": 0, "category_id": 0, "segmentation": Mask.from_array(SQUARE).rle, "score": 0.9}
    figures = PartGraph().evaluate(truth, write("found.json", [hit])).figures
    assert (figures["recall"], figures["precision"], figures["recognition_error"]) == (0.5, 1, 0)
    write("masks/007.png", SQUARE)
    assert PartGraph().evaluate("masks", write("found.json", [hit | {"image_id": 7}])).figures["recall"] == 1
    for wrong in "image_id", "category_id":
        with pytest.raises(LabelError, match=f"{wrong} 9 is not"):
            PartGraph().evaluate(truth, write("found.json", [hit | {wrong: 9}]))


def test_named_parts_come_in_pieces():
    far, both = np.add(CORNERS, [20, 0]).tolist(), SQUARE | OTHER
    shoes = [{"label": "café/shoes", "points": points, "group_id": 0} for points in (CORNERS, far)]
    pieces = [{"name": "shoes", "segmentation": Mask.from_array(piece).rle} for piece in (SQUARE, OTHER)]
    for path in [
        coco_file({"segmentation": Mask.from_array(both).rle, "parts": pieces}),
        labelme_file(*shoes, {"points": CORNERS, "group_id": 0}),
    ]:
        (found,) = of(path)
        assert (found.mask, found.parts) == (Mask.from_array(both), (("shoes", Mask.from_array(both)),))
        assert Labels(path).categories == ["café"]
    (found,) = of(labelme_file(shoes[0], shoes[1] | {"label": "café/hat"}))
    assert (found.category, found.mask.area, list(dict(found.parts))) == ("café", 128, ["shoes", "hat"])
    detected = labelme_file(shoes[0] | {"score": 0.5}, {"points": far, "group_id": 1, "score": 0.5})
    assert [item.category for item in of(detected)] == ["café/shoes", "café"]
    with pytest.raises(LabelError, match="no group id"):
        of(labelme_file(shoes[0] | {"group_id": None}, {"points": far}))


def test_the_summary_counts_what_was_read():
    dog, cat = (Annotation(name, (0, 0, 1, 1), None) for name in ("dog", "cat"))
    assert summary([[cat, dog], [], [dog]]) == "the labels of 3 photos: 3 objects in 2 categories (dog 2, cat 1)."
