import os
import pickle
import shutil
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import dask.config
import psutil
import pytest
from support.dask_cluster import DaskCluster, until
from support.scenes import toy, write_toys
from support.stores import cli, model
from support.toys import toy_store  # noqa: F401

import partgraph
from partgraph import PartGraph, PartgraphError
from partgraph.formats.photos import PhotoFile
from partgraph.networks.backbone import load_backbone
from partgraph.parallel.cluster import cluster
from partgraph.parallel.pools import map_ahead
from partgraph.parallel.processes import processes


def files_of(folder):
    """All but the journal, which names the revisions of one store and the times at which they were made."""
    files = (path for path in Path(folder).rglob("*") if path.is_file() and path.suffix != ".sqlite")
    return {path.relative_to(folder): path.read_bytes() for path in files}


def calls_so_far():
    """A function that counts the calls to each copy of itself."""
    return partial(lambda calls, _: calls.append(0) or (os.getpid(), len(calls)), [])


def assert_one_copy_a_worker(results, spare=0):
    """Each copy's first call counts 1."""
    copies = Counter(pid for pid, count in results if count == 1)
    assert copies.keys() == {pid for pid, _ in results} and max(copies.values()) <= 1 + spare


@pytest.fixture
def workers(tmp_path_factory):
    started = DaskCluster(tmp_path_factory.mktemp("dask"))
    yield started
    started.close()


def test_a_cluster_that_loses_a_worker_gives_what_a_local_run_does(workers, server, toy_store):  # noqa: F811
    workers.add("lasting", "doomed")
    photos = write_toys(Path("photos"), range(4))  # The workers are in another folder, and cannot see these.
    with PartGraph(server.address, backbone="none", scheduler=workers.address) as graph, PartGraph(toy_store) as local:
        with cluster(workers.address) as pool:
            # Dask may send a worker a value again that it has only just received.
            assert_one_copy_a_worker(list(map_ahead(pool, calls_so_far(), range(20))), spare=1)
        workers.kill("lasting")  # Otherwise the scheduler may give it all four photos.
        until(lambda: "lasting" not in workers.addresses())
        with ThreadPoolExecutor(1) as background:
            ingesting = background.submit(graph.ingest, photos)
            until(lambda: workers.is_busy("doomed") or ingesting.done())
            assert not ingesting.done(), ingesting.result()
            workers.kill("doomed")
            workers.add("heir")
            assert ingesting.result().added == 4
        graph.learn(name="toy")
        assert model(graph, "toy") == model(local, "toy")
        assert graph.check() == []

        held = toy(7)[0]
        assert graph.detect(held) == local.detect(held)
        new = write_toys(Path("new"), [5, 6])
        (new / "broken.jpg").write_text("no photo")
        assert local.detect(new, out="local", formats="yolo").instances == 2
    done = cli(
        "detect", new, "--out", "far", "--format", "yolo", "--store", server.address, "--scheduler", workers.address
    )
    assert done.returncode == 1 and "broken.jpg is not a photo" in done.stderr
    assert files_of("far") == files_of("local")


@pytest.mark.full
def test_workers_run_both_networks(workers, coins, discs):
    workers.add("only")
    far, local = PartGraph(shutil.copytree(discs.store, "far"), scheduler=workers.address), PartGraph("local")
    local.import_(discs.export)
    assert far.learn(coins.runs[1][0], name="disc") == local.learn(coins.runs[1][0], name="disc")
    assert (found := far.detect(coins.runs[0][0])).instances and found == local.detect(coins.runs[0][0])


@pytest.mark.full
def test_a_cluster_that_cannot_work_says_why(workers, tmp_path):
    graph, photo = PartGraph("store", backbone="none", scheduler=workers.address), toy(0)[0]
    impatient = partial(dask.config.set, {"distributed.comm.timeouts.connect": "1s"})
    with impatient(), pytest.raises(PartgraphError, match="no worker"):
        graph.ingest(photo)

    other = shutil.copytree(Path(partgraph.__file__).parent, tmp_path / "other" / "partgraph")
    (other / "newer.py").write_text("NEW = True")
    workers.add("newer", PYTHONPATH=str(other.parent))
    with pytest.raises(PartgraphError, match="this version"):
        graph.ingest(photo)

    workers.close()
    with impatient(), pytest.raises(PartgraphError, match="No Dask scheduler answers"):
        graph.ingest(photo)
    assert not Path("store").exists()


@pytest.mark.parametrize(
    ("victim", "message"), [pytest.param("worker", "no worker", marks=pytest.mark.full), ("scheduler", "was lost")]
)
def test_a_run_ends_when_its_cluster_does(workers, victim, message):
    workers.add("only")
    process = workers.scheduler if victim == "scheduler" else workers.workers["only"]
    with (
        dask.config.set({"distributed.comm.timeouts.connect": "2s"}),
        pytest.raises(PartgraphError, match=message),
        cluster(workers.address) as pool,
    ):
        for _ in map_ahead(pool, abs, range(50)):
            process.kill()


def test_the_backbone_travels_by_name_and_a_photo_with_its_content(tmp_path):
    sent = pickle.dumps(load_backbone("dinov2-small", None, lazy=True))
    assert len(sent) < 200 and pickle.loads(sent)._network is pickle.loads(sent)._network

    file = PhotoFile(write_toys(tmp_path, [0]) / "toy-0.png", "toy")
    carried, key, copy = file.carried(), file.key(), file.portable()
    file.path.unlink()
    assert (carried.read().key, carried.portable()) == (key, copy)
    with pytest.raises(PartgraphError, match="cannot be read"):
        file.carried().read()


def test_a_script_without_a_main_guard_gets_the_same_from_processes(toy_store):  # noqa: F811
    photos = write_toys(Path("photos"), [5, 6])
    for name in "ab":
        (photos / f"empty-{name}.png").touch()
    Path("script.py").write_text(
        "import sys, partgraph.parallel.pools as pools, partgraph\n"
        "pools.MOST_THREADS = pools.MANY_PHOTOS = 1\n"
        "found = partgraph.PartGraph(sys.argv[1], jobs=2).detect('photos', out='many')\n"
        "print(found.instances, any('popen_loky' in name for name in sys.modules))\n"
    )
    done = subprocess.run([sys.executable, "script.py", toy_store], capture_output=True, text=True)
    assert done.stdout == "2 True\n", done.stderr
    PartGraph(toy_store, jobs=1).detect("photos", out="one")
    assert files_of("many") == files_of("one")


def test_processes_get_a_function_once_and_a_death_is_explained():
    with pytest.raises(PartgraphError, match="fewer --jobs"), processes(1) as pool:
        assert_one_copy_a_worker(list(map_ahead(pool, calls_so_far(), range(10))))
        list(map_ahead(pool, os._exit, [1]))


def test_processes_end_with_a_caller_that_is_killed():
    script = (
        "import os\nfrom partgraph.parallel.processes import processes\n"
        "with processes(1) as pool: print(pool.starter(os.getpid)().result(), flush=True); input()"
    )
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as caller:
        worker = psutil.Process(int(caller.stdout.readline()))
        caller.kill()
    assert until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
