import base64
import json
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from pycocotools import mask as coco

from partgraph import LabelError
from partgraph.formats.labels import Labels

SIZE = (40, 20)
CORNERS = [[4, 2], [11, 2], [11, 9], [4, 9]]  # the pixels at the corners of SQUARE
SQUARE = np.zeros(SIZE[::-1], bool)
SQUARE[2:10, 4:12] = True
OTHER = np.roll(SQUARE, 20, axis=1)


def write(name, content, windows=False):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        content = Image.fromarray(content)
    if isinstance(content, Image.Image):
        content.save(path)
    else:
        text = content if isinstance(content, str) else json.dumps(content, ensure_ascii=False, indent=1)
        path.write_bytes((f"\ufeff\n{text}\n\n".replace("\n", "\r\n") if windows else text).encode())
    return path


def coco_file(*annotations, names=("a.jpg",), **options):
    images = [{"id": number, "file_name": name, "width": 40, "height": 20} for number, name in enumerate(names)]
    records = [{"image_id": 0, "category_id": 0} | annotation for annotation in annotations]
    dataset = {"images": images, "annotations": records, "categories": [{"id": 0, "name": "café"}]}
    return write("labels.json", dataset, **options)


def labelme_file(*shapes, **options):
    content = {"shapes": [{"label": "café"} | shape for shape in shapes], "imageWidth": 40, "imageHeight": 20}
    return write("labelme/a.json", content | {"imagePath": "..\\a.jpg"}, **options).parent


def yolo_file(text, **options):
    write("yolo/data.yaml", "names:\n  0: café\n  1: no", **options)
    return write("yolo/labels/train/a.txt", text, **options).parents[2]


def of(path, photo="a.jpg"):
    return Labels(Path(path)).of(Path(photo), SIZE)


def masks(path):
    return [found.mask.to_array().tolist() for found in of(path)]


@pytest.mark.parametrize("windows", [False, True])
def test_outlines_read_alike_in_every_format(windows):
    png = BytesIO()
    Image.new("L", (8, 8), 1).save(png, "PNG")
    rle = coco.encode(np.asfortranarray(SQUARE, np.uint8))
    for make, content in [
        (coco_file, {"segmentation": [[4, 2, 12, 2, 12, 10, 4, 10]]}),
        (coco_file, {"segmentation": {"size": [20, 40], "counts": [82, *[8, 12] * 7, 8, 570]}}),
        (coco_file, {"segmentation": {"size": [20, 40], "counts": rle["counts"].decode()}}),
        (labelme_file, {"points": CORNERS, "shape_type": "polygon"}),
        (
            labelme_file,
            {"points": CORNERS[::2], "shape_type": "mask", "mask": base64.b64encode(png.getvalue()).decode()},
        ),
        (yolo_file, "0 " + " ".join(f"{x / 40} {y / 20}" for x, y in CORNERS)),
    ]:
        (found,) = of(path := make(content, windows=windows))
        assert (found.category, found.box, Labels(path).categories) == ("café", (4, 2, 8, 8), ["café"])
        assert (found.mask.to_array() == SQUARE).all()
        assert of(path, "b.jpg") is None


def test_boxes_read_alike_in_every_format():
    for path in [
        coco_file({"bbox": [4, 2, 8, 8], "segmentation": []}),
        labelme_file(
            {"points": [[12, 10], [4, 2]], "shape_type": "rectangle"}, {"points": [[1, 1]], "shape_type": "point"}
        ),
        yolo_file("0 0.2 0.3 0.2 0.4"),
        "yolo/data.yaml",
        "yolo/labels/train",
    ]:
        (found,) = of(path)
        assert (found.category, found.mask, found.box) == ("café", None, (4, 2, 8, 8))
    assert [(found.category, found.score) for found in of(yolo_file("1 0.2 0.3 0.2 0.4 0.75"))] == [("no", 0.75)]
    assert of(coco_file({"bbox": [4, 2, 8, 8], "iscrowd": 1}))[0].crowd


def test_a_photo_listed_without_objects_is_empty():
    for path in coco_file(), labelme_file(), yolo_file(""), write("masks/a.png", np.zeros_like(SQUARE)).parent:
        assert of(path) == ()


def palette(values, colours):
    image = Image.fromarray(values.astype(np.uint8))
    image.putpalette(np.resize(colours, (256, 3)).astype(np.uint8).tobytes())
    return image


