"""The API that the viewer browses with."""

import shutil

import numpy as np
import pytest
from scipy.ndimage import zoom
from support.scenes import iou, toy
from support.textures import buttons
from support.viewer import ENDLESS, HTML

from partgraph import NotFoundError, PartGraph, PartgraphError, QueryError


@pytest.fixture
def filled(graph, address, toys):
    if "://" in address:
        graph.import_(toys / "store.zip")
    else:
        shutil.copytree(toys / "store", address)
    return graph


def test_photos_and_examples(toys):
    graph = PartGraph(toys / "store")
    page = graph.photos(search="TOY-", start=1, count=1)
    assert ([photo.name for photo in page.photos], page.total) == (["toy-1.png"], 3)
    with pytest.raises(NotFoundError):
        graph.photos(category="nothing")
    with pytest.raises(PartgraphError, match="at least"):
        graph.examples("toy", count=0)

    examples = graph.examples("toy")
    for name, support in graph.category_graph("toy").nodes(data="support"):
        assert sum(name in example.parts for example in examples) == support
    assert all((example.mask("whole") == example.outline).all() for example in examples)
    assert [cover.outline.sum() for cover in graph.covers(each=2)["toy"]] == [e.outline.sum() for e in examples[:2]]


def test_a_stored_photo_is_explained_as_its_file_is(toys):
    graph = PartGraph(toys / "store")
    regions, tree = graph.regions("toy-0.png"), graph.hierarchy_graph("toy-0.png")
    assert [regions.mask(n).mean() for n in tree] == pytest.approx([area for _, area in tree.nodes(data="area")])
    assert max(iou(found.detection.mask.to_array(), toy(0)[1]) for found in graph.explain("toy-0.png")) > 0.8


def test_a_texel_s_examples_are_its_elements(toys):
    graph, truth = PartGraph(toys / "store"), buttons(0)[1]
    fine = [name for name, fine in graph.category_graph("button").nodes(data="fine") if fine]
    for example in [*graph.examples("button"), *graph.covers()["button"]]:
        true = zoom(truth, np.divide(example.outline.shape, truth.shape), order=0)
        assert max(iou(example.outline, true == number) for number in range(1, true.max() + 1)) > 0.9
        assert not example.parts or (np.any([example.mask(part) for part in fine], axis=0) == example.outline).all()


@pytest.mark.full("neo4j")
def test_rows_are_illustrated_though_photos_share_a_name(filled):
    saved = [record.mask for record in filled.records("pair.png") if record.category == "toy"]
    nodes = filled.query(
        "MATCH (:Category {name: 'toy'})<-[:OF_CATEGORY]-(d:Detection)-[:IN_IMAGE]->(i:Image {name: 'pair.png'}) "
        "RETURN d, i ORDER BY d.number"
    )
    named = [row | {"category": "toy"} for row in filled.query("weakest-detections", {"category": "toy"})]
    paired = sorted((row for row in named if row["photo"] == "pair.png"), key=lambda row: row["instance"])
    for rows in (nodes, paired, [{"ids": [row["d"]["pgid"]]} for row in nodes]):
        assert [crop.box for (crop,) in filled.illustrate(rows)] == [mask.box for mask in saved] != []

    twins = [photo.key for photo in filled.photos(search="TWIN", category="toy").photos]
    rows = [
        {"photo": twins[0], "region": 3},
        {"photo": "pair.png", "x": 1, "y": 2, "width": 30, "height": 40},
        {"photo": "pair.png"},
        {"photo": "twin.png"},
        {"photo": "pair.png", "instance": 1, "category": "other"},
        {"photo": ["pair.png"], "region": None, "text": "words"},
    ]
    (region,), (box,), (whole,), *nothing = filled.illustrate(rows)
    assert (region.outline == filled.regions(twins[0]).mask(3)).all()
    assert (box.box, box.outline, whole.box, whole.photo.name) == ((1, 2, 30, 40), None, None, "pair.png")
    assert nothing == [[], [], []]

    assert len(twins) == 2
    for key in twins:
        assert len(filled.query("regions", {"photo": key})) == len(filled.regions(key).parent)
    with pytest.raises(NotFoundError, match=twins[1]):
        filled.query("regions", {"photo": "twin.png"})
    for query, category in [
        *[(query, "toy") for query in ("texel-counts", "part-shares", "largest-detections")],
        *[("learned-from", HTML), ("merges", "pyramid"), ("abstractions", "pyramid")],
    ]:
        rows = [row | {"category": category} for row in filled.query(query, {"category": category}) if row["photo"]]
        assert [crop.photo.key for (crop,) in filled.illustrate(rows)] == [row["key"] for row in rows] != []


@pytest.mark.full("neo4j")
def test_a_query_stops_when_it_is_cancelled(address, toys):
    with PartGraph(address, backbone="none", jobs=1) as graph:
        graph.ingest(toys / "buttons.png")
        with (
            pytest.raises(QueryError, match="cancelled"),
            graph.stream(ENDLESS, timeout=600, cancelled=lambda: True) as (_, rows),
        ):
            list(rows)
