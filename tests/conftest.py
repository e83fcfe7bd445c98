import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.neo4j_server import OLDEST, Neo4j, missing_tools
from support.remembering import remembering

from partgraph import PartGraph
from partgraph.commands.demo import write_demo_photos
from partgraph.networks.runtime import Network

# A job in the background ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="run the durability tests at their full length")
    parser.addoption("--require-neo4j", action="store_true", help="fail where the Neo4j tests would skip")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("NEO4J_") or name == "PARTGRAPH_STORE"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session", autouse=True)
def remembered_networks(tmp_path_factory):
    """Yields the networks' own `__call__`."""
    folder, run = tmp_path_factory.mktemp("answers"), Network.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "__call__", remembering(run, folder))
        yield run
    shutil.rmtree(folder)


@pytest.fixture
def fresh_networks(remembered_networks, monkeypatch):
    """For a test whose point is that the networks answer the same again."""
    monkeypatch.setattr(Network, "__call__", remembered_networks)


@pytest.fixture(scope="session")
def java(request):
    if missing := missing_tools():
        stop = pytest.fail if request.config.getoption("--require-neo4j") else pytest.skip
        stop(f"The Neo4j tests need a JDK 25, Maven and OpenSSL; not found: {', '.join(missing)}")


@pytest.fixture
def oldest_server(java, clean_environment, monkeypatch, tmp_path_factory):
    server = Neo4j(tmp_path_factory.mktemp("neo4j"), OLDEST)
    monkeypatch.setenv("NEO4J_PASSWORD", server.password)
    yield server
    server.kill()


@pytest.fixture(scope="session")
def running_server(java, tmp_path_factory):
    server = Neo4j(tmp_path_factory.mktemp("neo4j"))
    yield server
    server.kill()


@pytest.fixture
def server(running_server, clean_environment, monkeypatch):
    """An empty Neo4j, with its password in the environment."""
    monkeypatch.setenv("NEO4J_PASSWORD", running_server.password)
    while running_server.run("MATCH (n) WITH n LIMIT 5000 DETACH DELETE n RETURN count(*) AS gone")[0]["gone"]:
        pass  # One transaction would not hold what the full-length tests leave.
    return running_server


@pytest.fixture(params=["embedded", "neo4j"])
def address(request, tmp_path):
    """Where an empty store can be made, on each engine."""
    return request.getfixturevalue("server").address if request.param == "neo4j" else str(tmp_path / "store")


@pytest.fixture
def graph(address):
    with PartGraph(address) as graph:
        yield graph


@pytest.fixture(scope="session")
def coins(tmp_path_factory):
    """The demo's photos, and an export of a store that learned them in two runs and saved its detections."""
    folder = tmp_path_factory.mktemp("coins")
    known, new = write_demo_photos(folder)
    runs = [sorted(known.glob("coins-2-*")), [*sorted(known.glob("coins-3-*")), known / "grass.png"]]
    with PartGraph(folder / "store") as graph:
        for photos in runs:
            graph.learn(photos, name="coin", collection="old")
        detected = graph.detect(new, save=True)
        graph.export(folder / "coins.zip")
    return SimpleNamespace(
        known=known, new=new, runs=runs, store=folder / "store", export=folder / "coins.zip", detected=detected
    )


@pytest.fixture
def learned(graph, address, coins):
    if "://" in address:
        graph.import_(coins.export)
    else:
        shutil.copytree(coins.store, address)
    return graph


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("The benchmark photos are not in ../shared")
    return folder
