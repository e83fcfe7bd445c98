import json
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from pycocotools import mask as coco
from support.once import once
from support.scenes import write_toys
from support.solids import parts_agreement, write_solids
from support.stores import cli, contents

from partgraph import PartGraph, PartgraphError
from partgraph.formats.labels import Labels
from partgraph.queries.named import NAMED

HOUSE = {"category": "house"}


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    """Three houses, and then two more and a bare silhouette."""
    made = once(tmp_path_factory.getbasetemp(), abstract_houses)
    return SimpleNamespace(**made, graph=PartGraph(made["folder"] / "store"))


def abstract_houses(folder):
    truth = write_solids(folder / "first", "house", range(3)) | write_solids(
        folder / "more", "house", range(3, 6), bare=[5]
    )
    graph = PartGraph(folder / "store")
    first = graph.abstract(folder / "first", name="house")
    second = graph.abstract(folder / "more", name="house", out=folder / "out")
    graph.export(folder / "houses.zip")
    return {"folder": folder, "truth": truth, "first": first, "second": second}


@pytest.fixture
def abstracted(graph, houses):
    graph.import_(houses.folder / "houses.zip")
    return graph


def test_faces_survive_markings_and_a_bare_silhouette(houses):
    result = houses.second
    assert (len(result.parts), result.exemplars, result.merged, result.split) == (3, 6, 5, 1)
    assert parts_agreement(result.photos, houses.truth) > 0.9
    assert all(len(photo.detections[0].parts) == 3 for photo in result.photos)
    assert len(json.loads((houses.folder / "out/detections.json").read_text())["annotations"]) == 6
    assert Image.open(houses.folder / "out/closure.png").tobytes() == houses.graph.show("house").tobytes()


@pytest.mark.full
@pytest.mark.parametrize(("kind", "faces"), [("pyramid", 2), ("prism", 4)])
def test_other_solids(tmp_path, kind, faces):
    truth = write_solids(tmp_path / "solids", kind, range(10, 15))
    result = PartGraph().abstract("solids", name=kind)
    assert len(result.parts) == faces
    assert parts_agreement(result.photos, truth) > 0.85  # A stripe beside a faint edge can take its place.


@pytest.mark.parametrize("address", ["embedded", pytest.param("neo4j", marks=pytest.mark.full)], indirect=True)
def test_extending_compares_only_new_pairs_and_both_engines_agree(graph, houses, monkeypatch):
    from partgraph.abstraction import closure

    graph.abstract(shutil.copytree(houses.folder / "first", "first"), name="house")
    shutil.rmtree("first")
    compared, search = [], closure.lowest_common_abstraction
    monkeypatch.setattr(closure, "lowest_common_abstraction", lambda *pair: compared.append(pair) or search(*pair))
    assert graph.abstract(houses.folder / "more", name="house") == houses.second
    assert len(compared) == houses.second.new_pairs
    for name in ("abstractions", "closure-arcs", "meta-regions", "meta-neighbours", "merges"):
        assert name in NAMED and graph.query(name, HOUSE) == houses.graph.query(name, HOUSE)
    before = contents(graph)
    assert graph.abstract(houses.folder / "more", name="house").new_pairs == 0
    assert contents(graph) == before
    assert graph.check() == []


def test_the_stored_closure(abstracted, houses):
    assert contents(abstracted) == contents(houses.graph)
    nodes = {row["abstraction"]: row for row in abstracted.query("abstractions", HOUSE)}
    middle = next(iter(nodes.values()))
    assert (middle["median"], middle["regions"], middle["exemplars"]) == (True, 3, 5)
    assert {row["photo"] for row in nodes.values()} == {None, *houses.truth}
    arcs = abstracted.query("closure-arcs", HOUSE)
    assert arcs and all(
        arc["merges"] == nodes[arc["lower"]]["regions"] - nodes[arc["upper"]]["regions"] for arc in arcs
    )
    assert sum(row["area"] for row in abstracted.query("meta-regions", HOUSE)) == pytest.approx(1)
    assert len(abstracted.query("meta-neighbours", HOUSE)) == 6
    merges = abstracted.query("merges", HOUSE)
    own = next(row["regions"] for row in nodes.values() if row["photo"] == "house-0.jpg")
    assert sum(row["regions"] for row in merges if row["photo"] == "house-0.jpg") == own


@pytest.mark.full("neo4j")
def test_detect_recognises_a_new_exemplar_and_nothing_else(abstracted, coins, tmp_path):
    truth = write_solids(tmp_path / "new", "house", [50, 51])
    found = abstracted.detect("new", categories="house", save=True).photos
    assert parts_agreement(found, truth) > 0.85
    assert {row["part"] for row in abstracted.query("part-shares", HOUSE)} == {"region-1", "region-2", "region-3"}
    write_solids(tmp_path / "other", "pyramid", [1])
    assert not any(photo.detections for photo in abstracted.detect(["other", coins.new / "coins.png"]).photos)


