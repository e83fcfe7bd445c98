"""Users' Cypher reads the graph, and does nothing else."""

from pathlib import Path

import pytest
from support.cypher import REFUSED, REFUSED_BY_NEO4J, admitted

from partgraph import PartGraph, QueryError

READS = {
    "CYPHER 25 MATCH (s:Store) RETURN s.backbone AS x": "none",
    "CYPHER 5 RETURN 1 AS x;": 1,
    "LET n = 2 RETURN n AS x": 2,
    "RETURN coll.sort([2, 1]) AS x": [1, 2],
    'RETURN 1 AS a NEXT RETURN s"load { a + 1 }" AS x': "load 2",
    "WHEN false THEN RETURN 1 AS x ELSE RETURN 2 AS x": 2,
    "UNWIND [3, 1, 2] AS n FILTER n > 1 ORDER BY n SKIP 1 LIMIT 1 RETURN n AS x": 3,
    "WITH {call: 1} AS load, 2 AS extra RETURN load.call + extra + $use AS x // SHOW SETTINGS": 7,
    r"RETURN 'LOAD CSV \u00e9 \\users extra.coll.sort()' AS x": "LOAD CSV é \\users extra.coll.sort()",
    "MATCH (s:Store) CALL (s) { RETURN 1 AS n UNION RETURN 2 AS n } RETURN sum(n) AS x": 3,
    "MATCH (s:Store) OPTIONAL MATCH p = ANY SHORTEST (s) (()-->())+ (:Part) RETURN count(p) AS x": 0,
    "MATCH (a:Part), (b:Image), p = shortestPath((a)-[*]-(b)) RETURN count(p) AS x": 0,
    "MATCH (a) ((b)-[r]->(c) WHERE b.area > c.area){1,3} (d) WHERE NOT (d)-->() RETURN count(DISTINCT d) AS x": 0,
    "MATCH (s:Store) WHERE EXISTS { (s)-->() } OR s.format > 0 RETURN [(s)-[*1..2]->(n) | n] AS x": [],
    "RETURN point.distance(point({x: 0, y: 0}), point({x: 3, y: 4})) AS x": 5,
}


@pytest.fixture
def empty(graph):
    graph._store.create("none")
    return graph


@pytest.fixture
def on_server(server):
    (server.home / "import" / "own.csv").write_text("private\n")
    with PartGraph(server.address) as graph:
        graph._store.create("none")
        yield graph


def test_what_does_more_than_read_is_refused(empty):
    Path("own.csv").write_text("private\n")
    assert admitted(empty, REFUSED) == []
    assert empty.query("MATCH (n) RETURN n.backbone AS backbone") == [{"backbone": "none"}]
    assert not list(Path().glob("leak*"))


def test_the_engine_itself_refuses_writes(empty):
    with pytest.raises(QueryError), empty._store.engine.query("CREATE (:Blob {pgid: 'x'})", {}, 5, named=True) as table:
        list(table[1])


def test_what_neo4j_would_run_is_refused(on_server, server):
    assert server.run(REFUSED_BY_NEO4J[1]) == [{"x": "private"}]
    for cypher in REFUSED_BY_NEO4J:
        server.run(cypher)
        with pytest.raises(QueryError, match=r"only reads|ASCII"):
            on_server.query(cypher)


def test_an_operator_that_is_not_known_to_read_is_refused(on_server):
    with pytest.raises(QueryError, match="cannot use TransactionApply"):
        on_server.query("MATCH (n) CALL (n) { RETURN 1 AS a } IN TRANSACTIONS RETURN a")


def test_neo4j_reads_in_any_cypher_that_it_knows(on_server):
    for cypher, value in READS.items():
        assert on_server.query(cypher, {"use": 4, "unneeded": object()}) == [{"x": value}], cypher


def test_mistakes_are_named_as_they_were_typed(on_server):
    with pytest.raises(QueryError, match="needs --param a=… --param load=…"):
        on_server.query('RETURN s"{ $load }", $a, $b, "$c"', {"b": 1})
    with pytest.raises(QueryError, match=r"`house` not defined \(line 2, column 8\)"):
        on_server.query("MATCH (n)\nRETURN house")
    with pytest.raises(QueryError, match="no named query 'prts'"):
        on_server.query("prts")
