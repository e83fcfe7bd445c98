"""A running viewer, and plain requests to it."""

import http.client
import json
import subprocess
from contextlib import closing, contextmanager
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

from support.stores import command


class Viewer:
    def __init__(self, address):
        parts = urlsplit(address)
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
            yield Viewer(run.stdout.readline().strip())
        finally:
            run.terminate()
