"""Taxonomy, context and search by example."""

import json
import math
import random
import shutil
from dataclasses import replace
from functools import partial
from itertools import permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
from PIL import Image
from support.once import once
from support.scenes import toy, write_toys
from support.stores import cli, contents

from partgraph import NotFoundError, PartGraph, PartgraphError
from partgraph.commands import growing
from partgraph.commands.ingest import restore
from partgraph.commands.model_cache import ModelCache
from partgraph.data.category import Category, Occurrence
from partgraph.data.detections import Detection, PhotoDetections
from partgraph.data.mask import Mask
from partgraph.data.scene import Hierarchy, Tree, unit
from partgraph.detection.screening import least_likeness
from partgraph.detection.search import find_objects
from partgraph.learning.graph_union import add, establish
from partgraph.relations.context import placement
from partgraph.relations.similarity import boxed_region, distinct_regions, subtree
from partgraph.relations.taxonomy import alike, sketch, taxonomy
from partgraph.store import detections, hierarchies, images, rows
from partgraph.store.schema import DERIVED

LOOKS = ["body", "head", "leg", "hoof", "horn", "wheel", "hub", "door", "horse", "cow", "goat", "car"]
NEW = ["gravel.png", "coins.png"]
ZOO = {
    "horse": {"body": None, "head": None, "leg": None, "hoof": "leg"},
    "cow": {"head": None, "horn": "head", "leg": None, "hoof": "leg"},
    "car": {"wheel": None, "door": None},
    "wheel": {"hub": None},
}


def made(name, parts, width=384, axes=None):
    """A category whose parts lie within those named. Each look is its own axis, and leans toward its category's."""
    names = [name, *parts]
    axes = np.eye(width) if axes is None else axes
    looks = unit(axes[[LOOKS.index(look) for look in names]] + 0.3 * axes[LOOKS.index(name)])
    fine = np.array([False, *(part not in parts.values() for part in parts)])
    coarse = np.array([False, *(holder is None for holder in parts.values())])
    contains = np.array([[other != name and (parts[other] or name) == one for other in names] for one in names])
    strength = 0.5 * np.outer(coarse, coarse) * (1 - np.eye(len(names)))
    area = np.array([1, *(0.25 if holder else 0.3 for holder in parts.values())])
    ids, properties = np.arange(len(names)), np.zeros((len(names), 10))
    seen = Occurrence(None, ids, None, np.stack([coarse, fine], 1), area, properties, looks, contains, strength)
    blank = Category.blank(name, width)
    model = {
        "union": establish(add(blank.union, seen)),
        "figure_ground": replace(blank.figure_ground, gram=np.eye(width + 1)),
    }
    return replace(blank, **model, part_names=dict(enumerate(parts, 1)), next_part=9)


def stock(graph, names, axes=None):
    graph._store.create("dinov2-small")
    models = {name: made(name, ZOO[name], axes=axes) for name in names}
    graph._store.write(lambda tx: [growing.commit(tx, name, model, "learn", 0) for name, model in models.items()])


def edges(graph, category=None):
    return {(branch.parent, branch.child) for branch in graph.taxonomy(category)}


def derived(graph):
    return graph._store.read(
        lambda tx: [rows.nodes(tx, "Subcategory"), rows.nodes(tx, "Tally"), *(rows.links(tx, link) for link in DERIVED)]
    )


def test_a_shared_part_is_one_node_with_several_parents(graph):
    stock(graph, ZOO)
    horse = {("horse", "horse/body"), ("horse", "cow/head"), ("horse", "cow/leg"), ("cow/leg", "cow/hoof")}
    cow = {("cow", "cow/head"), ("cow", "cow/leg"), ("cow/head", "cow/horn")}
    car = {("car", "car/door"), ("car", "wheel/whole"), ("wheel/whole", "wheel/hub"), ("wheel", "wheel/hub")}
    assert edges(graph) == horse | cow | car
    assert edges(graph, "horse") == horse
    assert graph.query("relatives", {"category": "horse"}) == [{"category": "cow", "shared": 3}]
    assert graph.query("shared-parts", {"category": "car"}) == [
        {"part": "wheel", "subcategory": "wheel/whole", "category": "wheel", "counterpart": "whole"}
    ]
    beside = "MATCH (:Subcategory {name: 'cow/leg'})-[b:BESIDE]->(n) RETURN n.name AS s, b.strength AS w ORDER BY s"
    assert graph.query(beside) == [{"s": "cow/head", "w": 0.5}, {"s": "horse/body", "w": 0.5}]
    with pytest.raises(NotFoundError):
        graph.taxonomy("hors")

    graph.rename("cow", "ox")
    assert ("horse", "ox/leg") in edges(graph)
    graph.forget("ox")
    assert edges(graph) == {(a.replace("cow", "horse"), b.replace("cow", "horse")) for a, b in horse} | car
    assert len(graph._store.read(lambda tx: rows.pgids(tx, "Blob"))) == 2 * 3


