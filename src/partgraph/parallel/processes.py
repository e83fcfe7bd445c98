"""A pool of processes on this machine.

Loky's do not import the caller's main module again, so a script needs no `__main__` guard, and they are not forked, so
the threads of the caller and of the store's driver do them no harm.
"""

import os
import signal
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread
from typing import Any
from uuid import uuid4

import cloudpickle
from loky import ProcessPoolExecutor
from loky.backend import get_context
from PIL import Image

from partgraph.data.vocabulary import PILLOW_BLOCK
from partgraph.errors import PartgraphError
from partgraph.formats.decoding import take_turns_by
from partgraph.parallel.shared_function import SharedFunction


@dataclass(frozen=True)
class Processes:
    executor: Executor
    width: int
    folder: Path  # for the functions

    def starter(self, function: Callable[..., Any]) -> Callable[..., Future]:
        """What begins one call of `function`, which each process reads from a file once."""
        path = self.folder / uuid4().hex
        path.write_bytes(cloudpickle.dumps(function))
        return partial(self.executor.submit, _call, path)

    def result(self, begun: Future) -> Any:
        """The value of one call, once it is done."""
        return begun.result()


@contextmanager
def processes(count: int) -> Iterator[Processes]:
    """A pool of so many processes, which end with the block or with the caller."""
    context = get_context("loky")
    lifeline, held = context.Pipe(duplex=False)
    with lifeline, held, TemporaryDirectory(prefix="partgraph-") as folder:
        executor = ProcessPoolExecutor(count, context=context, initializer=_begin, initargs=(lifeline, context.RLock()))
        try:
            yield Processes(executor, count, Path(folder))
        except BrokenExecutor as error:
            raise PartgraphError(
                "A worker process died, perhaps for lack of memory; run the command again with fewer --jobs."
            ) from error
        finally:
            executor.shutdown(kill_workers=True)


def _begin(lifeline: Connection, turns: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the caller, which keeps what is done.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    Image.core.set_block_size(PILLOW_BLOCK)
    take_turns_by(turns)
    Thread(target=_end_with_caller, args=(lifeline,), daemon=True).start()


def _end_with_caller(lifeline: Connection) -> None:
    with suppress(EOFError, OSError):
        lifeline.recv()
    os._exit(1)


def _call(path: Path, *task: Any) -> Any:
    return _shared(path)(*task)


@lru_cache(1)
def _shared(path: Path) -> SharedFunction:
    return SharedFunction(path.read_bytes())
