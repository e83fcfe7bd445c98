"""A parallel `map` over threads, processes or a cluster, and the choice among them."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Protocol

import psutil
from loky import cpu_count
from threadpoolctl import threadpool_limits

from partgraph.parallel.processes import processes

AHEAD = 4  # tasks for each thread that are begun before their results are asked for
MOST_THREADS = 8  # A photo holds the interpreter's lock for 6% of its time, so more would queue for it.
MANY_PHOTOS = 64  # from which processes repay the two seconds that they take to start
PROCESS_BYTES = 500 << 20  # of memory, for one that runs the backbone


class Pool(Protocol):
    """Workers in other processes."""

    @property
    def width(self) -> int:
        """The tasks that it runs at once."""

    def starter(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """What begins one call of `function`, which is sent to each worker only once."""

    def result(self, begun: Any) -> Any:
        """Wait for one call."""


@contextmanager
def parallel_map(
    jobs: int | None, photos: int = 0, scheduler: str | None = None
) -> Iterator[Callable[..., Iterator[Any]]]:
    """An ordered `map`: on a scheduler's workers, on processes for many photos and cores, and otherwise on threads."""
    with ExitStack() as stack:
        if scheduler:
            from partgraph.parallel.cluster import cluster  # noqa: PLC0415 - Dask is an optional extra

        stack.enter_context(threadpool_limits(1))
        if scheduler:
            yield partial(map_ahead, stack.enter_context(cluster(scheduler)))
        elif photos >= MANY_PHOTOS and (room := jobs or _room_for_processes()) > MOST_THREADS:
            yield partial(map_ahead, stack.enter_context(processes(min(room, photos // 2))))
        else:
            executor = ThreadPoolExecutor(count := thread_count(jobs))
            stack.callback(executor.shutdown, cancel_futures=True)
            yield partial(executor.map, buffersize=AHEAD * count)


def thread_count(jobs: int | None) -> int:
    """The threads to use. `jobs` defaults to the cores of this process, of which a container may have few."""
    return min(jobs or cpu_count(), MOST_THREADS)


def _room_for_processes() -> int:
    return min(cpu_count(), psutil.virtual_memory().available // PROCESS_BYTES)


def map_ahead[T](pool: Pool, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """It keeps the order, and holds few tasks and results at a time."""
    start, pending = pool.starter(function), deque[Any]()
    for task in zip(*arguments, strict=True):
        pending.append(start(*task))
        if len(pending) > AHEAD * pool.width:
            yield pool.result(pending.popleft())
    while pending:
        yield pool.result(pending.popleft())
