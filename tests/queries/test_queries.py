import csv
import io
import json
from collections import Counter

import networkx as nx
import pytest

from partgraph import NotFoundError, PartGraph, QueryError
from partgraph.formats.tables import write_rows
from partgraph.queries.named import NAMED
from partgraph.store import rows

COIN = {"category": "coin"}


def test_named_queries_give_the_same_on_both_engines(server, coins):
    with PartGraph(server.address) as graph, PartGraph(coins.store) as embedded:
        graph.import_(coins.export)
        for part in list(graph.category_graph("coin"))[:4]:
            for name in NAMED:
                if part == "whole" or name in ("neighbours", "missing-part"):
                    given = COIN | {"part": part, "photo": "coins.png"}
                    assert graph.query(name, given) == embedded.query(name, given), name


@pytest.mark.full("neo4j")
def test_named_queries_about_a_category(learned):
    parts = learned.category_graph("coin")
    supports = [(row["part"], row["support"]) for row in learned.query("parts", COIN)]
    assert supports[0] == ("whole", 5 * 4 + 4 * 6)
    assert dict(supports) == dict(parts.nodes(data="support"))
    assert [support for _, support in supports] == sorted(dict(supports).values(), reverse=True)
    assert nx.is_arborescence(nx.DiGraph((a, b) for a, b, kind in parts.edges(keys=True) if kind == "CONTAINS"))
    for part in list(parts)[:4]:
        given, edges = COIN | {"part": part}, list(parts.out_edges(part, keys=True, data="strength"))
        assert {row["part"] for row in learned.query("subparts", given)} == {
            b for _, b, kind, _ in edges if kind == "CONTAINS"
        }
        assert {row["neighbour"]: row["strength"] for row in learned.query("neighbours", given)} == {
            b: s for _, b, _, s in edges if s
        }
        assert (
            len({(row["photo"], row["occurrence"]) for row in learned.query("evidence", given)}) == dict(supports)[part]
        )
    assert Counter(row["occurrences"] for row in learned.query("learned-from", COIN)) == {0: 1, 4: 5, 6: 4}


@pytest.mark.full("neo4j")
def test_named_queries_about_photos(learned, coins):
    assert len(learned.query("photos")) == 13
    regions, hierarchy = learned.query("regions", {"photo": "cat.png"}), learned.hierarchy_graph(coins.new / "cat.png")
    assert regions[0] == {
        "region": len(regions) - 1,
        "depth": 0,
        "area": 1,
        "x": 0,
        "y": 0,
        "width": 451,
        "height": 300,
    }
    assert nx.utils.graphs_equal(hierarchy, learned.hierarchy_graph("cat.png"))
    tree = nx.DiGraph((a, b) for a, b, kind in hierarchy.edges(keys=True) if kind == "CONTAINS")
    assert nx.shortest_path_length(tree, len(regions) - 1) == {row["region"]: row["depth"] for row in regions}


@pytest.mark.full("neo4j")
def test_named_queries_about_detections(learned, coins):
    learned.detect(coins.new, save=True)  # Saving again replaces.
    found = dict(enumerate(coins.detected.photos[1].detections, 1))
    counts = [(row["photo"], row["instances"]) for row in learned.query("instances-per-photo", COIN)]
    assert counts == [("coins.png", 12), ("cat.png", 0), ("gravel.png", 0)]
    assert [row["score"] for row in learned.query("weakest-detections", COIN)] == sorted(
        d.score for d in found.values()
    )
    assert learned.query("largest-detections", COIN)[0]["instance"] == max(found, key=lambda n: found[n].mask.area)
    shares = {(row["instance"], row["part"]): row["share"] for row in learned.query("part-shares", COIN)}
    assert shares == {(n, part.name): part.mask.area / d.mask.area for n, d in found.items() for part in d.parts}
    explained = {
        (row["instance"], row["part"]): row["likeness"] for row in learned.query("explain", {"photo": "coins.png"})
    }
    assert explained == {(n, match.name): match.likeness for n, d in found.items() for match in d.matches}
    part = next(name for d in found.values() for name in d.missing)
    lacking = [n for n, d in found.items() if part not in {item.name for item in d.parts + d.matches}]
    assert [row["instance"] for row in learned.query("missing-part", COIN | {"part": part})] == lacking


