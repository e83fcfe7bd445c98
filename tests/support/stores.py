"""Running the command line, and looking into stores."""

import os
import subprocess
import sys

import numpy as np

from partgraph import PartGraph
from partgraph.store import categories, rows
from partgraph.store.schema import LINKS, NODES
from support.forked import forked
from support.once import once
from support.scenes import write_toys


def command(*words):
    return [sys.executable, "-m", "partgraph", *map(str, words)]


def cli(*words, env=None, **options):
    env = os.environ | (env or {})
    if options:
        done = subprocess.run(command(*words), capture_output=True, text=True, env=env, **options)
    else:
        done = forked(list(map(str, words)), env)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def toy_graph(base):
    """The folder of a store with "toy" and "lorry", both saved as found in toys 4 and 5. Its export is beside it."""
    return once(base, learn_two_toys)


def learn_two_toys(base):
    with PartGraph(folder := base / "two-toys", backbone="none") as graph:
        graph.learn(write_toys(base / "toy", range(3)), name="toy")
        graph.learn(write_toys(base / "lorry", range(1, 4)), name="lorry")
        for name in ("toy", "lorry"):  # Looked for together, one would take the objects of the other.
            graph.detect(write_toys(base / "found", [4, 5]), categories=name, save=True)
        graph.export(folder.with_suffix(".zip"))
    return folder


def contents(graph):
    """Every node, link and blob of a store, but for its header and where its photos' files are."""

    def dump(tx):
        nodes = {label: rows.nodes(tx, label) for label in NODES if label not in ("Store", "Original")}
        blobs = {row["pgid"]: tx.get(row["pgid"]) for row in nodes["Blob"]}
        return nodes | {str(link): rows.links(tx, link) for link in LINKS} | {"blobs": blobs}

    return graph._store.read(dump)


def model(graph, name):
    """A category's arrays and part names, in a form that compares."""
    category = graph._store.read(lambda tx: categories.require(tx, name)).category
    arrays = vars(category.union) | vars(category.figure_ground)
    arrays |= vars(palette) if (palette := arrays.pop("palette")) else {}
    return {field: np.asarray(array).tolist() for field, array in arrays.items()} | {"names": category.part_names}
