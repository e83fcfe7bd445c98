"""A parallel `map` over threads, processes or a cluster, and the choice among them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol, TypeVar

T = TypeVar("T")

AHEAD = 4  # tasks for each thread that are begun before their results are asked for
MOST_THREADS = 8  # A photo holds the interpreter's lock for 6% of its time, so more would queue for it.
MANY_PHOTOS = 64  # from which processes repay the two seconds that they take to start
PROCESS_BYTES = 500 << 20  # of memory, for one that runs the backbone


class Pool(Protocol):
    @property
    def width(self) -> int:
        """The tasks that it runs at once."""

    def starter(self, function: Callable[..., Any]) -> Callable[..., Any]:
        """What begins one call of `function`, which is sent to each worker only once."""

    def result(self, begun: Any) -> Any:
        """Wait for one call."""


@dataclass(frozen=True)
class Threads:
    executor: ThreadPoolExecutor
    width: int

    def starter(self, function: Callable[..., T]) -> Callable[..., Future[T]]:
        return partial(self.executor.submit, function)

    def result(self, begun: Future[T]) -> T:
        return begun.result()


@contextmanager
def threads(count: int) -> Iterator[Pool]:
    executor = ThreadPoolExecutor(count)
    try:
        yield Threads(executor, count)
    finally:
        executor.shutdown(cancel_futures=True)


def local_pool(jobs: int | None, photos: int) -> AbstractContextManager[Pool]:
    """Processes for many photos on many cores, and otherwise threads. `jobs` defaults to what the machine allows."""
    count = jobs or cores()
    if count > MOST_THREADS and photos >= MANY_PHOTOS:
        import psutil

        from partgraph.parallel.processes import processes

        if (room := jobs or min(count, psutil.virtual_memory().available // PROCESS_BYTES)) > MOST_THREADS:
            return processes(min(room, photos // 2))
    return threads(min(count, MOST_THREADS))


def cores() -> int:
    """Those that this process may use, which in a container are fewer than the machine has."""
    from loky import cpu_count

    return cpu_count()


def map_ahead(pool: Pool, function: Callable[..., T], *arguments: Iterable[Any]) -> Iterator[T]:
    """It keeps the order, and holds few tasks and results at a time."""
    start, pending = pool.starter(function), deque[Any]()
    for task in zip(*arguments, strict=True):
        pending.append(start(*task))
        if len(pending) > AHEAD * pool.width:
            yield pool.result(pending.popleft())
    while pending:
        yield pool.result(pending.popleft())
