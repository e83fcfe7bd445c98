"""The time a photo, the peak memory and the store's size, on a mixed folder and on ten times as many photos.

First the main commands run on crops and colour shifts of all tasks' photos, in a new embedded store. Then that store is
copied to each engine, and they run on 1,000 and on 10,000 further photos, which `replay.py` describes.
"""

import os
import shutil
import sys
from dataclasses import astuple
from heapq import nlargest
from pathlib import Path

from big_store import write_variants
from common import arguments, partgraph
from replay import copies
from timing import Clock, Cost

from partgraph import PartGraph

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from support.neo4j_server import Neo4j  # noqa: E402

PICTURES = 48  # that the replayed photos are copies of


def run(clock: Clock, folder: Path, store: str | Path, launcher: tuple = ()) -> dict[str, Cost]:
    photos, out = sorted(folder.iterdir()), folder.with_name(f"{folder.name}-out")
    work = {
        "ingest": [folder],
        "learn": [folder],
        "detect": [folder, "--out", out / "found", "--save"],
        "dataset": [folder, "--out", out / "data"],
    }
    costs = {
        verb: clock(f"{verb}, {len(photos)} photos", len(photos), verb, *words, "--store", store, launcher=launcher)
        for verb, words in work.items()
    }
    clock("similar", 1, "similar", photos[0], "--out", out / "similar.png", "--store", store)
    with PartGraph(store) as graph:
        categories, stored = graph.categories(), graph.photos(count=1).total
        commonest = max(categories, key=lambda one: one.occurrences).name
        detection = graph.query("largest-detections", {"category": commonest})[0]
        given = {
            "category": commonest,
            "photo": detection["key"],
            "part": graph.query("parts", {"category": commonest})[1]["part"],
        }
        slowest = nlargest(
            3,
            (
                (clock.seconds(graph.query, one.name, {name: given[name] for name in one.parameters}), one.name)
                for one in graph.questions()
                if given.keys() >= set(one.parameters)
            ),
        )
    print(f"The store has {stored} photos and {len(categories)} categories.")
    print("The slowest named queries, in seconds:", [(name, round(seconds, 1)) for seconds, name in slowest])
    if Path(store).is_dir():
        size = sum(path.stat().st_size for path in Path(store).iterdir())
        print(f"It takes {size / 1e6 / stored:.3f} MB a photo.", flush=True)
    shutil.rmtree(out)
    return costs


def replayed(clock: Clock, work: Path, name: str, store: str | Path, counts: list[int]) -> None:
    partgraph("import", work / "mixed.zip", "--store", store)
    pictures, cache = sorted((work / "mixed").iterdir()), work / "cache"
    pictures = pictures[:: -(-len(pictures) // PICTURES)]
    cache.mkdir(exist_ok=True)
    launcher = sys.executable, HERE / "replay.py", cache
    _, few, many = (  # The first run fills the cache.
        run(clock, copies(pictures, work / f"{name}-{count}", count), store, launcher)
        for count in (len(pictures), *counts)
    )
    for verb in few:
        wall, processor, memory = (b / a for a, b in zip(astuple(few[verb]), astuple(many[verb]), strict=True))
        print(f"{verb}: {wall:.2f} times the time a photo, {processor:.2f} in CPU time, {memory:.2f} times the memory")


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("folder", type=Path, help="gets the photos and the stores, about 15 GB")
    parser.add_argument("--step", action="append", choices=["mixed", "embedded", "neo4j"], help="default: all three")
    parser.add_argument("--photos", type=int, default=384, help="in the mixed folder")
    parser.add_argument("--replayed", type=int, nargs=2, default=[1000, 10_000])
    options = parser.parse_args()
    work, steps, clock = options.folder, options.step or ["mixed", "embedded", "neo4j"], Clock(options.shared)
    if "mixed" in steps:
        write_variants(options.shared, work / "mixed", options.photos)
        run(clock, work / "mixed", work / "store")
        partgraph("export", work / "mixed.zip", "--store", work / "store")
    if "embedded" in steps:
        replayed(clock, work, "embedded", work / "embedded.db", options.replayed)
    if "neo4j" in steps:
        server = Neo4j(work / "neo4j", lasting=True)
        try:
            os.environ.update(NEO4J_USERNAME="neo4j", NEO4J_PASSWORD=server.password, NEO4J_DATABASE="neo4j")
            replayed(clock, work, "neo4j", server.address, options.replayed)
        finally:
            server.kill()


if __name__ == "__main__":
    main()
