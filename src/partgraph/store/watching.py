"""Stopping work that blocks its thread, once nobody wants its result."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from partgraph.errors import QueryError

POLL_SECONDS = 0.1

type Cancelled = Callable[[], bool] | None


@contextmanager
def watching(cancelled: Cancelled, stop: Callable[[], object]) -> Iterator[None]:
    """A context in which `stop` is called from another thread, again and again, once `cancelled` is true."""
    if cancelled is None:
        yield
        return
    over, stopped = threading.Event(), threading.Event()

    def watch() -> None:
        while not over.wait(POLL_SECONDS):
            if cancelled():
                stopped.set()
                stop()

    (watcher := threading.Thread(target=watch, daemon=True)).start()
    try:
        yield
    finally:
        over.set()
        watcher.join()
        if stopped.is_set():
            raise QueryError("The query was cancelled.")
