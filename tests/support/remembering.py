"""The networks' answers, kept on disk for one run of the suite, since many tests show them the same photos.

As a script, it takes their folder and a Python program with its arguments, and runs the program with those answers.
"""

import hashlib
import pickle
import runpy
import sys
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


if __name__ == "__main__":
    _, answers, *sys.argv = sys.argv
    Network.__call__ = remembering(Network.__call__, Path(answers))
    runpy.run_path(sys.argv[0], run_name="__main__")