@pytest.mark.full
def test_revisions_cover_the_closure(abstracted, houses):
    latest = abstracted.query("abstractions", HOUSE)
    abstracted.rollback("house", 1)
    assert len(abstracted.query("abstractions", HOUSE)) == 3 + houses.first.abstractions
    abstracted.forget("house")
    assert (contents(abstracted)["Abstraction"], abstracted.check()) == ([], [])
    abstracted.rollback("house", 2)
    abstracted.rename("house", "home")
    assert abstracted.query("abstractions", {"category": "home"}) == latest
    abstracted.forget_photos("house-0.jpg")
    assert abstracted.check() == []
    abstracted.rollback("home", 1)
    assert {row["photo"] for row in abstracted.query("abstractions", HOUSE)} == {None, "house-1.jpg", "house-2.jpg"}
    assert abstracted.check() == []
    for damage, message in [("MERGES", "do not tile"), ("ABSTRACTS_TO", "arcs")]:
        abstracted._store.write(lambda tx, kind=damage: tx.run(f"MATCH ()-[e:{kind}]->() DELETE e"))
        assert message in " ".join(abstracted.check())


def test_learned_and_abstracted_categories_do_not_mix(houses, lorries, tmp_path, full):
    graph = PartGraph(shutil.copytree(houses.folder / "store", "store"))
    with pytest.raises(PartgraphError, match="was abstracted"):
        graph.learn(name="house")
    toys = write_toys(tmp_path / "toys", range(3))
    if full:
        assert [growth.category.name for growth in graph.learn(toys).categories] == ["house", "object-1"]
    else:
        graph.import_(lorries.export)
    with pytest.raises(PartgraphError, match="was learned"):
        graph.abstract(toys, name="object-1" if full else "toy")


@pytest.mark.full
def test_it_says_when_there_is_little_to_abstract(tmp_path, caplog):
    write_solids(tmp_path / "bare", "block", range(2), bare=range(2))
    write_solids(tmp_path / "marked", "block", range(2, 5))
    graph = PartGraph(backbone="none")
    for photos, name, message in [("marked/block-2.jpg", "one", "One exemplar"), ("bare", "two", "share no structure")]:
        graph.abstract(photos, name=name, out=name)
        assert message in caplog.text
    done = cli("abstract", "marked", "--name", "short", "--budget", 1, "--out", "short")
    assert done.returncode == 0 and "budget ran out" in done.stderr
    assert all(json.loads(Path(out, "detections.json").read_text())["annotations"] for out in ("one", "two", "short"))
    assert graph.check() == []


def labels(segmentation, name="a.png", encoding="utf-8", **image):
    dataset = {
        "images": [{"id": 0, "file_name": name} | image],
        "annotations": [{"image_id": 0, "segmentation": segmentation}],
    }
    Path("labels.json").write_text(json.dumps(dataset, ensure_ascii=False), encoding)
    return Labels(Path("labels.json"))


def test_every_kind_of_coco_mask_reads_alike():
    mask = np.zeros((4, 6), np.uint8, order="F")
    mask[1:3, 2:4] = 1
    kinds = [[[2, 1, 4, 1, 4, 3, 2, 3]], {"size": [4, 6], "counts": [9, 2, 2, 2, 9]}]
    for kind in [*kinds, {"size": [4, 6], "counts": coco.encode(mask)["counts"].decode()}]:
        found = labels(kind, "C:\\photos\\é.png", "utf-8-sig")
        assert (found.silhouette(Path("elsewhere/e\u0301.png"), (6, 4)) == mask).all()
        assert found.silhouette(Path("b.png"), (6, 4)) is None


@pytest.mark.parametrize(
    ("segmentation", "image", "message"),
    [
        ({"size": [6, 4], "counts": [24]}, {}, "4 by 6"),
        ([[0, 0, 1, 0, 1, 1]], {"width": 60, "height": 40}, "60 by 40"),
        ({"size": [4, 6], "counts": [9, 200]}, {}, "does not fit"),
        ([], {}, "no mask"),
    ],
)
def test_a_mask_that_does_not_fit_is_named(segmentation, image, message):
    with pytest.raises(PartgraphError, match=message):
        labels(segmentation, **image).silhouette(Path("a.png"), (6, 4))


@pytest.mark.full
def test_blocks_and_cups(shared):
    task = shared / "data" / "blocks"
    PartGraph().abstract(task / "train", name="block", out="out")
    scorer = [sys.executable, shared / "score.py", task / "train.json", "out/detections.json"]
    assert json.loads(subprocess.run(scorer, capture_output=True, check=True).stdout)["parts_ari"] >= 0.9
    task = shared / "data" / "views-cup"
    for photo in PartGraph().abstract(task / "train", name="cup", labels=task / "train.json").photos:
        body, opening, handle = (part.mask.box for part in photo.detections[0].parts)
        assert opening[1] < body[1] and handle[0] > body[0] + body[2] / 2
