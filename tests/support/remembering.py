"""The networks' answers, kept on disk for one run of the suite, since many tests show them the same photos."""

import hashlib
import pickle

import numpy as np

from partgraph.files import replacing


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