@pytest.mark.full("neo4j")
def test_categories_in_one_photo_are_counted_together(learned, coins, discs):
    assert learned.query("together") == []
    learned.import_(discs.export)
    learned.detect(coins.new / "coins.png", categories="disc", save=True)
    assert learned.query("together") == [{"one": "coin", "other": "disc", "photos": 1}]


@pytest.mark.full("neo4j")
def test_misspelt_names_and_missing_parameters_are_errors(learned):
    for name, given in [
        ("parts", {"category": "con"}),
        ("neighbours", COIN | {"part": "x"}),
        ("regions", {"photo": "x"}),
    ]:
        with pytest.raises(NotFoundError):
            learned.query(name, given)
    with pytest.raises(QueryError, match="--param category"):
        learned.query("parts")
    with pytest.raises(QueryError, match="failed"):
        learned.query("MATCH (n RETURN n")


def test_reading_cypher_runs(learned):
    cypher = """// CREATE, in a comment
        MATCH (c:Category {name: $name})-[e:HAS_PART]->(p:Part {name: 'whole'}) /* DELETE; */
        WITH c, p, {`set`: 'it\\'s; DELETE // kept'} AS m RETURN c, m.`set` AS `create`, sum(p.number) + 2 AS n;"""
    (row,) = learned.query(cypher, {"name": "coin", "unused": 1})
    (category,) = learned._store.read(lambda tx: rows.nodes(tx, "Category"))
    assert row == {"c": category, "create": "it's; DELETE // kept", "n": 2}
    (row,) = learned.query("MATCH p = (:Image {name: 'cat.png'})-[:ROOT*1..2]->(:Region) RETURN p")
    assert (row["p"]["nodes"][0]["name"], row["p"]["relationships"]) == ("cat.png", [{}])


def test_the_time_limit_stops_a_query(learned):
    endless = (
        "MATCH (a:Region), (b:Region), (c:Region), (d:Region) WHERE a.area + b.area < c.area * d.area RETURN count(*)"
    )
    with pytest.raises(QueryError, match=r"more than 0\.5 seconds"):
        learned.query(endless, timeout=0.5)


def test_the_time_limit_holds_where_the_embedded_engine_ignores_it(coins):
    with pytest.raises(QueryError, match=r"more than 0\.1 seconds"):
        PartGraph(coins.store).query("UNWIND range(1, 100000000) AS x RETURN count(x)", timeout=0.1)


def test_a_slow_reader_does_not_hold_up_a_writer(learned):
    with learned.stream("parts", COIN) as (_, rows):
        learned.rename("coin", "disc")
        assert next(rows)[0] == "whole"


def written(rows, style):
    write_rows(file := io.StringIO(), ["=a"], [[value] for value in rows], style)
    return file.getvalue()


def test_text_stays_text_in_every_format():
    cells = [row[0] for row in csv.reader(io.StringIO(written(["=1+1", " @x", "-2", -2, "a;=b", "é\n"], "csv")))]
    assert cells == ["'=a", "'=1+1", "' @x", "'-2", "-2", "a;=b", "é\n"]
    assert json.loads(written(["=1+1", float("nan"), b"ab"], "json")) == [
        {"=a": v} for v in ("=1+1", None, "<2 bytes>")
    ]
    assert json.loads(written([], "json")) == []
    assert "[bold]x :smile: \\x1b[2J" in written(["[bold]x :smile: \x1b[2J"], "table")
    assert sum(line.strip().isdigit() for line in written(range(1200), "table").splitlines()) == 1200
