"""`dataset`, loaded with the trainers' own readers."""

import json
import shutil
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image, ImageEnhance, ImageOps
from pycocotools.coco import COCO
from skimage import data
from support.scenes import iou, toy, write_toys
from support.stores import cli

from partgraph import Annotation, Dataset, Mask, NotFoundError, PartGraph, PartgraphError
from partgraph.formats.labels import Labels
from partgraph.learning.splitting import draw_lots, fingerprint

FORMATS = ["coco", "yolo", "labelme", "png", "csv"]
NAMES = ["toy", "badge", "van"]
HEIGHT, WIDTH = toy(0)[1].shape


def rectangle(x, y, across, down):
    array = np.zeros((HEIGHT, WIDTH), bool)
    array[y : y + down, x : x + across] = True
    return Mask.from_array(array)


BODY, CAB, BADGE = rectangle(20, 30, 100, 60), rectangle(20, 30, 30, 60), rectangle(70, 40, 10, 10)
GIVEN = {  # The badge lies on the van.
    "toy-0.png": [Annotation.of("badge", BADGE), Annotation.of("van", BODY, {"cab": CAB})],
    "toy-1.png": [Annotation("van", (10.5, 12.0, 90.0, 60.0), None), replace(Annotation.of("van", CAB), crowd=True)],
}


@pytest.fixture(scope="module")
def corrected(tmp_path_factory):
    """Six toys: two are labelled anew, one's detection is wrong, one's is right, and two are left to the model."""
    folder = tmp_path_factory.mktemp("corrected")
    with PartGraph(folder / "store", backbone="none") as graph:
        graph.learn(write_toys(folder / "toys", range(6)), name="toy")
        graph.judge("toy", "toy-3.png", True)
        for name, given in GIVEN.items():
            graph.edit(name).complete(*given)
        graph.edit("toy-2.png").reject(*(Annotation.of(name, Mask.from_array(toy(2)[1])) for name in NAMES))
        done = graph.dataset(folder / "toys", out=folder / "out", formats=FORMATS, val=0.5)
    return folder, done


@pytest.fixture
def graph(corrected):
    return PartGraph(shutil.copytree(corrected[0] / "store", "store"))


def by_photo(path):
    found = COCO(path)
    return found, {image["file_name"]: found.imgToAnns[number] for number, image in found.imgs.items()}


def splits(out):
    return {one["file_name"]: one["split"] for one in json.loads(Path(out, "detections.json").read_text())["images"]}


def test_labels_are_unchanged_and_the_model_has_the_rest(corrected, graph):
    folder, done = corrected
    found, own = by_photo(folder / "out" / "detections.json")
    assert {name: [one["source"] for one in listed] for name, listed in own.items()} == {
        "toy-0.png": ["label"] * 2,
        "toy-1.png": ["label"] * 2,
        "toy-2.png": [],
        "toy-3.png": ["label"],
        "toy-4.png": ["model"],
        "toy-5.png": ["model"],
    }
    assert done == Dataset(6, 2, 5, 2, list(splits(folder / "out").values()).count("val"))
    assert iou(found.annToMask(own["toy-4.png"][0]) > 0, toy(4)[1]) > 0.9
    for name, given in GIVEN.items():
        assert list(Labels(folder / "out" / "detections.json").of(Path(name), (WIDTH, HEIGHT))) == given
    assert graph.detect(folder / "toys" / "toy-2.png").instances == 1  # which is still what the model sees


def test_pycocotools_and_supervision_read_each_split(corrected):
    reader, out = pytest.importorskip("supervision").DetectionDataset, corrected[0] / "out"
    settings, (_, every) = yaml.safe_load((out / "data.yaml").read_text()), by_photo(out / "detections.json")
    assert settings["names"] == NAMES
    for split in "train", "val":
        names = sorted(name for name, own in splits(out).items() if own == split)
        assert sorted(by_photo(out / "annotations" / f"{split}.json")[1]) == names != []
        images = str(out / settings[split])
        coco = reader.from_coco(images, str(out / "annotations" / f"{split}.json"), force_masks=True)
        yolo = reader.from_yolo(images, str(out / "labels" / split), str(out / "data.yaml"), force_masks=True)
        for loaded in coco, yolo:
            assert sorted(Path(path).name for path in loaded.image_paths) == names
            for path, pixels, objects in loaded:
                wanted = [one for one in every[Path(path).name] if loaded is coco or not one["iscrowd"]]
                assert pixels.shape == (HEIGHT, WIDTH, 3)
                assert (objects.class_id + 1).tolist() == [one["category_id"] for one in wanted]
                if path.endswith("toy-0.png"):
                    assert min(map(iou, objects.mask, [BADGE.to_array(), BODY.to_array()], strict=True)) > 0.98


def test_overlaps_and_parts_survive_in_labelme_and_the_smaller_object_shows_in_the_png(corrected):
    out = corrected[0] / "out"
    assert list(Labels(out / "labelme").of(Path("toy-0.png"), (WIDTH, HEIGHT))) == GIVEN["toy-0.png"]
    values = np.asarray(Image.open(out / "masks" / "toy-0.png"))
    assert (values == np.where(BADGE.to_array(), 1, 2 * BODY.to_array())).all()


