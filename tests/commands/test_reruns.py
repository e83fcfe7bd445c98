"""Running a command again: what stays, what is resumed, and whose files are replaced."""

import csv
import json
import os
import shutil
from pathlib import Path

import pytest
import yaml
from PIL import Image
from skimage import data
from support.scenes import toy, write_toys
from support.stores import cli
from support.toys import toy_store  # noqa: F401

from partgraph import NothingToLearnError, PartGraph, PartgraphError
from partgraph.commands.demo import write_demo_photos
from partgraph.formats.photos import PhotoFile
from partgraph.formats.picture_file import save_picture
from partgraph.formats.result_files import ResultFiles

FORMATS = ["yolo", "csv"]
FOREIGN = "would be lost"


@pytest.fixture
def graph(toy_store):  # noqa: F811
    with PartGraph(shutil.copytree(toy_store, "store"), jobs=1) as graph:
        yield graph


@pytest.fixture
def photos():
    return write_toys(Path("in"), [5, 6, 7])


@pytest.fixture
def reads(monkeypatch):
    """The names of the photos that are decoded."""
    names, read = [], PhotoFile.read
    monkeypatch.setattr(PhotoFile, "read", lambda file, *more: names.append(file.name) or read(file, *more))
    return names


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file() and ".partgraph" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def agreed(folder):
    """Each photo's categories, which every file has to agree on."""
    dataset = json.loads(Path(folder, "detections.json").read_text())
    names = {category["id"]: category["name"] for category in dataset["categories"]}
    found = {
        image["file_name"]: [names[a["category_id"]] for a in dataset["annotations"] if a["image_id"] == image["id"]]
        for image in dataset["images"]
    }
    classes = yaml.safe_load(Path(folder, "data.yaml").read_text())["names"]
    assert found == {
        f"{path.stem}.png": [classes[int(line.split()[0])] for line in path.read_text().splitlines()]
        for path in Path(folder, "labels").iterdir()
    }
    rows = list(csv.DictReader(Path(folder, "measurements.csv").read_text("utf-8-sig").splitlines()))
    assert found == {
        name: [row["category"] for row in rows if row["photo"] == name and row["instance"] and not row["part"]]
        for name in {row["photo"] for row in rows}
    }
    assert {path.stem for path in Path(folder, "overlays").iterdir()} == found.keys()
    return found


def stop_after_one(graph, photos, **options):
    add = ResultFiles.add

    def add_and_stop(*arguments):
        add(*arguments)
        raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(ResultFiles, "add", add_and_stop)
        graph.detect(photos, out="out", formats=FORMATS, **options)


def as_version_0_3_left_it(folder):
    """Without a journal, with no ledger of detections.json, and with an empty one of the overlays."""
    for path in [*Path(folder, ".partgraph").glob(".*"), Path(folder, ".partgraph/detections.json")]:
        path.unlink()
    Path(folder, ".partgraph/overlays").write_text("")


