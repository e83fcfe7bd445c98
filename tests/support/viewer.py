"""A small store to look at, a running viewer, and plain requests to it."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from functools import cache
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from partgraph import PartGraph
from support.scenes import write_toys
from support.solids import write_solids
from support.stores import command

HTML = "<img src=x onerror=alert(1)>\"'&amp;/../#?%"


@cache
def toy_store(base):
    """Two categories of the same three toys, one of them named with HTML, and an abstracted class."""
    folder = base / "toy-store"
    write_solids(folder / "solids", "pyramid", range(10, 12))
    with PartGraph(folder / "store", backbone="none") as graph:
        for name in ("toy", HTML):
            graph.learn(write_toys(folder / "toys", range(3)), name=name)
        graph.detect(folder / "toys/toy-0.png", categories="toy", save=True)
        graph.abstract(folder / "solids", name="pyramid")
    return folder / "store"


class Viewer:
    def __init__(self, address, store=None):
        parts, self.store = urlsplit(address), store
        self.address, self.host, self.port = address, parts.hostname, parts.port
        (self.token,) = parse_qs(parts.query)["token"]

    def request(self, path, body=None, **headers):
        """The path is sent as it is."""
        with closing(http.client.HTTPConnection(self.host, self.port)) as connection:
            headers = {"Content-Type": "application/json"} | {k.replace("_", "-"): v for k, v in headers.items()}
            connection.request("GET" if body is None else "POST", path, body, headers)
            response = connection.getresponse()
            return SimpleNamespace(status=response.status, headers=response.headers, body=response.read())

    def api(self, route, body=None, **headers):
        sent = body if body is None or isinstance(body, bytes) else json.dumps(body)
        response = self.request(f"/{self.token}/api/{route}", sent, **headers)
        return response.status, json.loads(response.body)


@contextmanager
def viewing(store):
    with subprocess.Popen(command("view", "--no-browser", "--store", store), stdout=subprocess.PIPE, text=True) as run:
        try:
            yield Viewer(run.stdout.readline().strip(), store)
        finally:
            run.terminate()
