"""A function on its way to other processes."""

import pickle
from collections.abc import Callable
from threading import Lock
from typing import Any

from threadpoolctl import threadpool_limits


class SharedFunction:
    """A pickled function, with all that it holds. A process unpacks it once, however many threads call it."""

    def __init__(self, content: bytes) -> None:
        self.content, self._lock = content, Lock()
        self._function: Callable[..., Any] | None = None

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return SharedFunction, (self.content,)

    def __call__(self, *task: Any) -> Any:
        with self._lock:
            if self._function is None:
                self._function = pickle.loads(self.content)
                threadpool_limits(1)  # It reaches only the libraries that are loaded, so it comes second.
        return self._function(*task)
