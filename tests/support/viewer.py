"""Small stores to look at, a running viewer, and plain requests to it."""

import http.client
import json
import pickle
import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace
from types import SimpleNamespace
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pytest
from PIL import Image

from partgraph import Mask, PartGraph
from partgraph.commands import growing, taxonomy
from partgraph.store import categories, revisions
from support import textures
from support.once import once
from support.scenes import toy, write_toys
from support.solids import write_solids

HTML = "<img src=x onerror=alert(1)>\"'&amp;/../#?%"
ENDLESS = """MATCH (a:Region), (b:Region), (c:Region), (d:Region), (e:Region), (f:Region)
RETURN sum(a.area * b.area * c.area * d.area * e.area * f.area)"""
SERVE = """import sys, partgraph, partgraph.viewer
partgraph.viewer.serve(partgraph.PartGraph(sys.argv[1], backbone="none", jobs=1), browser=False)"""


def repainted(seed):
    """The toy in other colours and upside down, and its mask."""
    photo, mask = toy(seed)
    return Image.fromarray(np.asarray(photo)[::-1, :, [1, 0, 2]]), mask[::-1]


def learn_labelled(graph, folder, objects):
    """`objects` has, for each file's name, its photo and the mask of each category in it."""
    folder.mkdir(parents=True)
    names, images, annotations = sorted({name for _, own in objects.values() for name in own}), [], []
    for number, (file, (photo, own)) in enumerate(objects.items()):
        photo.save(folder / file)
        images.append({"id": number, "file_name": file, "width": photo.width, "height": photo.height})
        for name, array in own.items():
            mask, ids = Mask.from_array(array), {"id": len(annotations), "image_id": number}
            annotations.append(ids | {"category_id": names.index(name), "bbox": mask.box, "segmentation": mask.rle})
    listed = [{"id": number, "name": name} for number, name in enumerate(names)]
    labels = folder.with_suffix(".json")
    labels.write_text(json.dumps({"images": images, "categories": listed, "annotations": annotations}))
    graph.learn(folder, labels=labels)


def toy_store(base):
    """Two labelled kinds of toy, one named with HTML, an abstracted class and a texel. Its export is beside it.

    Detections are saved for `pair.png`, which has a toy of each kind, and for two photos called `twin.png`. The store
    `plain`, also beside it, has only the toys, and is searched several times faster.
    """
    return once(base, _learn_toys)


def _learn_toys(folder):
    kinds = [("toy", "toy", toy), ("other", HTML, repainted)]
    made = {f"{stem}-{seed}.png": (name, *make(seed)) for stem, name, make in kinds for seed in range(3)}
    with PartGraph(folder / "store", backbone="none", jobs=1) as graph:
        learn_labelled(graph, folder / "toys", {file: (p, {name: m}) for file, (name, p, m) in made.items()})
        Image.fromarray(np.hstack([toy(1)[0], repainted(1)[0]])).save(folder / "pair.png")
        for name in ("toy", HTML):  # Looked for together, one might take the objects of the other.
            graph.detect(folder / "pair.png", categories=name, save=True)
        for seed in (4, 5):
            twin = (write_toys(folder / f"{seed}", [seed]) / f"toy-{seed}.png").rename(folder / f"{seed}/twin.png")
            graph.detect(twin, categories="toy", save=True)
        graph.export(folder / "plain.zip")
        shutil.copytree(folder / "store", folder / "plain")
        write_solids(folder / "solids", "pyramid", range(10, 12))
        graph.abstract(folder / "solids", name="pyramid")
        Image.fromarray(textures.buttons(0)[0]).save(folder / "buttons.png")
        graph.texels(folder / "buttons.png", name="button")
        graph.export(folder / "store.zip")
    return folder / "store"


def multiply(graph, name, names):
    """Give a store copies of a category under more names. Learning each, and matching each pair, would take long."""
    alike, matched = taxonomy.alike, {}

    def alike_once(*sketches):
        if (key := pickle.dumps(sketches)) not in matched:
            matched[key] = list(alike(*sketches))
        return matched[key]

    def work(tx):
        stored = categories.require(tx, name)
        evidence = list(categories.read_evidence(tx, revisions.current(tx, stored.pgid)))
        for new in names:
            model = replace(stored.category, name=new, revision=0)
            growing.grow(tx, revisions.new_category_id(tx, new), model, model, evidence)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(taxonomy, "alike", alike_once)
        graph._store.write(work)


class Viewer:
    def __init__(self, address, store=None, process=None):
        parts, self.store, self.process = urlsplit(address), store, process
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
def viewing(store, folder=None):
    """A viewer of its own process, started in a folder, on a store that has no backbone or is yet to be made."""
    with subprocess.Popen([sys.executable, "-c", SERVE, store], stdout=subprocess.PIPE, text=True, cwd=folder) as run:
        try:
            yield Viewer(run.stdout.readline().strip(), store, run)
        finally:
            run.terminate()
