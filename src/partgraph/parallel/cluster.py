"""A pool on the workers of a Dask scheduler.

Tasks are pure and carry all that they need, so the scheduler repeats those of a lost worker, and no worker needs the
store or the caller's files.
"""

import hashlib
import pickle
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import cloudpickle

from partgraph.errors import PartgraphError
from partgraph.parallel.shared_function import SharedFunction

try:
    import dask.config
    from dask.utils import parse_timedelta
    from distributed import Client, Future, KilledWorker
    from distributed.client import ClosedClientError
    from distributed.comm import CommClosedError
except ModuleNotFoundError as error:
    raise PartgraphError("A scheduler needs Dask; run `pip install '.[cluster]'` in a clone of partgraph.") from error

RECOUNT = 2.0  # seconds after which the workers are counted again, since they come and go


class Cluster:
    def __init__(self, client: Client, address: str) -> None:
        self._client, self._address = client, address
        self._count_workers()
        with self._connected():
            for worker, code in client.run(_code, on_error="return").items():
                if not isinstance(code, OSError):  # That one has just left.
                    _require_same(_code(), code, f"The worker {worker}")
            try:
                client.run_on_scheduler(_code)
            except ImportError as error:  # It unpickles the tasks.
                raise PartgraphError(f"The scheduler at {address} lacks partgraph; install it there too.") from error

    def starter(self, function: Callable[..., Any]) -> Callable[..., Future]:
        """The function is a task too, and not scattered data, so it outlives the workers that hold it."""
        run, numbers = uuid4().hex, count()
        shared = self._submit(f"shared-{run}", SharedFunction, cloudpickle.dumps(function))
        return lambda *task: self._submit(
            (f"partgraph-{run}", next(numbers)), _call, _code(), shared, cloudpickle.dumps(task)
        )

    def result(self, begun: Future) -> Any:
        """The value of one task, for which it waits as long as the scheduler has workers."""
        while True:
            if time.monotonic() > self._counted + RECOUNT:
                self._count_workers()
            with self._connected():
                try:
                    return begun.result(RECOUNT)
                except TimeoutError:
                    if begun.status == "error":  # The task's own
                        raise

    def _submit(self, key: Any, *call: Any) -> Future:
        with self._connected():
            return self._client.submit(*call, key=key)

    def _count_workers(self) -> None:
        patience = parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
        with self._connected():
            try:
                self._client.wait_for_workers(1, patience)
            except TimeoutError as error:
                raise PartgraphError(
                    f"The scheduler at {self._address} has had no worker for {patience:g} seconds; "
                    f"start some with `dask worker {self._address}`."
                ) from error
            self.width, self._counted = sum(self._client.nthreads().values()), time.monotonic()

    @contextmanager
    def _connected(self) -> Iterator[None]:
        lost = PartgraphError(f"The scheduler at {self._address} was lost; start it, and run the command again.")
        if self._client.status != "running":
            raise lost
        try:
            yield
        except KilledWorker as error:
            raise PartgraphError("One task ended several workers in turn; give them more memory.") from error
        except (CancelledError, ClosedClientError) as error:
            raise lost from error
        except Exception as error:  # Whatever was under way fails in a manner of its own.
            if self._client.status == "running" and not isinstance(error, CommClosedError):
                raise
            raise lost from error


@contextmanager
def cluster(address: str) -> Iterator[Cluster]:
    """A pool on the workers of the scheduler at this address."""
    warnings.filterwarnings("ignore", "Sending large graph")  # Photos travel in their tasks on purpose.
    try:
        client = Client(address, set_as_default=False)
    except (OSError, ValueError) as error:
        raise PartgraphError(
            f"No Dask scheduler answers at {address}; check the address, which is like tcp://HOST:8786."
        ) from error
    with client:
        yield Cluster(client, address)


def _call(code: str, shared: SharedFunction, task: bytes) -> Any:
    _require_same(code, _code(), "A worker that joined late")
    return shared(*pickle.loads(task))


def _require_same(wanted: str, code: object, worker: str) -> None:
    if code != wanted:
        raise PartgraphError(f"{worker} does not have this version of partgraph; install the same one everywhere.")


@cache
def _code() -> str:
    """A hash of partgraph's source. Two checkouts may share a version number, and yet compute different things."""
    files = Path(__file__).parents[1].rglob("*.py")
    return hashlib.sha256("".join(sorted(file.read_text("utf-8") for file in files)).encode()).hexdigest()
