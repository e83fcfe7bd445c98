"""A real Dask scheduler and worker processes on loopback, in a folder of their own."""

import os
import subprocess
import sys
import time

from distributed import Client

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


class DaskCluster:
    def __init__(self, home):
        self.home, self.workers = home, {}
        self.scheduler = self._start("scheduler", "--port", "0", "--scheduler-file", "scheduler.json")
        self.client = Client(scheduler_file=home / "scheduler.json", set_as_default=False)
        self.address = self.client.scheduler.address

    def _start(self, role, *words, **environment):
        command = [sys.executable, "-m", f"distributed.cli.dask_{role}", *words, *LOOPBACK]
        with (self.home / "log").open("a") as log:
            return subprocess.Popen(command, cwd=self.home, env=os.environ | environment, stdout=log, stderr=log)

    def add(self, *names, **environment):
        for name in names:
            options = ["--name", name, "--nthreads", "1", "--no-nanny", "--local-directory", "."]
            self.workers[name] = self._start("worker", self.address, *options, **environment)
        until(lambda: set(names) <= self.addresses().keys())

    def addresses(self):
        return {worker["name"]: address for address, worker in self.client.scheduler_info(-1)["workers"].items()}

    def is_busy(self, name):
        return any("partgraph" in str(key) for key in self.client.processing()[self.addresses()[name]])

    def kill(self, *names):
        for process in map(self.workers.pop, names):
            process.kill()
            process.wait()

    def close(self):
        self.client.close()
        self.kill(*self.workers)
        self.scheduler.kill()
        self.scheduler.wait()