def test_every_kind_of_mask_png_gives_two_objects():
    both, ids = SQUARE | OTHER, SQUARE + 2 * OTHER
    void = np.where(np.roll(SQUARE, 1, axis=1) & ~SQUARE, 255, ids)
    for image in [
        both,
        both.astype(np.uint8),
        both * np.uint8(255),
        np.dstack([both * np.uint8(255)] * 3),
        np.dstack([np.zeros((20, 40, 3), np.uint8), both * np.uint8(255)]),
        (ids * 300).astype(np.uint16),
        np.array([[0, 0, 0], [0, 0, 200], [200, 0, 0]], np.uint8)[ids],
        palette(void, [[0, 0, 0], [128, 0, 0], [0, 128, 0], [224, 224, 192]]),
        palette(~both, [[255, 255, 255], [0, 0, 0]]),
    ]:
        assert masks(write("any/a_mask.png", image).parent) == [SQUARE.tolist(), OTHER.tolist()]


def test_a_soft_edge_and_a_speck_are_no_objects():
    mask = np.zeros((200, 400), np.uint8)
    mask[20:150, 40:200] = mask[170:178, 300:308] = 255
    write("masks/a.png", Image.fromarray(mask).filter(ImageFilter.GaussianBlur(1.5)))
    (found,) = Labels(Path("masks")).of(Path("a.jpg"), (400, 200))
    assert (found.mask.to_array() != (mask > 0)).sum() < 30


def test_a_list_of_names_makes_values_classes():
    write("masks/classes.txt", "background\ncat\ndog", windows=True)
    write("masks/a.png", (SQUARE * 2 + OTHER * 2 + np.roll(SQUARE, 10, axis=0)).astype(np.uint8))
    assert [found.category for found in of("masks")] == ["cat", "dog", "dog"]


def test_photos_of_one_name_get_their_own_labels(caplog):
    photos = [Path("new/a.jpg"), Path("new/x/a.jpg"), Path("new/y/a.jpg")]
    labels = Labels(coco_file({"bbox": [4, 2, 8, 8]}, names=["C:\\old\\x\\a.jpg", "a.jpg", "gone.jpg"]))
    assert labels.require_photos(photos) == ["labels.json labels gone.jpg, which is not among the photos."]
    assert "gone.jpg" in caplog.text
    assert [found and len(found) for found in (labels.of(photo, SIZE) for photo in photos)] == [(), 1, None]
    with pytest.raises(LabelError, match="fit both"):
        Labels(coco_file()).require_photos(photos[1:])
    with pytest.raises(LabelError, match=r"none of these photos.*a\.jpg"):
        Labels(coco_file()).require_photos([Path("a.png")])

    write("set/train/labels/a.txt", "0 .5 .5 .1 .1")
    write("set/valid/labels/a.txt", "1 .5 .5 .1 .1")
    labels, photos = Labels(Path("set")), [Path("set/valid/images/a.JPG"), Path("set/train/images/a.png")]
    assert labels.require_photos(photos) == []
    assert [labels.of(photo, SIZE)[0].category for photo in photos] == ["class-1", "class-0"]


def test_masks_are_not_taken_for_photos():
    with pytest.raises(LabelError, match="among the photos"):
        Labels(write("set/masks/a.png", SQUARE).parent).require_photos([Path("set/a.jpg"), Path("set/masks/a.png")])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.png", SQUARE.T, "20 by 40 pixels, and the upright photo has 40 by 20"),
        ("a.png", np.random.default_rng(0).integers(0, 255, (20, 40, 3), np.uint8), "a photo, not a mask"),
        ("a.txt", "0 0.5 0.5 0.1 0.1\n\n0 0,5 0,5 0,1 0,1", "line 3 is not numbers"),
        ("a.txt", "0 20 10 8 8", "line 1 is not in shares"),
        ("a.txt", "0 0.5 0.5", "line 1 is not a class number with a box"),
        ("a.json", "{", "cannot be read as labels"),
        ("a.json", [], "not a COCO data set"),
        ("a.json", {"images": [], "annotations": [{"image_id": 3}]}, "image 3, which it does not list"),
        ("a.json", {"shapes": [{"label": "x", "points": CORNERS, "shape_type": "cuboid"}]}, "not an outline"),
        ("a.json", {"shapes": [{"label": None, "points": CORNERS}]}, "without a name"),
        ("a.csv", "x", "holds no labels"),
    ],
)
def test_bad_labels_are_named(name, content, message):
    with pytest.raises(LabelError, match=f"{name}.*{message}"):
        of(write(name, content))