def test_the_split_and_the_class_ids_stay_as_photos_and_categories_come(corrected, graph):
    folder, _ = corrected
    more = write_toys(Path("more"), range(6, 9))
    for n in range(6):
        Image.open(folder / "toys" / f"toy-{n}.png").resize((WIDTH * 2, HEIGHT * 2)).save(more / f"copy-{n}.jpg")
    graph.edit("toy-5.png").add(Annotation.of("axle", rectangle(0, 0, 9, 9)))
    graph.rename("van", "bus")
    graph.forget("badge")
    graph.dataset([folder / "toys", more], out="out", formats="yolo", val=0.5)
    now = splits("out")
    assert now.items() >= splits(folder / "out").items()
    assert [now[f"copy-{n}.jpg"] for n in range(6)] == [now[f"toy-{n}.png"] for n in range(6)]
    assert yaml.safe_load(Path("out/data.yaml").read_text())["names"] == ["toy", "unused-2", "bus", "axle"]
    graph.export("all.zip")
    (moved := PartGraph("moved")).import_("all.zip")
    for store in graph, moved:
        store.detect(more / "toy-6.png", out="found", categories=["axle", "bus"])
        assert list(COCO("found/detections.json").cats.values()) == [
            {"id": 3, "name": "bus"},
            {"id": 4, "name": "axle"},
        ]


def test_only_approved_photos_and_a_later_correction(corrected, graph):
    assert graph.dataset(out="out", approved_only=True, val=0) == Dataset(2, 2, 4, 0, 0)
    assert graph.dataset(out="out", approved_only=True, val=0) == Dataset(2, 2, 4, 0, 0)
    graph.edit("toy-1.png").reopen()
    assert graph.dataset(out="out", approved_only=True, val=0) == Dataset(1, 1, 2, 0, 0)
    assert [path.as_posix() for path in Path("out/images").rglob("*.*")] == ["out/images/train/toy-0.png"]
    with pytest.raises(NotFoundError, match="None of these photos is approved"):
        graph.dataset(corrected[0] / "toys" / "toy-4.png", out="out", approved_only=True)
    with pytest.raises(PartgraphError, match="under 1"):
        graph.dataset(out="out", val=1)


@pytest.mark.full
def test_labels_that_were_learned_on_the_copies_belong_to_the_originals():
    Path("photos").mkdir()
    toy(0)[0].save("photos/a.bmp")
    with PartGraph("store", backbone="none") as graph:
        graph.ingest("photos")
        graph.edit("a.bmp").complete(Annotation.of("van", BODY))
        graph.dataset(out="draft", formats="labelme")
    with PartGraph("other", backbone="none") as graph:
        graph.learn("draft/labelme", labels="draft/labelme")
        assert graph.dataset("photos", out="out", val=0) == Dataset(1, 1, 1, 0, 0)


def test_near_duplicates_share_a_lot_and_other_photos_do_not():
    def variants(image):
        image.save(file := BytesIO(), "JPEG", quality=20)
        cropped = ImageOps.crop(image, image.width // 25)
        return [image, Image.open(file), cropped, ImageOps.mirror(image), ImageEnhance.Brightness(image).enhance(0.6)]

    photos = [variants(Image.fromarray(load()).convert("RGB")) for load in (data.cat, data.coins, data.astronaut)]
    prints = [
        {f"{n}{m}".ljust(8, "7"): fingerprint(np.asarray(own[n])) for m, own in enumerate(photos)} for n in range(5)
    ]
    first = draw_lots(prints[4], {})
    together, later = draw_lots(prints[0] | prints[1] | prints[2], {}), draw_lots(prints[2] | prints[3], first)
    assert len({lot.value for lot in together.values()}) == len({(k[1], lot.value) for k, lot in together.items()}) == 3
    assert {(key[1], lot.value) for key, lot in later.items()} == {(key[1], lot.value) for key, lot in first.items()}


def test_corrections_and_the_data_set_on_the_command_line(corrected, graph):
    def run(*words, status=0):
        done = cli(*words, "--store", "store")
        assert done.returncode == status, done.stderr
        return done.stdout + done.stderr

    (row,) = json.loads(run("labels", "toy-4.png", "--format", "json"))
    x, y = map(int, row["point"].split(","))
    assert (row["source"], toy(4)[1][y, x]) == ("model", True)
    assert "--accept or --reject" in run("complete", "toy-4.png", status=1)
    assert "has 2 labels" in run("split", "toy-4.png", f"{x - 4},{y}", f"{x + 4},{y}")
    assert "has 1 label" in run("join", "toy-4.png", f"{x - 4},{y}", f"{x + 4},{y}")
    assert "truck is at revision 1" in run("move", "toy-4.png", row["point"], "truck")
    assert "is complete" in run("complete", "toy-4.png", "--reject")
    assert "Wrote 5 labels and 0 detections" in run("dataset", "--out", "out", "--approved-only")
    assert "`partgraph dataset`" in run("detect", corrected[0] / "toys" / "toy-4.png", "--out", "found")
