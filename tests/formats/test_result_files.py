import csv
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import ExifTags, Image
from pycocotools.coco import COCO
from scipy import ndimage
from skimage.measure import regionprops
from support.scenes import iou, toy, write_toys
from support.stores import command
from support.toys import toy_store  # noqa: F401

from partgraph import Detection, Mask, PartGraph, PartgraphError, PartMask, PhotoDetections
from partgraph.formats.label_files import filled, joined, outlines
from partgraph.formats.labels import Labels
from partgraph.formats.photos import find_photos
from partgraph.formats.result_files import ResultFiles

FORMATS = ["yolo", "labelme", "png", "csv", "label-studio"]
NAMES = ["../x", "=1+1", "no", "café: 7"]
SIZE = (640, 480)


def awkward_masks():
    """A ring, a pixel within its hole, an object in three pieces, a thin line, and a disc in the corner."""
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    radius, pieces = np.hypot(x - 60, y - 60), np.zeros(SIZE[::-1], bool)
    pieces[150:190, 10:50] = pieces[150:190, 60:100] = pieces[200:203, 20:23] = True
    pieces[160:170, 20:30] = False
    return [(radius < 40) & (radius > 25), radius == 0, pieces, (y == 5) & (x > 200), np.hypot(x - 600, y - 440) < 300]


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """Every format of a photo with those masks, and of an empty one."""
    folder, masks = tmp_path_factory.mktemp("written"), awkward_masks()
    (folder / "in").mkdir()
    for name in "=é 'a'.png", "empty.png":
        Image.new("RGB", SIZE, (10, 20, 30)).save(folder / "in" / name)
    found = tuple(
        Detection(NAMES[n % 4], 0.9, mask, (PartMask(0, "-1", mask),), (), ())
        for n, mask in enumerate(map(Mask.from_array, masks))
    )
    files = find_photos([folder / "in"])
    with ResultFiles(folder / "out", FORMATS, NAMES, files) as out:
        for file, detections in zip(files, [found, ()], strict=True):
            photo = PhotoDetections("", file.name, SIZE, detections, file)
            out.add(photo, out.encoder.encode(file, photo, file.read().pixels, photo.draw()))
    assert {path.name for path in folder.iterdir()} == {"in", "out"}
    return folder / "out"


def assert_survived(objects):
    assert [name for name, _ in objects] == [*NAMES, NAMES[0]]
    assert min(iou(mask, true) for (_, mask), true in zip(objects, awkward_masks(), strict=True)) >= 0.98


def test_pycocotools_reads_the_coco_file(written):
    data = COCO(written / "detections.json")
    assert [image["file_name"] for image in data.imgs.values()] == ["=é 'a'.png", "empty.png"]
    assert_survived([(data.cats[a["category_id"]]["name"], data.annToMask(a) > 0) for a in data.anns.values()])


def test_supervision_reads_yolo_and_labelme(written):
    reader = pytest.importorskip("supervision").DetectionDataset
    yolo = reader.from_yolo(*(str(written / name) for name in ("images", "labels", "data.yaml")))
    for data in yolo, reader.from_labelme(str(written / "labelme"), str(written / "labelme")):
        found, empty = (data.annotations[path] for path in sorted(data.image_paths))
        assert_survived([(data.classes[kind], mask) for kind, mask in zip(found.class_id, found.mask, strict=True)])
        assert len(empty) == 0
    assert yaml.safe_load((written / "data.yaml").read_bytes())["names"] == NAMES


def test_ultralytics_is_told_that_the_masks_are_no_classes(written):
    """It takes masks/ where `masks_dir` is None, and the polygons where it is otherwise false."""
    assert yaml.safe_load((written / "data.yaml").read_bytes())["masks_dir"] == ""


def test_label_studio_gets_polygons_and_boxes(written):
    folder = written / "label-studio"
    data = COCO(folder / "coco.json")
    assert sorted(image["file_name"] for image in data.imgs.values()) == listed(folder / "images")
    assert all(isinstance(a["segmentation"], list) and not a["iscrowd"] for a in data.anns.values())
    assert_survived([(data.cats[a["category_id"]]["name"], data.annToMask(a) > 0) for a in data.anns.values()])
    assert (folder / "classes.txt").read_text("utf-8").splitlines() == NAMES
    lines = np.loadtxt(folder / "labels" / "=é 'a'.txt")
    assert lines[:, 0].tolist() == [0, 1, 2, 3, 0]
    assert lines[3, 1:] * (*SIZE, *SIZE) == pytest.approx([420.5, 5.5, 439, 1], abs=0.01)


