"""Older formats.

The fixtures of format 1 hold toys 0 to 2 learned as "toy", its whole renamed, a saved detection in toy 3, and two
pyramids abstracted. Those of format 2 hold toys 0 to 3, two of them labelled, a verdict on toy 3, a saved detection in
toy 2, a saved search from toy 0, and the texel "dot" from two photos.

Those of format 3 have the backbone dinov2-small. They hold "coin", learned from four of the demo's photos in two runs,
with a part named "rim", twelve saved detections in coins.png and two verdicts there; two pyramids abstracted; the texel
"dot"; and a saved search.
"""

import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from support import textures
from support.once import once
from support.scenes import iou, toy, write_toys
from support.stores import command, contents

from partgraph import PartGraph
from partgraph.commands.demo import write_demo_photos
from partgraph.commands.upkeep import migrate
from partgraph.store import categories, statements
from partgraph.store.schema import FORMAT

FIXTURES = Path(__file__).parents[1] / "fixtures"
TO_FORMAT_1 = [
    "MATCH (n:Subcategory|Tally) DETACH DELETE n",
    "MATCH ()-[r:ALIKE|OCCURS_WITH]->() DELETE r",
    "MATCH (b:Blob) WHERE split(b.pgid, '/')[-1] IN ['hierarchy', 'signature', 'layout', 'sketch'] DELETE b",
    "MATCH (s:Store) SET s.format = 1",
    "DROP CONSTRAINT partgraph_Subcategory",
]


@pytest.fixture(scope="module")
def imported(tmp_path_factory):
    return PartGraph(once(tmp_path_factory.getbasetemp(), import_format_1))


def import_format_1(folder):
    PartGraph(folder).import_(FIXTURES / "format-1-export.zip")
    return folder


@pytest.fixture
def old(request, address):
    """The address of a store of format 1."""
    if "://" not in address:
        shutil.unpack_archive(FIXTURES / "format-1-store.tar.xz", address)
        return address
    with PartGraph(address) as graph:
        graph.import_(FIXTURES / "format-1-export.zip")
    for statement in TO_FORMAT_1:
        request.getfixturevalue("server").run(statement)
    return address


def sample(graph, name):
    return [
        cells.tokens.tobytes() for cells in graph._store.read(partial(categories.require, name=name)).category.sample
    ]


def test_format_1_opens_whole(imported, tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1-store.tar.xz", "partgraph.db")
    graph = PartGraph()
    assert graph.check() == []
    assert contents(graph) == contents(imported)
    assert graph.query("parts", {"category": "toy"})[0].items() >= {"part": "lorry", "support": 3}.items()
    assert [row["photo"] for row in graph.query("weakest-detections", {"category": "toy"})] == ["toy-3.png"]
    assert len(graph.query("meta-regions", {"category": "pyramid"})) > 1
    assert {branch.parent for branch in graph.taxonomy()} >= {"toy", "pyramid"}
    assert graph.query("MATCH (t:Tally) RETURN sum(t.found) AS found") == [{"found": 1}]
    assert {item.photo for item in graph.similar("toy-3.png", top=3)} == {"toy-0.png", "toy-1.png", "toy-2.png"}
    graph.rollback("pyramid", 1)
    graph.rollback("toy", 1)
    new = write_toys(tmp_path / "new", [9])
    assert iou(graph.detect(new, categories="toy").photos[0].detections[0].mask.to_array(), toy(9)[1]) > 0.9
    assert graph.learn(new, name="toy").categories[0].category.photos == 4


@pytest.mark.full("neo4j")
def test_format_2_opens_whole(graph, tmp_path):
    shutil.unpack_archive(FIXTURES / "format-2-store.tar.xz", "old")
    old = PartGraph("old")
    graph.import_(FIXTURES / "format-2-export.zip")
    assert old.check() == []
    assert contents(old) == contents(graph)
    assert [(item.name, item.photos) for item in graph.categories()] == [("dot", 2), ("toy", 4)]
    assert [verdict.correct for verdict in graph.verdicts("toy")] == [True]
    assert len(graph.query("similar", {"photo": "toy-0.png"})) == 2
    assert graph.forget_photos(textures.discs(12, 9, 120)[0]) == ["dot"]
    assert graph.detect(textures.discs(12, 6, 80, seed=1)[0], categories="dot").instances == 12
    assert graph.learn(write_toys(tmp_path / "new", [9]), name="toy").categories[0].category.photos == 5
    assert graph.check() == []


@pytest.mark.full("neo4j")
def test_format_3_opens_whole(graph, tmp_path):
    shutil.unpack_archive(FIXTURES / "format-3-store.tar.xz", "old")
    old = PartGraph("old")
    graph.import_(FIXTURES / "format-3-export.zip")
    assert old.check() == []
    assert contents(old) == contents(graph)
    listed = [(item.name, item.revision, item.photos, item.occurrences, item.parts) for item in graph.categories()]
    assert listed == [("coin", 5, 5, 19, 14), ("dot", 1, 1, 11, 1), ("pyramid", 1, 2, 2, 10)]
    assert [(change.photos, change.occurrences) for change in graph.history("coin")][-1] == (5, 19)
    assert graph.category_graph("coin").nodes["rim"]["support"] == 17
    assert [(verdict.correct, verdict.mask.area) for verdict in graph.verdicts("coin")] == [(True, 2456), (False, 2200)]
    assert [row["instances"] for row in graph.query("instances-per-photo", {"category": "coin"})] == [12]
    assert len(graph.query("similar", {"photo": "coins-2-0.png"})) == 2
    assert len(graph.query("meta-regions", {"category": "pyramid"})) > 1
    new = write_demo_photos(tmp_path)[1]
    assert sample(graph, "coin") == sample(old, "coin") != []
    assert [len(photo.detections) for photo in graph.detect(new).photos] == [0, 12, 0]
    graph.rollback("coin", 1)
    assert "rim" not in graph.category_graph("coin") and sample(graph, "coin")
    assert graph.detect(new / "coins.png").instances == 12
    assert graph.check() == []


@pytest.mark.full("neo4j")
def test_a_migration_that_was_cut_short_is_finished_by_several_at_once(old, imported):
    def opened(_):
        with PartGraph(old) as graph:
            return graph.taxonomy()

    with PartGraph(old) as graph:
        engine, steps = graph._store.engine, iter(range(2))
        with pytest.raises(StopIteration):  # The photos are done, and the taxonomy is not.
            migrate(engine, lambda work: (next(steps), engine.write(work))[1])
        assert engine.exists() and engine.is_outdated()
        assert engine.write(lambda tx: tx.run(statements.TAKE_TURN)) == [{"format": FORMAT}]  # Format 1 refuses that.
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(opened, range(3))) == [imported.taxonomy()] * 3
        assert contents(graph) == contents(imported)
        assert not engine.is_outdated()


@pytest.mark.full
def test_a_kill_during_a_migration_loses_nothing(imported):
    for delay in range(30):
        shutil.unpack_archive(FIXTURES / "format-1-store.tar.xz", store := Path(f"store{delay}"))
        process = subprocess.Popen(command("list", "--store", store), stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        while not any(store.glob("graph.lbug.*")) and process.poll() is None:
            time.sleep(0.001)
        time.sleep(delay * 0.02)
        process.kill()
        process.communicate()
        assert contents(PartGraph(store)) == contents(imported)
