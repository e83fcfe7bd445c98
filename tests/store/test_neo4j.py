from concurrent.futures import ThreadPoolExecutor

import py2neo
import pytest
from support.cypher import REFUSED, REFUSED_BY_NEO4J, admitted
from support.scenes import write_toys
from support.stores import cli

from partgraph import PartGraph, StoreError
from partgraph.store.schema import INDEXED, NODES

FOREIGN = """MATCH (n {mine: true}) OPTIONAL MATCH (n)-[r]->(m {mine: true})
RETURN n, labels(n) AS labels, type(r) ORDER BY labels"""


@pytest.mark.parametrize("scheme", ["neo4j", "bolt+ssc", "neo4j+ssc"])
def test_every_scheme_works(server, lorries, scheme):
    with PartGraph(f"{scheme}://127.0.0.1:{server.port}") as graph:
        graph.import_(lorries.export)
        assert graph.categories()[0].name == "toy"
    for kind, count in (("CONSTRAINTS", len(NODES)), ("INDEXES", len(NODES) + len(INDEXED))):
        assert len(server.run(f"SHOW {kind} WHERE name STARTS WITH 'partgraph_'")) == count


def test_many_can_make_the_store_at_once(server):
    for kind in ("CONSTRAINT", "INDEX"):
        for row in server.run(f"SHOW {kind} WHERE name STARTS WITH 'partgraph_'"):
            server.run(f"DROP {kind} {row['name']}")

    def create(_):
        with PartGraph(server.address) as graph:
            graph._store.create("none")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(4)))
    assert len(server.run("MATCH (s:Store) RETURN s")) == 1
    assert len(server.run("SHOW INDEXES WHERE name STARTS WITH 'partgraph_'")) == len(NODES) + len(INDEXED)


def test_an_untrusted_certificate_is_refused(server):
    with PartGraph(f"bolt+s://127.0.0.1:{server.port}") as graph, pytest.raises(StoreError, match="cannot be reached"):
        graph.categories()


def test_nodes_of_others_are_never_touched(server, coins, tmp_path):
    for label in NODES:
        server.run(f"CREATE (:{label} {{mine: true, name: 'coin', revision: 1, number: 1, format: 9, support: 1}})")
    server.run("MATCH (c:Category), (p:Part) CREATE (c)-[:HAS_PART]->(p)")
    before = server.run(FOREIGN)
    with PartGraph(server.address) as graph:
        graph.import_(coins.export)
        server.run("MATCH (c:Category), (p:Part {mine: true}) WHERE c.pgid IS NOT NULL CREATE (c)-[:HAS_PART]->(p)")
        graph.learn(name="coin")
        assert len(graph.query("parts", {"category": "coin"})) == graph.categories()[0].parts
        graph.rename("coin", "disc")
        graph.rollback("disc", 1)
        graph.forget_photos(coins.runs[0][0])
        assert graph.check() == []
        assert graph.export("all.zip").photos == 12
        graph.forget("coin")
    assert server.run(FOREIGN) == before


def test_passwords_stay_secret(server, tmp_path):
    toys = write_toys(tmp_path / "toys", [0])
    good = cli("ingest", toys, "--backbone", "none", "--store", server.address)
    wrong = cli("list", "--store", server.address, env={"NEO4J_PASSWORD": f"{server.password}x"})
    inline = cli("list", "--store", f"bolt://neo4j:{server.password}@127.0.0.1:{server.port}")
    asked = cli("list", "--store", f"{server.address}?password={server.password}")
    assert (good.returncode, wrong.returncode, inline.returncode, asked.returncode) == (0, 1, 1, 1)
    assert "refused the login" in wrong.stderr and "NEO4J_PASSWORD" in inline.stderr
    assert server.password not in str([(done.stdout, done.stderr) for done in (good, wrong, inline, asked)])
    assert server.password not in str(server.run("MATCH (n) RETURN n"))


def test_a_newer_store_is_refused_untouched(server, coins):
    server.run("CREATE (:Store {pgid: 'store', format: 99})")
    with PartGraph(server.address) as graph, pytest.raises(StoreError, match="upgrade partgraph"):
        graph.import_(coins.export)
    assert server.run("MATCH (n) RETURN n") == [{"n": {"pgid": "store", "format": 99}}]


def test_the_oldest_server_works(oldest_server, coins):
    with PartGraph(oldest_server.address) as graph:
        graph.import_(coins.export)
        graph.rename("coin", "disc")
        assert len(graph.detect(coins.new / "coins.png", save=True).photos[0].detections) == 12
        assert graph.check() == []
        assert graph.query("MATCH (c:Category) RETURN c.name AS load") == [{"load": "disc"}]
        assert admitted(graph, REFUSED + REFUSED_BY_NEO4J) == []


@pytest.mark.parametrize("address", ["http://127.0.0.1:{}", "https://127.0.0.1:{}/db", "://{}", "bolt://[{}"])
def test_an_address_of_another_kind_gets_a_message(server, address):
    with pytest.raises(StoreError, match="bolt://HOST:PORT"):
        PartGraph(address.format(server.port))


def test_py2neo_reads_a_category(server, coins):
    with PartGraph(server.address) as graph:
        graph.import_(coins.export)
        expected = dict(graph.category_graph("coin").nodes(data="support"))
    client = py2neo.Graph(server.address, auth=("neo4j", server.password))
    category = client.nodes.match("Category", name="coin").first()
    assert {
        link.end_node["name"]: link.end_node["support"] for link in client.match((category,), "HAS_PART")
    } == expected