def test_the_taxonomy_does_not_depend_on_the_order_of_events():
    at_once, one_by_one = PartGraph("at once"), PartGraph("one by one")
    stock(at_once, ZOO)
    stock(one_by_one, ["wheel", "horse"])
    other = made("cow", {"body": None, "horn": None})
    one_by_one._store.write(lambda tx: growing.commit(tx, "cow", other, "learn", 0))
    assert ("horse", "cow/body") in edges(one_by_one)
    changed = replace(made("cow", ZOO["cow"]), revision=1)
    one_by_one._store.write(lambda tx: growing.commit(tx, "cow", changed, "learn", 1))
    stock(one_by_one, ["car"])
    assert derived(one_by_one) == derived(at_once)


def test_categories_that_disagree_on_what_holds_what_make_no_cycle():
    claims = {"horse": ("body", "head"), "cow": ("head", "leg"), "goat": ("leg", "body")}
    sketches = {name: sketch(made(name, {outer: None, inner: outer})) for name, (outer, inner) in claims.items()}
    pairs = [
        ((one, here), (other, there), likeness)
        for one, other in permutations(sketches, 2)
        for here, there, likeness in alike(sketches[one], sketches[other])
    ]
    found = taxonomy(sketches, pairs)
    graph = nx.DiGraph(list(found.composed))
    assert [len(members) for members in found.members] == [2, 2, 2]
    assert nx.is_directed_acyclic_graph(graph)
    assert all(kind in nx.descendants(graph, name) for kind, nodes in enumerate(found.members) for name, _ in nodes)


@pytest.mark.full
def test_the_taxonomy_follows_learning_and_rollback(coins):
    learned = PartGraph(shutil.copytree(coins.store, "store"))
    alone = derived(learned)[0]
    assert {row["categories"] for row in alone} == {1}
    learned.learn(coins.runs[0][:3], name="disc")
    shared = learned.query("relatives", {"category": "coin"})
    assert [row["category"] for row in learned.query("relatives", {"category": "disc"})] == ["coin"]
    learned.forget("disc")
    assert derived(learned)[0] == alone
    learned.rollback("disc")
    assert learned.query("relatives", {"category": "coin"}) == shared
    learned.taxonomy("disc", out="taxonomy.png")
    assert Image.open("taxonomy.png").width > 800


def test_skipping_reads_few_models_and_changes_no_result(coins):
    graph = PartGraph(shutil.copytree(coins.store, "store"))
    keys = {row["photo"]: row["key"] for row in graph.query("photos")}
    gravel, table = (restore(i) for i in graph._store.read(partial(images.load, keys=[keys[n] for n in NEW])))
    # The zoo looks like what these photos have least of. An arbitrary axis can be as like a region as screening asks.
    tokens = unit(np.concatenate([gravel.patches.flat, table.patches.flat]).astype(float))
    stock(graph, ZOO, axes=np.linalg.eigh(tokens.T @ tokens).eigenvectors.T)
    lazy, eager = (graph._store.read(partial(ModelCache, store=store)) for store in (graph._store, None))
    for prospect, model in zip(lazy.looks(), eager.looks(), strict=True):
        assert np.array_equal(prospect.whole, model.whole) and prospect.typical == pytest.approx(model.typical)
    graph.rename("coin", "disc")  # The search goes on under the old name.
    assert (
        max((table.looks @ item.whole).max() / least_likeness(item) for item in lazy.looks() if item.name in ZOO) < 0.5
    )
    assert (lazy.models(gravel, 0.5), find_objects(gravel, eager.models(gravel, 0.5), None, 0.5)) == ([], [])
    assert [model.category.name for model in lazy.models(table, 0.5)] == ["coin"]
    few, every = (
        [(one.score, one.whole) for one in find_objects(table, shelf.models(table, 0.5), None, 0.5)]
        for shelf in (lazy, eager)
    )
    assert few == every and len(few) >= 12


