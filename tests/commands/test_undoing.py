"""What `rollback` takes back comes back whole, saved detections included."""

import io
import shutil

import numpy as np
import pytest
from support.scenes import write_toys
from support.stores import contents, toy_graph

from partgraph import PartGraph, PartgraphError
from partgraph.store import rows


@pytest.fixture
def toys(graph, address, tmp_path_factory):
    made = toy_graph(tmp_path_factory.getbasetemp())
    if "://" in address:
        graph.import_(made.with_suffix(".zip"))
    else:
        shutil.copytree(made, address)
    return graph


def saved(graph):
    """The detections, their outlines and links, where they were searched for, and the context."""
    words = ("Detection", "Outline", "SEARCHED", "OCCURS_WITH", "Tally")
    return {name: found for name, found in contents(graph).items() if any(word in name for word in words)}


def names(graph):
    return [item.name for item in graph.categories()]


@pytest.mark.full("neo4j")
def test_forgetting_keeps_saved_detections_through_an_export(toys):
    before = saved(toys)
    assert all(found for name, found in before.items() if "MetaRegion" not in name)
    toys.forget("toy")
    assert len(saved(toys)["Detection"]) < len(before["Detection"])
    toys.export("all.zip")
    toys.rollback("toy")
    assert (saved(toys), contents(toys)["Stash"], toys.check()) == (before, [], [])
    (moved := PartGraph("moved")).import_("all.zip")
    assert moved.check() == []
    moved.rollback("toy")
    assert saved(moved) == before


@pytest.mark.full("neo4j")
def test_a_merge_is_undone_and_redone_in_one_step(toys):
    before = saved(toys)
    toys.merge("toy", "lorry")
    merged = saved(toys)
    toys.rename("toy", "lorry")
    toys.rollback("lorry", 1)
    assert (names(toys), saved(toys)) == (["lorry", "toy"], before)
    toys.rollback("toy", 3)
    assert (names(toys), saved(toys), toys.check()) == (["lorry"], merged, [])
    toys.rollback("lorry", 1)
    toys.rollback("lorry")  # Rolling back both, one after the other, comes to the same.
    assert (names(toys), saved(toys), toys.check()) == (["lorry", "toy"], before, [])


@pytest.mark.full
def test_a_merge_is_not_undone_into_a_name_that_is_taken(toys, tmp_path):
    toys.merge("toy", "lorry")
    toys.learn(write_toys(tmp_path / "more", range(3)), name="van")
    toys.rename("van", "lorry")
    before = contents(toys)
    with pytest.raises(PartgraphError, match="already a category 'lorry'"):
        toys.rollback("toy")
    assert contents(toys) == before


@pytest.mark.full
def test_a_name_that_was_learned_anew_has_its_own_detections(toys, tmp_path):
    first, photos = saved(toys), write_toys(tmp_path / "more", range(3))
    toys.forget("toy")
    toys.learn(photos, name="toy")
    toys.detect(photos, categories="toy", save=True)
    second = saved(toys)
    toys.rollback("toy", 1)
    assert saved(toys) == first != second
    toys.rollback("toy")
    assert (saved(toys), toys.check()) == (second, [])


@pytest.mark.full("neo4j")
def test_a_forgotten_photo_leaves_what_is_kept_for_rollback(toys):
    (key,) = [row["key"] for row in toys.query("photos") if row["photo"] == "toy-5.png"]
    toys.forget("toy")
    toys.forget_photos("toy-5.png")
    left = contents(toys)
    assert key not in str(left | {"blobs": list(left["blobs"])})
    toys.rollback("toy")
    assert [row["photo"] for row in toys.query("instances-per-photo", {"category": "toy"})] == ["toy-4.png"]
    assert toys.check() == []
    toys.forget("toy")
    toys._store.write(lambda tx: tx.drop(rows.pgids(tx, "Stash")))
    assert "lost saved detections" in " ".join(toys.check())


@pytest.mark.full
def test_links_to_parts_come_back_with_the_parts(toys, tmp_path):
    toys.learn(write_toys(tmp_path / "more", range(6, 10)), name="toy")
    toys.detect(photos := write_toys(tmp_path / "found", [4, 5]), categories="toy", save=True)
    before = saved(toys)
    toys.rollback("toy", 1)
    assert len(saved(toys)["Detection-MATCHED-Part"]) < len(before["Detection-MATCHED-Part"])
    assert toys.check() == []
    toys.forget("toy")
    toys.rollback("toy", 2)
    assert saved(toys) == before
    toys.rollback("toy", 1)
    toys.detect(photos, categories="toy", save=True)  # These take no links of those that they replace.
    before = saved(toys)
    toys.rollback("toy", 2)
    assert saved(toys) == before


@pytest.mark.full
def test_an_abstracted_class_keeps_its_links_to_meta_regions(address, tmp_path, request):
    request.addfinalizer((graph := PartGraph(address, backbone="none")).close)
    graph.abstract(photos := write_toys(tmp_path / "toys", range(2)), name="toy")
    graph.detect(photos, save=True)
    before = saved(graph)
    assert before["Detection-SHOWS-MetaRegion"]
    graph.rename("toy", "lorry")
    graph.rollback("lorry")
    assert saved(graph) == before
    graph.forget("toy")
    graph.rollback("toy")
    assert (saved(graph), graph.check()) == (before, [])
    graph.forget_photos("toy-0.png")  # The closure of the other exemplar has other regions under the same ids.
    assert (saved(graph)["Detection-SHOWS-MetaRegion"], graph.check()) == ([], [])


@pytest.mark.full("neo4j")
def test_check_allows_for_another_system_and_its_rounding(toys):
    def rewrite(tx, factor):
        for pgid in [pgid for pgid in rows.pgids(tx, "Blob") if pgid.endswith("/sketch")]:
            arrays = dict(np.load(io.BytesIO(tx.get(pgid))))
            np.savez_compressed(file := io.BytesIO(), **arrays | {"looks": arrays["looks"] * np.float32(factor)})
            tx.drop([pgid])
            tx.put(pgid, file.getvalue())
        tx.run("MATCH (s:Subcategory) SET s.area = s.area * $factor", factor=factor)

    toys._store.write(lambda tx: rewrite(tx, 1 + 2e-7))
    assert toys.check() == []
    toys._store.write(lambda tx: rewrite(tx, 1.01))
    assert "taxonomy differs" in " ".join(toys.check())
