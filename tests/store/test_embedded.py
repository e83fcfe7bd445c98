"""What only the embedded store has to get right: its files, its address space and its mounts."""

import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from support.scenes import write_toys
from support.stores import contents, toy_graph

from partgraph import PartGraph, PartgraphError, StoreError
from partgraph.store import rows

FIXTURES = Path(__file__).parents[1] / "fixtures"
SECRET = "toy-0.png"


@pytest.fixture
def store(tmp_path_factory):
    return Path(shutil.copytree(toy_graph(tmp_path_factory.getbasetemp()), "it's [a] *store?"))


def holding(folder, text):
    return [path.name for path in folder.rglob("*") if path.is_file() and text.encode() in path.read_bytes()]


def python(script, *words, before=()):
    done = subprocess.run([*before, sys.executable, "-c", script, *map(str, words)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def read_only(folder):
    """The start of a command that sees the folder on a read-only mount."""
    mount = 'mount --bind "$0" "$0" && mount -o remount,bind,ro "$0" && exec "$@"'
    words = ["unshare", "-rm", "sh", "-c", mount, str(folder.absolute())]
    if not shutil.which("unshare") or subprocess.run([*words, "true"], capture_output=True).returncode:
        pytest.skip("A read-only mount needs Linux's user namespaces")
    return words


def test_a_forgotten_photos_name_is_in_no_file(store):
    graph = PartGraph(store)
    graph.judge("toy", SECRET, True)
    assert holding(store, SECRET) == ["graph.lbug"]
    (store / "graph.lbug").chmod(0o640)
    graph.forget_photos(SECRET)
    assert (holding(store, SECRET), holding(store, "toy-1.png")) == ([], ["graph.lbug"])
    assert (store / "graph.lbug").stat().st_mode & 0o777 == 0o640
    assert graph.check() == []


def test_an_erasure_that_was_killed_is_finished_by_the_next_reader(store):
    script = """import os, pathlib, sys, partgraph
pathlib.Path.replace = lambda *_: os._exit(0)
partgraph.PartGraph(sys.argv[1]).forget_photos(sys.argv[2])
sys.exit("The graph file was not replaced.")"""
    python(script, store, SECRET)
    assert holding(store, SECRET)
    assert SECRET not in str(PartGraph(store).query("photos"))
    assert holding(store, SECRET) == []
    assert sorted(path.name for path in store.iterdir()) == ["blobs.sqlite", "format", "graph.lbug", "lock"]
    assert PartGraph(store).check() == []


def test_a_read_only_store_is_listed_queried_exported_and_detected_with(store, tmp_path):
    script = """import sys, partgraph
graph = partgraph.PartGraph(sys.argv[1])
print(len(graph.categories()), len(graph.query("photos")), graph.query("MATCH (c:Category) RETURN count(*) AS n"))
print(graph.export("out.zip").categories, graph.detect(sys.argv[2], categories="toy").instances, graph.check())
try:
    graph.rename("toy", "lorry")
except partgraph.StoreError as error:
    print(error)"""
    listed, used, refused = python(script, store, write_toys(tmp_path / "new", [9]), before=read_only(store))
    assert (listed, used) == ("2 6 [{'n': 2}]", "2 1 []")
    assert "is read-only" in refused
    PartGraph("back").import_("out.zip")
    assert contents(PartGraph("back")) == contents(PartGraph(store))


def test_a_reader_on_a_read_only_mount_waits_for_a_writer_elsewhere(store):
    script = """import logging, sys, partgraph
logging.basicConfig(level=logging.INFO, stream=sys.stdout)
print(partgraph.PartGraph(sys.argv[1]).query("MATCH (c:Collection) RETURN c.name AS name"))"""
    words = [*read_only(store), sys.executable, "-uc", script, store]

    def write(tx):
        reader = subprocess.Popen(words, stdout=subprocess.PIPE, text=True)
        assert "Waiting" in reader.stdout.readline()
        rows.create_nodes(tx, "Collection", [{"pgid": "new", "name": "new"}])
        return reader

    assert PartGraph(store)._store.write(write).communicate()[0] == "[{'name': 'new'}]\n"


@pytest.mark.full
def test_a_read_only_store_of_an_older_format_is_read_from_a_copy(monkeypatch, tmp_path):
    shutil.unpack_archive(FIXTURES / "format-1-store.tar.xz", store := Path("old"))
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(scratch))
    script = """import partgraph
graph = partgraph.PartGraph("old")
print([item.name for item in graph.categories()], graph.check())
try:
    graph.forget("toy")
except partgraph.StoreError as error:
    print(error)"""
    listed, refused = python(script, before=read_only(store))
    assert (listed, list(scratch.iterdir())) == ("['pyramid', 'toy'] []", [])
    assert "is read-only" in refused


@pytest.mark.full
def test_a_read_only_store_whose_writer_was_killed_is_read_whole(store):
    script = """import os, sys, partgraph
def write(tx):
    tx.run("CREATE (:Collection {pgid: 'new', name: 'new'})")
    tx.run("COMMIT")
    os._exit(0)
partgraph.PartGraph(sys.argv[1])._store.write(write)"""
    python(script, store)
    assert any(store.glob("graph.lbug.*"))
    script = (
        "import sys, partgraph; print(partgraph.PartGraph(sys.argv[1]).query('MATCH (c:Collection) RETURN c.name'))"
    )
    assert python(script, store, before=read_only(store)) == ["[{'c.name': 'new'}]"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux limits the address space")
@pytest.mark.full
def test_a_store_works_within_a_limit_on_the_address_space(store):
    script = """import resource, sys, partgraph
resource.setrlimit(resource.RLIMIT_AS, (16 << 30, 16 << 30))
graph = partgraph.PartGraph(sys.argv[1])
print(graph.rename("toy", "van"), graph.query("MATCH (c:Category) RETURN count(*) AS n"))"""
    assert python(script, store) == ["2 [{'n': 2}]"]


@pytest.mark.full
def test_twenty_threads_open_a_store_at_once_and_first(store):
    script = """import sys, threading, partgraph
from concurrent.futures import ThreadPoolExecutor
stores, together = [partgraph.PartGraph(sys.argv[1])._store for _ in range(20)], threading.Barrier(20, timeout=20)
def read(store):
    together.wait()
    return store.read(lambda tx: together.wait())
sys.setswitchinterval(1e-6)
print(len(set(ThreadPoolExecutor(20).map(read, stores))))"""
    assert python(script, store) == ["20"]


def test_other_failures_are_not_blamed_on_the_store(store):
    graph = PartGraph(store)
    for turn in (graph._store.read, graph._store.write):
        with pytest.raises(FileNotFoundError):
            turn(lambda _: Path("absent").stat())
        with pytest.raises(RuntimeError, match="un-acquired"):
            turn(lambda _: threading.RLock().release())
        with pytest.raises(StoreError, match="failed"):
            turn(lambda tx: tx.run("MATCH (n:Absent) RETURN n"))
    Path("file").touch()
    with pytest.raises(PartgraphError, match=r"^file.out\.zip cannot be written"):
        graph.export("file/out.zip")
