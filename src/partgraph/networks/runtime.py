"""The one place where ONNX Runtime is imported, so that its telemetry is off in every process that runs a network."""

import logging
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

log = logging.getLogger("partgraph")


def open_network(cached: Callable[[], Path], threads: int) -> Any:
    """A session on the CPU. `cached` gives the network's file, and builds it if it is missing."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import, which would write a device id into the cache.
    import onnxruntime
    from onnxruntime.capi import onnxruntime_pybind11_state as errors

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would plan, and keep, a buffer for every shape of photo.
    path = cached()
    try:
        return onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except errors.InvalidProtobuf, errors.InvalidGraph, errors.InvalidArgument, errors.NoSuchFile, errors.Fail:
        log.warning("The cached network %s is damaged, and is built again.", path)
        path.unlink(missing_ok=True)
        return onnxruntime.InferenceSession(cached(), options, providers=["CPUExecutionProvider"])
