"""The command line in a process of its own, without the two seconds that its libraries take to import.

Each process is forked from one that has imported them, where the system can fork. It imports partgraph itself anew.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path

multiprocessing.set_forkserver_preload(["__main__", __name__, "support.libraries"])


def forked(words, env):
    """As `subprocess.run` of `python -m partgraph`, with its output as text."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdout", "stderr")]
        process = multiprocessing.Process(target=_run, args=(words, env, streams))
        process.start()
        try:
            process.join()
        finally:
            process.kill()
        return subprocess.CompletedProcess(words, process.exitcode, *(path.read_text() for path in streams))


def _run(words, env, streams):
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams, 1):
        with path.open("w") as file:
            os.dup2(file.fileno(), number)
    sys.argv[1:] = words
    runpy.run_module("partgraph", run_name="__main__")