def test_where_one_box_lies_from_another():
    box = (10, 10, 20, 20)
    assert placement(box, (50, 0, 40, 40)) == {
        "pairs": 1, "beside": 1, "sum_x": 2.5, "sum_y": 0, "sum_distance": 2.5, "sum_scale": 1,
    }  # fmt: skip
    for other, side in [((15, -20, 10, 10), "above"), ((0, 40, 20, 20), "below"), ((12, 24, 10, 10), "overlapping")]:
        assert placement(box, other)[side] == 1


@pytest.fixture(scope="module")
def toys(tmp_path_factory):
    """Six toy lorries in a store without a backbone, and its export."""
    return once(tmp_path_factory.getbasetemp(), ingest_toys)


def ingest_toys(folder):
    with PartGraph(folder / "store", backbone="none") as graph:
        graph.ingest(write_toys(folder / "photos", range(6)))
        graph.export(folder / "toys.zip")
    return folder


def save(graph, seen, names):
    """`seen` has the category and the box of each instance, by photo."""
    photos = [
        PhotoDetections(
            key,
            key,
            (240, 180),
            tuple(
                Detection(name, 0.9, Mask((240, 180), "", 1, box), (), (), ()) for name, box in found if name in names
            ),
        )
        for key, found in seen.items()
    ]
    graph._store.write(lambda tx: detections.save(tx, photos, {n: detections.Searched(n, 1, None) for n in names}))


def test_context_is_that_of_the_detections_saved_last(graph, toys):
    graph.import_(toys / "toys.zip")
    names, rng = ["horse", "cow", "car"], random.Random(1)
    graph._store.write(lambda tx: [growing.commit(tx, n, made(n, ZOO[n]), "learn", 0) for n in names])
    keys = [row["key"] for row in graph.query("photos")]
    assert graph.context() == []
    save(graph, {key: [(name, tuple(rng.sample(range(1, 90), 4))) for name in names * 2] for key in keys}, names)
    horse, cow, car = ("horse", (40, 80, 20, 20)), ("cow", (80, 80, 10, 10)), ("car", (40, 20, 20, 20))
    far = ("cow", (200, 0, 10, 10))
    seen = dict(zip(keys, [[horse, cow, far], [horse, cow], [horse, car], [car], [car], []], strict=True))
    save(graph, seen, names[:2])
    save(graph, seen, names[2:])

    to_cow, to_car = graph.context("horse", out="context.png")
    # Cows are in 2 of 6 photos, and in 2 of the 3 with a horse: with two more photos at the usual rate, 8 in 15.
    assert (to_cow.other, to_cow.photos, to_cow.together) == ("cow", 3, 2)
    assert (to_cow.usual, to_cow.chance, to_cow.strength) == pytest.approx((1 / 3, 8 / 15, 0.3))
    assert (to_cow.beside, to_cow.x, to_cow.y, to_cow.scale) == (1, 1.75, -0.25, -1)
    assert to_cow.distance == pytest.approx(math.hypot(1.75, 0.25), abs=1e-3)
    assert (to_car.strength, to_car.above, to_car.y) == pytest.approx((-0.2, 1, -3))
    never = graph.context("cow")[-1]
    assert (never.other, never.strength, never.x) == ("car", -0.5, None)
    assert [vars(cue) for cue in graph.context()] == graph.query("context")
    assert Image.open("context.png").height > 150

    graph.forget_photos(keys[0])
    graph.forget("car")
    assert [(cue.category, cue.photos, cue.together, cue.usual) for cue in graph.context()] == [
        ("cow", 1, 1, 0.4),
        ("horse", 2, 1, 0.2),
    ]
    assert not [fault for fault in graph.check() if not fault.startswith("Category")]  # They have no evidence.
    graph.export("all.zip")
    (copy := PartGraph("copy")).import_("all.zip")
    assert contents(copy) == contents(graph)
    graph._store.write(lambda tx: tx.run("MATCH (:Category)-[w:OCCURS_WITH]->(:Category) SET w.together = 0"))
    assert "The context differs" in " ".join(graph.check())


def test_the_graph_match_tells_a_layout_from_its_scrambled_parts():
    def row_of(order):
        looks, area = np.eye(4)[order], np.array([0.25, 0.25, 0.25, 0.25, 1])
        beside = np.pad(np.eye(4, k=1) + np.eye(4, k=-1), (0, 1)) / 2
        tree = Tree(np.full(5, 4), np.arange(4))
        return subtree(Hierarchy(tree, area, np.zeros((5, 10)), np.vstack([looks, looks.mean(axis=0)]), beside), 4)

    example = row_of([0, 1, 2, 3])
    same, mirrored, scrambled = (example.score(row_of(o), 1) for o in ([0, 1, 2, 3], [3, 2, 1, 0], [1, 3, 0, 2]))
    assert same == 1 and mirrored > scrambled + 0.03


