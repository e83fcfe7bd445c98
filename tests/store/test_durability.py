"""Kills, restarts, full disks and rivals for the store. With --full they run at the length that the manual quotes."""

import random
import shutil
import subprocess
import time
from pathlib import Path

import pytest
from support.scenes import write_toys
from support.stores import cli, command

from partgraph import NotFoundError, PartGraph
from partgraph.store import rows

resource = pytest.importorskip("resource", reason="File size limits need a POSIX system")

NONE = ["--backbone", "none"]  # so that more of each run is spent in the store


def start(*words):
    return subprocess.Popen(command(*words), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def stored(graph):
    try:
        return {row["key"] for row in graph.query("photos")}
    except NotFoundError:
        return set()


def wait_until(condition, process):
    while not condition() and process.poll() is None:
        time.sleep(0.002)


@pytest.mark.full("neo4j")
def test_kills_lose_nothing(graph, address, tmp_path, full):
    """Half of the kills come at any moment, and half just after a write has begun."""
    rng, photos, killed, writing = random.Random(0), 0, 0, request_in_progress(address)
    each, longest = (18, 5) if full else (4, 2)  # photos a round, and seconds before a kill
    while killed < (50 if full else 2):
        toys = write_toys(tmp_path / f"toys{photos}", range(photos, photos + each))
        photos += each
        words = ["learn", toys, "--name", "toy", *NONE, "--store", address]
        for _ in range(2):
            before, history = stored(graph), graph.history() if stored(graph) else []
            process = start(*(words if rng.random() < 0.7 else ["ingest", toys, *words[4:]]))
            if aimed := killed % 2:
                wait_until(writing, process)
            time.sleep(rng.uniform(0, 0.15 if aimed else longest))
            killed += process.poll() is None
            process.kill()
            process.communicate()
            assert stored(graph) >= before
            if stored(graph):
                assert graph.check() == []
                assert graph.history()[: len(history)] == history
        missing = photos - len(stored(graph))
        with PartGraph(address, backbone="none") as again:
            assert again.ingest(toys).added == missing
            again.learn(toys, name="toy")
        assert len(graph.query("learned-from", {"category": "toy"})) == photos
    assert graph.check() == []


def request_in_progress(address):
    """A test of whether a write has begun."""
    if "://" not in address:
        return lambda: any(Path(address).glob("graph.lbug.*")) or any(Path(address).glob("blobs.sqlite-journal"))
    engine = PartGraph(address)._store.engine
    busy = "SHOW TRANSACTIONS WHERE currentQuery STARTS WITH 'UNWIND $rows'"
    return lambda: engine.read(lambda tx: tx.run(busy))


@pytest.mark.full
def test_a_run_outlasts_a_restart_of_neo4j(doomed_server, tmp_path):
    server, photos = doomed_server, 36  # The first 16 are stored together.
    words = ["learn", write_toys(tmp_path / "toys", range(photos)), "--name", "toy", *NONE, "--store", server.address]
    process = start(*words)
    wait_until(lambda: server.run("MATCH (i:Image) RETURN i LIMIT 1"), process)
    assert process.poll() is None
    server.kill()
    server.start()
    if process.wait():
        assert "during a commit" in process.stderr.read()
        assert cli(*words).returncode == 0
    with PartGraph(server.address) as graph:
        assert (graph.check(), len(graph.query("learned-from", {"category": "toy"}))) == ([], photos)


def test_a_full_disk_leaves_the_embedded_store_whole(tmp_path, full):
    PartGraph("first", backbone="none").learn(write_toys(tmp_path / "old", range(3)), name="toy")
    words = ["learn", write_toys(tmp_path / "new", range(3, 7)), "--name", "toy"]
    size, failures = Path("first/graph.lbug").stat().st_size, 0
    for limit in [size * step // 10 for step in range(16)] if full else [100_000]:
        shutil.rmtree("partgraph.db", ignore_errors=True)
        shutil.copytree("first", "partgraph.db")
        done = cli(*words, preexec_fn=lambda limit=limit: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
        assert done.returncode == 0 or (done.returncode == 1 and "disk has room" in done.stderr), done.stderr
        failures += done.returncode
        assert PartGraph().check() == []
        assert PartGraph().learn(words[1], name="toy").categories[0].category.photos == 7
    assert failures


@pytest.mark.full
def test_a_full_disk_leaves_neo4j_whole(doomed_server, tmp_path):
    server, words = doomed_server, ["--name", "toy", "--store", doomed_server.address]
    with PartGraph(server.address, backbone="none") as graph:
        graph.learn(write_toys(tmp_path / "old", range(3)), name="toy")
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (1, 1))
    done = cli("learn", write_toys(tmp_path / "new", range(3, 6)), *words)
    server.kill()
    server.start()
    assert done.returncode == 1 and "disk" in done.stderr, done.stderr
    with PartGraph(server.address) as graph:
        assert graph.check() == []
        assert graph.learn(tmp_path / "new", name="toy").categories[0].category.photos == 6


def test_rival_processes_lose_no_update(graph, address, tmp_path, full):
    """Their folders overlap by one photo."""
    rivals, each = (4, 20) if full else (2, 2)
    folders = [write_toys(tmp_path / f"toys{n}", range(n * each, (n + 1) * each + 1)) for n in range(rivals)]
    for process in [start("learn", folder, "--name", "toy", *NONE, "--store", address) for folder in folders]:
        assert process.wait() == 0, process.stderr.read()
    (category,) = graph.categories()
    assert (category.photos, category.occurrences, category.revision) == (rivals * each + 1, rivals * each + 1, rivals)
    assert graph.check() == []


@pytest.mark.full
def test_a_query_is_answered_in_the_middle_of_an_ingest(graph, address, tmp_path):
    process, counts = start("ingest", write_toys(tmp_path / "toys", range(36)), *NONE, "--store", address), set()
    while process.poll() is None:
        counts.add(len(stored(graph)))
        time.sleep(0.1)
    assert process.returncode == 0
    assert counts & {16, 32}


@pytest.mark.full
def test_the_embedded_store_survives_many_writes_and_stays_small(coins, tmp_path):
    graph, cycles = PartGraph("store"), 2000
    graph.import_(coins.export)
    name = "whole"
    for cycle in range(cycles):
        if cycle % 20 == 19:
            graph.ingest(write_toys(tmp_path / f"toy{cycle}", [cycle]))
        else:
            graph.rename("coin", f"name {cycle}", part=name)
            name = f"name {cycle}"
    assert graph.check() == []
    assert len(graph.history("coin")) == 2 + cycles - cycles // 20
    photos = graph._store.read(lambda tx: len(rows.pgids(tx, "Image")))
    size = sum(path.stat().st_size for path in Path("store").iterdir())
    print(f"{size / 1e6:.1f} MB for {photos} photos after {cycles} cycles")
    assert size < 20e6 + 1e6 * photos
