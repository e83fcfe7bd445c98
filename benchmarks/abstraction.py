"""Score `abstract` on the blocks and on generated solids; time it, and leave each exemplar out, on the views."""

import shutil
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path

import networkx as nx
import numpy as np
from common import arguments, partgraph, score
from timing import Clock

from partgraph import PartGraph
from partgraph.abstraction.lowest_common import lowest_common_abstraction
from partgraph.commands.classes import load_class

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.solids import SOLIDS, parts_agreement, write_solids


def solids(data: Path, scratch: Path) -> None:
    out = scratch / "blocks"
    partgraph("abstract", data / "blocks/train", "--name", "block", "--out", out, "--store", out / "store")
    print("blocks: parts_ari", score(data.parent, data / "blocks", out, "train")["parts_ari"], flush=True)
    for kind in SOLIDS:
        folder = scratch / kind
        truth = write_solids(folder / "known", kind, range(100, 107), bare=[100]) | write_solids(
            folder / "new", kind, range(200, 206)
        )
        graph = PartGraph(folder / "store")
        result = graph.abstract(folder / "known", name=kind, out=folder)
        known, new = (parts_agreement(photos, truth) for photos in (result.photos, graph.detect(folder / "new").photos))
        print(
            f"{kind}: {len(result.parts)} meta-regions, parts_ari {known:.3f}, and {new:.3f} in new photos", flush=True
        )


def median_graph(graph: PartGraph) -> nx.Graph:
    """Meta-regions, and the borders that are more than a touch for either of them."""
    found = nx.Graph()
    found.add_nodes_from(row["part"] for row in graph.query("meta-regions", {"category": "thing"}))
    found.add_edges_from(
        (row["part"], row["neighbour"])
        for row in graph.query("meta-neighbours", {"category": "thing"})
        if row["strength"] > 0.2
    )
    return found


def same_places(one: tuple, other: tuple) -> bool:
    """Whether most exemplars that both runs outline have each part of one run on a part of the other."""
    first, agreeing = {photo.name: photo.detections for photo in one}, []
    for photo in other:
        if photo.detections and first[photo.name]:
            a, b = (
                [part.mask.to_array() for part in found[0].parts] for found in (first[photo.name], photo.detections)
            )
            agreeing.append(all(max((p & q).sum() / (p | q).sum() for q in b) > 0.4 for p in a))
    return bool(np.mean(agreeing) > 0.5)


def views(data: Path, scratch: Path, leave_out: bool) -> None:
    clock = Clock(data.parent)
    for task in sorted(data.glob("views-*")):
        out, labels, photos = scratch / task.name, task / "train.json", sorted((task / "train").iterdir())
        words = ["--name", "thing", "--labels", labels, "--out", out, "--store", out / "store"]
        clock(f"abstract, {task.name}", len(photos), "abstract", *photos, *words)
        graph = PartGraph(out / "store")
        graphs, times = graph._store.read(lambda tx: load_class(tx, "thing")).graphs, []
        for one, other in pairwise(graphs):
            start = time.perf_counter()
            lowest_common_abstraction(one, one.finest, other, other.finest)
            times.append((time.perf_counter() - start) / clock.yardstick)
        regions = np.mean([len(found.area) - 1 for found in graphs])
        print(f"  a pair of {regions:.0f} regions: median {np.median(times):.2f}, slowest {max(times):.2f}", flush=True)
        if leave_out:
            whole, expected, same = graph.abstract(photos, name="thing"), median_graph(graph), 0
            graph.forget("thing")
            for left in photos:
                shutil.copytree(out / "store", scratch / "copy")
                fewer = PartGraph(scratch / "copy")
                result = fewer.abstract([photo for photo in photos if photo != left], name="thing", labels=labels)
                same += nx.is_isomorphic(median_graph(fewer), expected) and same_places(whole.photos, result.photos)
                shutil.rmtree(scratch / "copy")
            print(
                f"  {len(whole.parts)} meta-regions; the same in {same} of {len(photos)} runs that leave one out",
                flush=True,
            )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--only", choices=["solids", "timings", "views"])
    parser.add_argument("--keep", type=Path, help="a new folder in which to keep the pictures")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.only in (None, "solids"):
            solids(options.shared / "data", options.keep or Path(name))
        if options.only != "solids":
            views(options.shared / "data", options.keep or Path(name), leave_out=options.only != "timings")


if __name__ == "__main__":
    main()
