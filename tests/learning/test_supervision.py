"""Labels of every degree, and corrections, on generated photos."""

import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from pycocotools import mask as rle
from support.once import once
from support.scenes import iou, leaves_of, toy, write_toys
from support.stores import contents, model

from partgraph import LabelError, NothingToLearnError, PartGraph
from partgraph.data.annotations import Annotation
from partgraph.learning.supervision import mark


def write_labels(seeds, category="lorry", boxes=False, empty=(), path="labels.json"):
    """COCO for some toys. `category` may be a function of the seed."""
    names = {seed: category(seed) if callable(category) else category for seed in seeds}
    ids = {name: number for number, name in enumerate(sorted(set(names.values())))}
    annotations = []
    for seed, name in names.items():
        mask = rle.encode(np.asfortranarray(toy(seed)[1]))
        shape = {} if boxes else {"segmentation": {"size": mask["size"], "counts": mask["counts"].decode()}}
        annotations.append(
            {"id": seed, "image_id": seed, "category_id": ids[name], "bbox": rle.toBbox(mask).tolist()} | shape
        )
    dataset = {
        "images": [
            {"id": seed, "file_name": f"toy-{seed}.png", "width": 240, "height": 180} for seed in (*seeds, *empty)
        ],
        "categories": [{"id": number, "name": name} for name, number in ids.items()],
        "annotations": annotations,
    }
    with open(path, "w") as file:  # noqa: PTH123
        json.dump(dataset, file)
    return path


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    return once(tmp_path_factory.getbasetemp(), ingest_toys)


def ingest_toys(folder):
    PartGraph(folder / "store").ingest(write_toys(folder / "toys", range(4)))
    return folder


@pytest.fixture
def toys(stored):
    """Four toys, ingested and not yet learned."""
    shutil.copytree(stored / "store", "partgraph.db")
    return SimpleNamespace(graph=PartGraph(), folder=stored / "toys")


def showing(graph, name):
    return {row["photo"]: row["occurrences"] for row in graph.query("learned-from", {"category": name})}


def test_marks_are_carried_to_the_leaves():
    leaves = leaves_of("012 345")
    box, other = Annotation("a", (0, 0, 40, 20), None), Annotation("b", (0, 20, 20, 20), None)
    crowd = Annotation("a", (40, 20, 20, 20), None, crowd=True)
    marks = mark(leaves, (60, 40), [box, crowd], [other])  # The photo is twice the size of its leaves.
    assert marks.boxes.tolist() == [[True, True, False, False, False, False]]
    assert marks.others.tolist() == [False, False, False, False, False, True]  # Another category's object is ground.
    assert [mark(leaves, (60, 40), [], others).empty for others in ([], [other])] == [True, False]


@pytest.mark.parametrize(
    ("seeds", "boxes"), [([0], False), pytest.param(range(4), False, marks=pytest.mark.full), (range(4), True)]
)
def test_any_labels_teach_the_outline(toys, seeds, boxes):
    (growth,) = toys.graph.learn(toys.folder, labels=write_labels(seeds, boxes=boxes)).categories
    assert (growth.category.name, growth.showing, growth.category.occurrences) == ("lorry", 4, 4)
    photo, truth = toy(99)
    photo.save("new.png")
    (found,) = toys.graph.detect("new.png").photos[0].detections
    assert iou(found.mask.to_array(), truth) > 0.95


def test_labels_replace_what_was_guessed_and_roll_back(toys):
    graph = toys.graph
    graph.learn(name="lorry")
    guessed = model(graph, "lorry")
    graph.learn(toys.folder, labels=write_labels([0, 1], empty=[2]))
    assert showing(graph, "lorry") == {"toy-0.png": 1, "toy-1.png": 1, "toy-2.png": 0, "toy-3.png": 1}
    assert graph.categories()[0].occurrences == 3
    assert graph.check() == []

    before, subtracted = contents(graph), model(graph, "lorry")
    assert graph.learn(toys.folder, labels="labels.json").categories[0].examined == 0
    graph.learn(toys.folder)  # nor does a look without labels undo them
    assert contents(graph) == before

    graph.rollback("lorry", graph.categories()[0].revision)  # a fold from the start, with nothing subtracted
    for name in ("gram", "moment", "descriptors", "lookalikes"):
        assert np.allclose(model(graph, "lorry")[name], subtracted[name], atol=1e-6)
    graph.rollback("lorry", 1)
    assert model(graph, "lorry") == guessed


@pytest.mark.full
def test_a_name_chooses_among_labels_or_names_the_only_one(tmp_path):
    toys = SimpleNamespace(graph=PartGraph(backbone="none"), folder=write_toys(tmp_path / "toys", range(4)))
    toys.graph.ingest(toys.folder)
    two = write_labels(range(4), lambda seed: "ab"[seed % 2], path="two.json")
    with pytest.raises(LabelError, match="several categories"):
        toys.graph.learn(labels=two, name="c")
    with pytest.raises(NothingToLearnError, match="marks no object"):
        toys.graph.learn(labels=write_labels([], empty=range(4)))
    toys.graph.learn(labels=two, name="b")
    toys.graph.learn(toys.folder / "toy-0.png", labels=write_labels([0]), name="=c")
    assert [(item.name, item.photos) for item in toys.graph.categories()] == [("=c", 1), ("b", 2)]


@pytest.mark.full
def test_verdicts_teach_and_merges_keep_every_occurrence(toys):
    graph = toys.graph
    graph.learn(labels=write_labels(range(4), lambda seed: "ab"[seed % 2]))
    graph.merge("a", "b")
    assert [(item.name, item.occurrences) for item in graph.categories()] == [("a", 4)]

    (photo,) = graph.detect(toys.folder / "toy-1.png").photos
    mask = photo.detections[0].mask
    revision = graph.judge("a", photo.key, False, outline=mask)
    assert [verdict.revision for verdict in graph.verdicts("a")] == [revision] == [graph.categories()[0].revision]
    assert showing(graph, "a")["toy-1.png"] == 0
    assert graph.detect(toys.folder / "toy-1.png").photos[0].detections == ()
    graph.judge("a", photo.key, True, outline=mask)
    assert showing(graph, "a")["toy-1.png"] == 1
    assert len(graph.detect(toys.folder / "toy-1.png").photos[0].detections) == 1
    assert graph.check() == []


@pytest.mark.parametrize("how", [pytest.param("empty", marks=pytest.mark.full), "wrong"])
def test_a_forgotten_photo_without_occurrences_leaves_the_model(toys, how):
    graph = toys.graph
    graph.learn([toys.folder / f"toy-{seed}.png" for seed in range(3)], labels=write_labels(range(3)))
    before = model(graph, "lorry")
    if how == "empty":
        graph.learn(toys.folder, labels=write_labels(range(3), empty=[3]))
    else:
        graph.judge("lorry", "toy-3.png", False)
    assert model(graph, "lorry")["lookalikes"]
    assert graph.forget_photos("toy-3.png") == ["lorry"]
    assert model(graph, "lorry") == before
    assert "toy-3" not in str(graph.history())