def test_the_manual_leads_to_pycocotools_results(written):
    manual = (Path(__file__).parents[2] / "docs/formats.md").read_text("utf-8")
    truth = json.loads((written / "detections.json").read_bytes())
    for record in *truth["images"], *truth["categories"]:
        record["id"] = 90 - record["id"]
    for record in truth["annotations"]:
        record |= {"image_id": 90 - record["image_id"], "category_id": 90 - record["category_id"]}
    Path("truth.json").write_text(json.dumps(truth))
    shutil.copytree(written, "results")
    exec(manual.partition("```python\n")[2].partition("```")[0], names := {})
    assert names["scores"].stats[0] == pytest.approx(1)


def test_instance_pngs_number_the_objects(written):
    values = np.asarray(Image.open(written / "masks" / "=é 'a'.png"))
    assert (values == sum(number * mask for number, mask in enumerate(awkward_masks(), 1))).all()
    assert not np.asarray(Image.open(written / "masks" / "empty.png")).any()


@pytest.mark.parametrize(
    "entry", ["detections.json", "data.yaml", "labels", "labelme", "masks", "label-studio/coco.json"]
)
def test_results_are_labels(written, entry):
    labels, photos = Labels(written / entry), sorted((written.parent / "in").iterdir())
    assert labels.require_photos(photos) == []
    assert_survived([(found.category, found.mask.to_array()) for found in labels.of(photos[0], SIZE)])
    assert labels.of(photos[1], SIZE) == ()


def test_any_small_mask_survives_as_one_polygon():
    rng = np.random.default_rng(0)
    for blur in [0, 1, 2] * 15:
        mask = Mask.from_array(ndimage.gaussian_filter(rng.normal(size=(14, 17)), blur, mode="wrap") > 0)
        assert mask.area == 0 or filled([joined(outlines(mask))], mask.size) == mask


def test_measurements(written):
    with (written / "measurements.csv").open(encoding="utf-8-sig", newline="") as file:
        *rows, empty = csv.DictReader(file)
    assert (empty["photo"], set(empty.values())) == ("empty.png", {"empty.png", ""})
    assert [(row["photo"], row["category"], row["part"]) for row in rows[2:4]] == [
        ("'=é 'a'.png", "'=1+1", ""),
        ("'=é 'a'.png", "'=1+1", "'-1"),
    ]
    assert [(row["pieces"], row["holes"]) for row in rows[::2]] == [tuple(p) for p in ("11", "10", "31", "10", "10")]
    for row, mask in zip(rows[::2], awkward_masks(), strict=True):
        (true,) = regionprops(mask.astype(int))
        expected = {"area": true.area, "centre_x": true.centroid[1] + 0.5, "centre_y": true.centroid[0] + 0.5}
        expected |= {"major_axis": true.axis_major_length, "minor_axis": true.axis_minor_length}
        expected |= {"perimeter": true.perimeter_crofton, "solidity": true.solidity, "red": 10, "blue": 30}
        assert {name: float(row[name]) for name in expected} == pytest.approx(expected, abs=0.02)
    assert (float(rows[6]["angle"]), float(rows[8]["angle"])) == (0, 45)  # The disc's quarter is widest that way.


@pytest.fixture
def graph(toy_store):  # noqa: F811
    with PartGraph(toy_store, jobs=1) as graph:
        yield graph


