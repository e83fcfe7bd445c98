"""The networks' answers, kept on disk for one run of the suite, since many tests show them the same photos.

As a script, it takes their folder and a Python program with its arguments, and runs the program with those answers.
"""

import hashlib
import pickle
import runpy
import sys
from functools import cache
from pathlib import Path

import numpy as np

from partgraph.files import replacing
from partgraph.networks.runtime import Network


def remembering(run, folder):
    """`Network.__call__`, which runs the network only on inputs that it has not had."""

    def call(network, **inputs):
        digest = hashlib.sha1(repr([network._name, [(name, own.shape) for name, own in inputs.items()]]).encode())
        for array in inputs.values():
            digest.update(np.ascontiguousarray(array))
        if not (path := folder / digest.hexdigest()).exists():
            with replacing(path) as scratch:
                scratch.write_bytes(pickle.dumps(run(network, **inputs)))
        return pickle.loads(path.read_bytes())

    return call


def opening_once(opened):
    """`Network._opened`, with one session for all commands, on the one core that a worker of the suite has."""
    session = cache(lambda name, weights: opened(Network(name, weights, threads=1)))
    return lambda network: session(network._name, network._weights)


if __name__ == "__main__":
    _, answers, *sys.argv = sys.argv
    Network.__call__ = remembering(Network.__call__, Path(answers))
    Network._opened = opening_once(Network._opened)
    runpy.run_path(sys.argv[0], run_name="__main__")
