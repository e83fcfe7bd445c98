"""The one place where ONNX Runtime is imported, so that its telemetry is off in every process that runs a network."""

import logging
import os
from functools import cache
from pathlib import Path
from threading import Lock
from typing import Any

from partgraph.data.scene import Array
from partgraph.networks.weights import network_path

log = logging.getLogger("partgraph")


class Network:
    """One ONNX graph on the CPU, loaded at its first use. It travels by name, and a worker loads it once."""

    def __init__(self, name: str, weights: Path | None, threads: int) -> None:
        self._name, self._weights, self._threads, self._lock = name, weights, threads, Lock()
        self._session: Any = None

    def __reduce__(self) -> tuple[Any, ...]:
        return _resident, (self._name, self._weights)

    def __call__(self, **inputs: Array) -> list[Array]:
        """Return the graph's outputs."""
        self.load()
        return list(self._session.run(None, inputs))

    def load(self) -> None:
        """Fetch, build and open the graph, as far as that has not been done."""
        with self._lock:
            self._session = self._session or self._opened()

    def _opened(self) -> Any:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import, which would write a device id into the cache.
        import onnxruntime
        from onnxruntime.capi import onnxruntime_pybind11_state as errors

        options, cpu = onnxruntime.SessionOptions(), ["CPUExecutionProvider"]
        options.intra_op_num_threads = self._threads
        options.enable_mem_pattern = False  # It would plan, and keep, a buffer for every shape of photo.
        path = network_path(self._name, self._weights)
        try:
            return onnxruntime.InferenceSession(path, options, providers=cpu)
        except errors.InvalidProtobuf, errors.InvalidGraph, errors.InvalidArgument, errors.NoSuchFile, errors.Fail:
            log.warning("The cached network %s is damaged, and is built again.", path)
            path.unlink(missing_ok=True)
            return onnxruntime.InferenceSession(network_path(self._name, self._weights), options, providers=cpu)


@cache
def _resident(name: str, weights: Path | None) -> Network:
    return Network(name, weights, threads=1)
