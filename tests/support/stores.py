"""Running the command line, and looking into stores."""

import os
import subprocess
import sys

import numpy as np

from partgraph.queries import categories, rows
from partgraph.queries.schema import LINKS, NODES


def command(*words):
    return [sys.executable, "-m", "partgraph", *map(str, words)]


def cli(*words, env=None, **options):
    done = subprocess.run(command(*words), capture_output=True, text=True, env=os.environ | (env or {}), **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def contents(graph):
    """Every node, link and blob of a store, but for its header."""

    def dump(tx):
        nodes = {label: rows.nodes(tx, label) for label in NODES if label != "Store"}
        blobs = {row["pgid"]: tx.get(row["pgid"]) for row in nodes["Blob"]}
        return nodes | {str(link): rows.links(tx, link) for link in LINKS} | {"blobs": blobs}

    return graph._store.read(dump)


def model(graph, name):
    """A category's arrays and part names, in a form that compares."""
    category = graph._store.read(lambda tx: categories.require(tx, name)).category
    arrays = vars(category.union) | vars(category.figure_ground)
    return {field: np.asarray(array).tolist() for field, array in arrays.items()} | {"names": category.part_names}