@pytest.mark.parametrize("old", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_stopped_rerun_keeps_the_earlier_results_and_resumes(graph, photos, reads, old):
    graph.detect(photos, out="out", formats=FORMATS)
    before = agreed("out")
    assert all(before.values())
    if old:
        as_version_0_3_left_it("out")
    graph.rename("toy", "lorry")
    stop_after_one(graph, photos)
    assert agreed("out") == before | {"toy-5.png": ["lorry"] * len(before["toy-5.png"])}
    reads.clear()
    resumed = graph.detect(photos, out="out", formats=FORMATS)
    assert reads == ["toy-6.png", "toy-7.png"]
    assert resumed == graph.detect(photos, out="fresh", formats=FORMATS)
    assert contents("out") == contents("fresh")


@pytest.mark.full
def test_only_what_would_come_out_the_same_is_skipped(graph, photos, reads):
    def redone(**options):
        reads.clear()
        graph.detect(photos, out="out", **options)
        return reads

    assert (len(redone()), redone()) == (3, [])
    toy(8)[0].save("in/toy-6.png")
    Path("out/overlays/toy-7.png.jpg").unlink()
    assert redone() == ["toy-6.png", "toy-7.png"]
    assert (len(redone(save=True)), redone(save=True)) == (3, [])
    assert graph.query("MATCH (d:Detection) RETURN count(DISTINCT d.image) AS n") == [{"n": 3}]
    assert (len(redone(formats="csv")), len(redone(formats="csv", level="coarse"))) == (3, 3)


def test_a_finished_run_leaves_nothing_stale(graph, photos):
    graph.detect(photos, out="out", formats="yolo")
    graph.detect(photos, out="out", formats="csv")
    assert len(agreed("out")) == 3
    shutil.copy("out/overlays/toy-6.png.jpg", "out/overlays/my copy.jpg")
    graph.detect("in/toy-5.png", out="out", threshold=0.4)
    assert contents("out").keys() == {"detections.json", "overlays/toy-5.png.jpg", "overlays/my copy.jpg"}


def test_a_data_set_with_corrections_outlives_other_runs(graph, photos):
    graph.detect(photos, out="out", formats="yolo")
    Path("out/labels/toy-6.txt").write_text("0 0.5 0.5 0.2 0.2\n")
    kept = {name: content for name, content in contents("out").items() if not name.startswith(("det", "over"))}
    graph.detect("in/toy-5.png", out="out", threshold=0.4)
    assert len(kept) == 7 and kept.items() <= contents("out").items()


def test_a_busy_folder_is_refused(graph, photos):
    with ResultFiles(Path("out"), [], ["toy"], []), pytest.raises(PartgraphError, match="Another run"):
        graph.detect(photos, out="out")


def test_texels_resume(graph, reads):
    Image.fromarray(data.coins()[:150, :250]).save("coins.png")
    first = graph.texels("coins.png", out="out")
    before = contents("out")
    reads.clear()
    assert first.areas and graph.texels("coins.png", out="out") == first
    assert (reads, contents("out")) == ([], before)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("detect", "detections.json"),
        ("detect", "overlays/toy-5.png.jpg"),
        ("texels", "detections.json"),
        ("abstract", "closure.png"),
        ("abstract", "detections.json"),
    ],
)
def test_no_run_replaces_a_foreign_file(graph, photos, command, name):
    (path := Path("out", name)).parent.mkdir(parents=True)
    path.write_text("{}")
    with pytest.raises(PartgraphError, match=FOREIGN):
        getattr(graph, command)(photos, out="out", **({"name": "x"} if command == "abstract" else {}))
    assert contents("out") == {name: b"{}"}


def test_no_picture_replaces_a_photo(graph, photos):
    graph.detect(photos, out="out")
    before, photo = contents("in"), "in/toy-5.png"
    for write in (
        lambda: graph.evaluate("out/detections.json", "out", out=photo),
        lambda: graph.taxonomy(out=photo),
        lambda: graph.context(out=photo),
        lambda: graph.export(photo),
    ):
        with pytest.raises(PartgraphError, match=FOREIGN):
            write()
    assert FOREIGN in cli("show", "toy", "--out", photo, "--store", "store").stderr
    assert contents("in") == before


def test_the_demo_replaces_no_photo():
    _, new = write_demo_photos(Path("demo"))
    write_demo_photos(Path("demo"))
    toy(0)[0].save(new / "cat.png")
    with pytest.raises(PartgraphError, match=FOREIGN):
        write_demo_photos(Path("demo"))


@pytest.mark.parametrize("suffix", [".png", ".jpg", ".webp"])
def test_a_picture_is_replaced_until_someone_draws_on_it(suffix):
    path = Path(f"picture{suffix}")
    toy(0)[0].save(path)  # as version 0.3 wrote it
    save_picture(path, toy(0)[0])
    save_picture(path, toy(1)[0])
    with Image.open(path) as picture:
        picture.paste("red", (0, 0, 20, 20))
        picture.save(path, exif=picture.getexif())
    with pytest.raises(PartgraphError, match=FOREIGN):
        save_picture(path, toy(1)[0])
    assert list(Path().iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="Windows limits the whole path")
def test_the_longest_names_get_their_files(graph):
    names = ["é" * 123 + f"{number}.png" for number in (10, 11)]
    for name in names:
        toy(5)[0].save(name)
    result = graph.detect(names, out="out", formats=["yolo", "labelme", "png"])
    assert [photo.name for photo in result.photos] == names
    assert len(contents("out")) == 2 + 2 * 6


def test_nothing_is_learned_from_no_photos_or_blank_ones(graph, photos):
    graph.ingest(photos)
    before = graph.history()
    with pytest.raises(NothingToLearnError, match="empty"):
        graph.learn([], name="toy")
    graph.learn([Image.new("RGB", (200, 150), colour) for colour in ("white", "grey", "black")], name="toy")
    assert graph.history() == before
    assert graph.learn(name="toy").categories[0].showing == 3
