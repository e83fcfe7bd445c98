"""Work that one run of the suite does once, however many workers it has."""

import os
import pickle
import shutil

from filelock import FileLock


def common_folder(base):
    """The folder that all workers share, given the base of one's temporary folders."""
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


def once(base, make):
    """What `make` returns when it is given a new folder. The first worker to ask runs it, and the others wait."""
    folder = common_folder(base) / f"{make.__module__}.{make.__name__}"
    with FileLock(f"{folder}.lock"):
        if not (made := folder.with_name(f"{folder.name}.pickle")).exists():
            shutil.rmtree(folder, ignore_errors=True)  # what a failed attempt left
            folder.mkdir()
            made.write_bytes(pickle.dumps(make(folder)))
    return pickle.loads(made.read_bytes())
