import json
import shutil
import zipfile
from itertools import product
from pathlib import Path

import pytest
from support.scenes import write_toys
from support.stores import cli, contents, model

from partgraph import NotFoundError, PartGraph, PartgraphError, StoreError
from partgraph.store import rows
from partgraph.store.schema import REGION_CONTAINS


def test_export_and_import_lose_nothing_in_either_direction(learned, coins, discs):
    assert contents(learned) == contents(PartGraph(coins.store))
    learned.rename("coin", "penny")
    learned.import_(discs.export)
    learned.forget("disc")
    learned.export("back.zip")
    back = PartGraph("back")
    assert back.import_("back.zip").categories == 2
    assert contents(back) == contents(learned)
    assert back.import_("back.zip").photos == 0
    assert contents(back) == contents(learned)


@pytest.mark.full("neo4j")
def test_one_category_moves_into_a_store_that_has_others(learned, lorries, tmp_path):
    other = PartGraph(shutil.copytree(lorries.store, "other"))
    other.rename("toy", "coin")
    other.ingest(write_toys(tmp_path / "more", [7]))
    assert other.export("toy.zip", category="coin").photos == 4
    before = contents(learned)
    with pytest.raises(PartgraphError, match="already has a category 'coin'"):
        learned.import_("toy.zip")
    assert contents(learned) == before
    learned.rename("coin", "disc")
    learned.import_("toy.zip")
    assert model(learned, "coin") == model(other, "coin")
    assert learned.check() == []


def test_a_damaged_or_newer_export_changes_nothing(coins, tmp_path):
    content = coins.export.read_bytes()
    Path("cut.zip").write_bytes(content[:-500])
    Path("flipped.zip").write_bytes(content[:100_000] + bytes(50) + content[100_050:])
    with zipfile.ZipFile("newer.zip", "w") as file:
        file.writestr("partgraph.json", json.dumps({"format": 99}))
    for name, message in {"cut.zip": "damaged", "flipped.zip": "damaged", "newer.zip": "upgrade"}.items():
        with pytest.raises(PartgraphError, match=message):
            PartGraph().import_(name)
    assert not Path("partgraph.db").exists()


def test_export_does_not_write_over_another_file(coins):
    Path("notes.txt").write_text("mine")
    with pytest.raises(PartgraphError, match="is not partgraph's"):
        PartGraph(coins.store).export("notes.txt")
    assert Path("notes.txt").read_text() == "mine"


@pytest.mark.full("neo4j")
def test_check_notices_damage(learned):
    assert not (faults := " ".join(learned.check()))
    for damage, message in [
        ("MATCH (:Part)-[e:KIND_OF]->(:Subcategory) DELETE e", "taxonomy differs"),
        ("MATCH (r:Region {number: 3}) SET r.x = r.x + 1", "regions that differ"),
        ("MATCH (:Region {number: 3})-[e:NEIGHBOR]->(:Region) DELETE e", "one-way"),
        ("MATCH (:Region)-[e:CONTAINS]->(:Region {number: 3}) DELETE e", "one tree"),
        ("MATCH (:Region)-[e:INSTANCE_OF]->(:Part) WHERE e.occurrence = 1 DELETE e", "evidence regions"),
        ("MATCH (p:Part {name: 'whole'}) SET p.support = 1", "differ from its model"),
        ("MATCH (r:Revision {number: 1}) DETACH DELETE r", "gap"),
        ("MATCH (i:Image {name: 'grass.png'}) DETACH DELETE i", "does not have"),
        ("MATCH (:Detection)-[e:IN_IMAGE]->(:Image) DELETE e", "lacks its photo"),
        ("MATCH (r:Region {number: 3}) DETACH DELETE r", "regions instead of"),
    ]:
        assert message not in faults
        learned._store.write(lambda tx, damage=damage: tx.run(damage))
        assert message in (faults := " ".join(learned.check()))


@pytest.mark.full("neo4j")
def test_check_notices_lost_blobs(learned):
    learned._store.write(lambda tx: tx.drop([pgid for pgid in rows.pgids(tx, "Blob") if "signature" in pgid]))
    assert "search index" in " ".join(learned.check())
    learned._store.write(lambda tx: tx.drop(rows.pgids(tx, "Blob")))
    faults = " ".join(learned.check())
    assert all(lost in faults for lost in ("its pixels", "its hierarchy", "its evidence", "its model"))


def test_a_failed_transaction_leaves_nothing(learned):
    before = contents(learned)

    def fail(tx):
        tx.put("new", b"content")
        tx.drop(rows.pgids(tx, "Image"))
        rows.delete_nodes(tx, "Part", rows.pgids(tx, "Part"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learned._store.write(fail)
    assert learned._store.write(lambda tx: tx.get("new")) is None
    assert contents(learned) == before


def test_rows_keep_their_values_whatever_the_order_of_their_keys(graph):
    found = [{"pgid": "a", "name": "b"}, {"name": "c", "pgid": "d"}]
    graph._store.create("none")
    graph._store.write(lambda tx: rows.create_nodes(tx, "Collection", found))
    assert graph._store.read(lambda tx: rows.nodes(tx, "Collection", pgid=["a", "d"])) == found
    assert graph._store.read(lambda tx: rows.nodes(tx, "Collection", pgid=[])) == []


def test_links_are_found_alike_for_few_nodes_and_for_many(learned):
    def read(tx):
        every, ids = rows.links(tx, REGION_CONTAINS), rows.pgids(tx, "Region")
        for end, some in product(rows.ENDS, (ids[:5] * 2, ids[::3])):
            assert rows.links(tx, REGION_CONTAINS, end, pgid=some) == [row for row in every if row[end] in some]
        return len(ids)

    assert learned._store.read(read) > 3 * rows.ONE_BY_ONE


def test_reading_makes_no_store(graph, tmp_path):
    with pytest.raises(NotFoundError, match="no store"):
        graph.categories()
    assert list(tmp_path.iterdir()) == []


def test_a_newer_embedded_store_is_refused_untouched(coins, tmp_path):
    store = Path(shutil.copytree(coins.store, "store"))
    (store / "format").write_text("99\n")
    before = {path: path.read_bytes() for path in store.iterdir()}
    for words in (["list"], ["ingest", coins.new], ["import", coins.export]):
        assert "upgrade partgraph" in cli(*words, "--store", store).stderr
    assert {path: path.read_bytes() for path in store.iterdir()} == before


def test_other_files_and_folders_are_not_taken_for_a_store(tmp_path):
    toys = write_toys(tmp_path / "toys", [0])
    for path in (toys, toys / "toy-0.png"):
        with pytest.raises(StoreError, match="not a partgraph store"):
            PartGraph(path).ingest(toys)
    assert len(list(toys.iterdir())) == 1