def listed(folder):
    return sorted(path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_a_data_set_keeps_paths_apart_and_photos_upright(graph):
    image, turned = toy(7)[0], Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    for name in "in/a/x.png", "in/b/x.png":
        Path(name).parent.mkdir(parents=True)
        image.save(name)
    image.rotate(90, expand=True).save("in/b/x.jpg", exif=turned, quality=95)
    result = graph.detect("in", out="in/out", formats=FORMATS)
    assert listed("in/out/labels") == ["a/x.png.txt", "b/x.jpg.txt", "b/x.png.txt"]
    assert Path("in/out/images/a/x.png.png").read_bytes() == Path("in/a/x.png").read_bytes()
    assert np.abs(np.asarray(Image.open("in/out/images/b/x.jpg.jpg"), int) - image).mean() < 3
    assert [file.name for file in find_photos([Path("in")])] == [photo.name for photo in result.photos]
    for photos in "in", "in/out/images":
        assert Labels(Path("in/out/labels")).require_photos([file.path for file in find_photos([Path(photos)])]) == []

    assert pickle.loads(pickle.dumps(result)) == result
    photo = result.photos[0]
    for value in result, photo, photo.detections[0], photo.detections[0].mask:
        assert np.asarray(Image.open(BytesIO(value._repr_png_()))).std() > 0


def test_a_run_replaces_its_own_files_and_no_others(graph):
    first, second = write_toys(Path("first"), [5]), write_toys(Path("second"), [6])
    graph.detect(first, out="out", formats=FORMATS)
    graph.detect(second, out="out", formats=FORMATS)
    assert (listed("out/labels"), listed("out/labelme")) == (["toy-6.txt"], ["toy-6.json", "toy-6.png"])

    Path("out/labels/toy-6.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    shutil.copytree(first, "own/masks")
    before = {name: Path(name).read_bytes() for name in listed(".")}
    for photos, out, kind, message in [
        (first, "out", "yolo", "toy-6.txt was changed"),
        (first, "own", "png", "toy-5.png was changed, or is not partgraph's"),
        ("out/labelme", "out", "labelme", "would be written over"),
        ("out/overlays", "out", "coco", "would be written over"),
    ]:
        with pytest.raises(PartgraphError, match=message):
            graph.detect(photos, out=out, formats=kind)
    assert {name: Path(name).read_bytes() for name in listed(".")} == before


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse these names")
def test_odd_file_names_find_their_labels(graph):
    names = ["b.png", "a\\b.png", "a/b.png", os.fsdecode(b"caf\xe9.png"), os.fsdecode(b"th\xe9/\xff.png")]
    Path("in/a").mkdir(parents=True)
    Path("in", names[-1]).parent.mkdir()
    for number, name in enumerate(names):
        toy(7 + number)[0].save(Path("in", name))
    found = graph.detect("in", out="out", formats=FORMATS).photos
    for entry in "detections.json", "data.yaml", "labelme", "masks", "label-studio/coco.json":
        labels = Labels(Path("out", entry))
        assert labels.require_photos([photo.file.path for photo in found]) == []
        for photo in found:
            assert iou(labels.silhouette(photo.file.path, photo.size), photo.detections[0].mask.to_array()) > 0.98
        assert graph.evaluate(Path("out", entry), "out").figures["ap"] > 0.99, entry
    with PartGraph("own", backbone="none", jobs=1) as own:
        learned = own.learn("in", labels="out/detections.json")
    assert (learned.skipped, learned.categories[0].showing) == ((), 5)

    images = [{"id": n, "file_name": name} for n, name in enumerate(["b.png", "a\\b.png"])]
    Path("other.json").write_text(json.dumps({"images": images, "annotations": []}))
    paired = Labels(Path("other.json")).pairing.pair([Path("in", name) for name in names[:2]])
    assert [paired[Path("in", name)].id for name in names[:2]] == ["0", "1"]


def test_each_page_has_its_results(graph):
    Path("in").mkdir()
    toy(7)[0].save("in/scan.tif", append_images=[toy(8)[0]])
    first = graph.detect("in", out="out", formats=FORMATS)
    assert listed("out/labels") == listed("out/label-studio/labels") == ["scan#2.txt", "scan.txt"]
    times = [path.stat().st_mtime_ns for path in sorted(Path("out/overlays").iterdir())]
    assert graph.detect("in", out="out", formats=FORMATS).photos == first.photos
    assert [path.stat().st_mtime_ns for path in sorted(Path("out/overlays").iterdir())] == times
    masks = [Image.fromarray(photo.detections[0].mask.to_array()) for photo in first.photos]
    masks[0].save("scan_mask.tif", append_images=masks[1:])
    for entry in "out/detections.json", "out/data.yaml", "scan_mask.tif":
        labels = Labels(Path(entry))
        assert labels.require_photos([photo.file.path for photo in first.photos]) == []
        for photo, mask in zip(first.photos, masks, strict=True):
            assert iou(labels.silhouette(photo.file.path, photo.size), np.asarray(mask)) > 0.98
    graph.detect("in", out="alone", formats="label-studio")
    assert {item.source.name for item in Labels(Path("alone")).listings} == {"detections.json"}


@pytest.mark.skipif(os.name != "posix", reason="sends Ctrl-C as a terminal of POSIX does")
def test_ctrl_c_keeps_what_is_done(toy_store):  # noqa: F811
    shutil.copytree(toy_store, "partgraph.db")
    words = command(
        "detect", write_toys(Path("in"), range(40)), "--out", "out", "--format", "csv", "--save", "--jobs", 1
    )
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, start_new_session=True) as process:
        done, file = 0, Path("out/detections.json")
        while done < 3 and process.poll() is None:
            time.sleep(0.02)
            done = len(json.loads(file.read_text())["images"]) if file.exists() else 0  # It is whole at any moment.
        os.killpg(process.pid, signal.SIGINT)
        message = process.stderr.read()
    assert process.returncode == 130 and message.startswith("Interrupted") and message.count("\n") == 1
    names = {image["file_name"] for image in json.loads(file.read_text())["images"]}
    assert done <= len(names) < 40
    assert all(name in Path("out/measurements.csv").read_text("utf-8-sig") for name in names)
    with PartGraph() as graph:
        saved = graph.query("MATCH (d:Detection) RETURN count(*) AS n")[0]["n"]
        assert saved >= done - 1 and graph.check() == []
