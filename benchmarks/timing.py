"""What the benchmarks of speed share: photos to time on, and a clock."""

import os
import resource
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Thread

import numpy as np
import psutil
from common import command, yardstick
from PIL import Image


def variations(sources: list[Path], folder: Path, count: int, seed: int, size: tuple[int, int] | None = None) -> Path:
    """Random crops of photos, with shifted colours."""
    rng = np.random.default_rng(seed)
    folder.mkdir()
    for number in range(count):
        photo = Image.open(sources[number % len(sources)]).convert("RGB")
        left, top, right, bottom = rng.uniform(0, 0.06, 4) * (photo.size * 2)
        pixels = np.asarray(photo.crop((left, top, photo.width - right, photo.height - bottom))) * rng.uniform(
            0.85, 1.1, 3
        )
        photo = Image.fromarray(pixels.clip(0, 255).astype(np.uint8))
        photo.resize(size or photo.size, Image.Resampling.BICUBIC).save(folder / f"{number}.jpg", quality=90)
    return folder


@dataclass(frozen=True)
class Cost:
    yardsticks: float  # a photo
    processor: float  # seconds a photo
    memory: float  # the peak of all processes together, in bytes


class Clock:
    def __init__(self, shared: Path) -> None:
        self.yardstick = yardstick(shared)
        print(f"{'':44}{'yardsticks':>11}{'a photo':>9}{'target':>11}{'CPU s a photo':>15}{'peak MB':>9}", flush=True)

    @staticmethod
    def seconds(function, *given: object) -> float:
        start = time.perf_counter()
        function(*given)
        return time.perf_counter() - start

    def __call__(self, label: str, photos: int, *words: object, target: float | str = "", launcher: tuple = ()) -> Cost:
        start, ended, sizes = time.perf_counter(), Event(), []
        process = psutil.Popen(
            [*launcher, *map(str, words)] if launcher else command(*words), stdout=subprocess.DEVNULL
        )
        Thread(target=_watch, args=(process, ended, sizes), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        taken = (time.perf_counter() - start) / self.yardstick
        ended.set()
        if status:
            sys.exit(f"{label} failed")
        if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:  # It starts from this process's.
            sizes.append(usage.ru_maxrss * 1024)
        cost = Cost(taken / photos, (usage.ru_utime + usage.ru_stime) / photos, max(sizes, default=0))
        print(
            f"{label:44}{taken:11.2f}{cost.yardsticks:9.2f}{target:>11}{cost.processor:15.3f}{cost.memory / 1e6:9.0f}",
            flush=True,
        )
        return cost


def _watch(process: psutil.Process, ended: Event, sizes: list[int]) -> None:
    while not ended.wait(0.1):
        with suppress(psutil.NoSuchProcess):
            sizes.append(sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