def test_regions_are_chosen_by_box_and_never_within_each_other():
    #     4
    #   2   3
    #  0 1
    tree = Tree(np.array([2, 2, 4, 4, 4]), np.array([0, 1, 3]))
    assert distinct_regions(tree, np.array([0.9, 0.1, 0.8, 0.5, 0.7]), 5) == [0, 3, 1]
    boxes = np.array([[0, 0, 9, 9], [9, 0, 9, 9], [0, 0, 18, 9], [0, 0, 20, 10], [0, 0, 20, 10]])
    salience = np.array([1, 1, 1, 0, 0.6])
    assert [boxed_region(boxes, salience, box) for box in ([8, 0, 10, 9], [0, 0, 20, 10], [3, 3, 2, 2])] == [1, 2, None]


def test_similar_finds_coins_for_a_coin(learned, coins):
    box = (80, 22, 44, 42)  # the second coin of the upper row
    found = learned.similar("coins.png", box=box, top=6, save=True, out="sheet.png")
    assert [item.photo[:6] for item in found] == ["coins-"] * 6
    assert all(0.6 < item.width / item.height < 1.6 for item in found)
    assert [item.score for item in found] == sorted((item.score for item in found), reverse=True)
    assert Image.open("sheet.png").size == (1092, 500)

    # No stored region is more alike than the first of the shortlist.
    keys = {row["photo"]: row["key"] for row in learned.query("photos")}
    stored = learned._store.read(lambda tx: {name: hierarchies.load(tx, key) for name, key in keys.items()})
    own = stored.pop("coins.png")
    whole = [0, 0, *coins.detected.photos[1].size]
    look = own.hierarchy.descriptors[boxed_region(own.boxes, own.salience, whole)]
    best = max((item.hierarchy.descriptors @ look).max() for item in stored.values())
    assert max(item.likeness for item in learned.similar("coins.png", box=whole, top=20)) == pytest.approx(
        best, abs=1e-4
    )

    def saved(graph):
        return [(row["photo"], row["region"], row["score"]) for row in graph.query("similar", {"photo": "coins.png"})]

    found = learned.similar(coins.new / "coins.png", box=box, top=3, save=True)
    assert saved(learned) == [(item.photo, item.region, item.score) for item in found]
    learned.export("all.zip")
    learned.import_("all.zip")
    (copy := PartGraph("copy")).import_("all.zip")
    assert saved(copy) == saved(learned) and len(saved(copy)) == 3


def test_a_photo_finds_the_same_before_and_after_it_is_stored_and_nothing_forgotten(toys):
    graph = PartGraph(shutil.copytree(toys / "store", "store"))
    toy(9)[0].save("new.png")
    found = graph.similar("new.png", top=3)
    assert len(graph.query("photos")) == 6
    assert graph.similar("new.png", top=3, save=True) == found == graph.similar("new.png", top=3)
    for box in ([0, 0, 1, 1], [-50, 60, 400, 12]):  # No region fills these.
        assert len(graph.similar("new.png", box=box, top=2, out="strip.png")) == 2
    graph.forget_photos(found[0].key)
    assert found[0].key not in [item.key for item in graph.similar("new.png", top=30)]
    assert found[0].key not in str(contents(graph))
    assert graph.check() == []


def test_similar_refuses_bad_input_and_keeps_its_table_clean(toys):
    graph, photo = PartGraph(toys / "store"), Path(shutil.copy(toys / "photos" / "toy-0.png", "similar.png"))
    for given, message in [
        ({"box": (240, 0, 5, 5)}, "holds nothing"),
        ({"box": (0, 0, 5)}, "holds nothing"),
        ({"top": 0}, "between 1"),
        ({"out": photo}, "written over"),
        ({"out": "notes.txt"}, "cannot name a picture"),
        ({"photo": toys}, "is a folder"),
        ({"photo": "gone.png"}, "no photo gone.png"),
    ]:
        with pytest.raises(PartgraphError, match=message):
            graph.similar(**{"photo": photo} | given)
    assert cli("similar", photo, "--box", "1,2,x,4").returncode == 2
    done = cli("similar", "toy-1.png", "--top", 2, "--format", "json", "--out", "sheet.jpg", "--store", toys / "store")
    assert json.loads(done.stdout) == [vars(item) for item in graph.similar("toy-1.png", top=2)]
    assert Image.open("sheet.jpg").format == "JPEG"
