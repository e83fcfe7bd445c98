import os
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest
from support.neo4j_server import OLDEST, Neo4j, missing_tools
from support.once import common_folder, once
from support.remembering import opening_once, remembering
from support.scenes import write_toys
from threadpoolctl import threadpool_limits

from partgraph import PartGraph
from partgraph.commands import self_check
from partgraph.commands.demo import write_demo_photos
from partgraph.networks.runtime import Network

# A job in the background ignores Ctrl-C, and so would the commands that the tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="add the tests marked full, and run others at length")
    parser.addoption(
        "--require-neo4j",
        action="store_true",
        help="add the test on the oldest Neo4j, and fail where any on Neo4j would skip",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", 'full: run only with --full; full("neo4j") says so of that engine alone')
    # The workers have a core each, and BLAS's spare threads would spin on the other's.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    threadpool_limits(1)


@pytest.hookimpl(tryfirst=True)  # before xdist reads the groups
def pytest_collection_modifyitems(config, items):
    """One worker takes all tests on Neo4j, since a new server needs half a minute to plan our statements."""
    kept, left_out = [], []
    for item in items:
        engine = item.callspec.params.get("address") if hasattr(item, "callspec") else None
        if engine == "neo4j" or "server" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("neo4j"))
        long = any(not mark.args or engine in mark.args for mark in item.iter_markers("full"))
        long |= "oldest_server" in item.fixturenames and not config.getoption("--require-neo4j")
        (left_out if long and not config.getoption("--full") else kept).append(item)
    config.hook.pytest_deselected(items=left_out)
    items[:] = sorted(kept, key=lambda item: "doomed_server" in item.fixturenames)


@pytest.fixture
def full(request):
    return request.config.getoption("--full")


@pytest.fixture(autouse=True)
def clean_environment(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("NEO4J_") or name == "PARTGRAPH_STORE"]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def answers(tmp_path_factory):
    return common_folder(tmp_path_factory.getbasetemp()) / "answers"


@pytest.fixture(scope="session", autouse=True)
def remembered_networks(answers):
    """Yields the networks' own `__call__`."""
    run = Network.__call__
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Network, "__call__", remembering(run, answers))
        patch.setattr(Network, "_opened", opening_once(Network._opened))
        yield run


@pytest.fixture
def fresh_networks(remembered_networks, monkeypatch):
    """For a test whose point is that the networks answer the same again."""
    monkeypatch.setattr(Network, "__call__", remembered_networks)


@pytest.fixture(scope="session", autouse=True)
def brief_self_check(request):
    """Without --full, `learn` checks itself on one photo. Yields the usual number."""
    usual = self_check.PHOTOS
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(self_check, "PHOTOS", usual if request.config.getoption("--full") else 1)
        yield usual


@pytest.fixture
def whole_self_check(brief_self_check, monkeypatch):
    """For a test whose point is that check."""
    monkeypatch.setattr(self_check, "PHOTOS", brief_self_check)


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


@pytest.fixture
def doomed_server(server):
    """The same, for a test that restarts it. These run last, so that the others keep its plans."""
    return server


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
    return once(tmp_path_factory.getbasetemp(), learn_coins)


def learn_coins(folder):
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


@pytest.fixture(scope="session")
def discs(tmp_path_factory, coins):
    """A store that learned the first of those runs as "disc", and its export."""

    def learn_discs(folder):
        with PartGraph(folder / "store") as graph:
            graph.learn(coins.runs[0], name="disc")
            graph.export(folder / "discs.zip")
        return SimpleNamespace(store=folder / "store", export=folder / "discs.zip")

    return once(tmp_path_factory.getbasetemp(), learn_discs)


@pytest.fixture(scope="session")
def lorries(tmp_path_factory):
    """The same for four toy lorries, learned as "toy"."""
    return once(tmp_path_factory.getbasetemp(), learn_lorries)


def learn_lorries(folder):
    with PartGraph(folder / "store") as graph:
        graph.learn(write_toys(folder / "photos", range(4)), name="toy")
        graph.export(folder / "lorries.zip")
    return SimpleNamespace(store=folder / "store", export=folder / "lorries.zip")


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
