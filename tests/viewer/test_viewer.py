"""The viewer's server, and the API that it browses with."""

import os
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from filelock import ReadWriteLock
from PIL import Image, ImageDraw
from support.scenes import iou
from support.stores import cli, command
from support.viewer import Viewer, viewing

from partgraph import NotFoundError, PartGraph, PartgraphError
from partgraph.data.scene import Photo
from partgraph.viewer.app import LARGEST_UPLOAD, application
from partgraph.viewer.drawing import STAGE, Frame


@pytest.fixture(scope="module")
def viewer(coins, tmp_path_factory):
    store = shutil.copytree(coins.store, tmp_path_factory.mktemp("viewed") / "store")
    with viewing(store) as viewer:
        yield viewer


def test_every_route_needs_the_token(viewer):
    assert viewer.host == "127.0.0.1"
    assert viewer.request(f"/?token={viewer.token}").status == 200
    rules = [rule.rule for rule in application(PartGraph(), "TOKEN").url_map.iter_rules()]
    assert len(rules) > 15
    for path in [*rules, "/unknown", "/?token=", "/?token=%C3%A9", f"/{viewer.token[:-1]}/api/categories"]:
        for tried in (path, path.replace("/TOKEN", "")):
            for response in (viewer.request(tried), viewer.request(tried, "{}")):
                assert response.status == 403
                assert viewer.token.encode() not in response.body


def test_other_hosts_and_origins_are_refused(viewer):
    renaming = {"name": "coin", "to": "taken"}
    for headers in [
        {"Host": "example.test"},
        {"Host": f"127.0.0.1.example.test:{viewer.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{viewer.port + 1}"},
    ]:
        assert viewer.api("categories", **headers)[0] == viewer.api("rename", renaming, **headers)[0] == 403
    own = f"localhost:{viewer.port}"
    assert viewer.api("categories", Host=own, Origin=f"http://{own}")[1][0]["name"] == "coin"


def test_nothing_outside_the_store_is_served(viewer, coins):
    for path in ("../app.py", "%2e%2e/app.py", "..%2fapp.py", str(viewer.store / "format")):
        assert viewer.request(f"/{viewer.token}/static/{path}").status in (308, 404)
    status, answer = viewer.api("query", {"query": f"LOAD FROM '{viewer.store}/format' RETURN *", "parameters": {}})
    assert (status, "only reads" in answer["error"]) == (400, True)
    assert viewer.api("photos?name=..%2Fcat.png", (coins.new / "cat.png").read_bytes())[0] == 400


def test_uploads_are_limited_and_checked(viewer):
    route = f"/{viewer.token}/api/preview?name=large.png"
    assert viewer.request(route, b"", Content_Length=str(LARGEST_UPLOAD + 1)).status == 413
    for route in ("preview", "photos"):
        status, answer = viewer.api(f"{route}?name=notes.png", b"no photo")
        assert status == 400
        assert answer["error"].startswith("notes.png is not a photo")


@pytest.mark.parametrize(
    ("route", "body", "status"),
    [
        ("category?name=nothing", None, 404),
        ("category", None, 400),
        ("closure?name=coin", None, 404),
        ("photos?start=-1", None, 400),
        ("photos/nothing/regions", None, 404),
        ("rename", {"name": "coin", "to": 7}, 400),
        ("rename", {"name": "coin", "to": " "}, 400),
        ("rename", [], 400),
        ("rollback", {"name": "coin", "revision": 1, "head": 1}, 409),
        ("judge", {"name": "coin", "photo": "coins.png", "correct": True, "size": [1], "counts": "1"}, 400),
        ("query", {"query": "MATCH (n) DETACH DELETE n", "parameters": {}}, 400),
        ("crops", {"rows": [1]}, 400),
    ],
)
def test_a_bad_request_gets_a_sentence_and_changes_nothing(viewer, route, body, status):
    found, answer = viewer.api(route, body)
    assert (found, answer["error"].endswith(".")) == (status, True)
    assert len(viewer.api("history")[1]) == 2


def test_it_answers_several_at_once_and_holds_no_lock_after(viewer):
    with ThreadPoolExecutor(6) as pool:
        assert {status for status, _ in pool.map(viewer.api, ["covers", "photos", "category?name=coin"] * 2)} == {200}
    with ReadWriteLock(viewer.store / "lock", is_singleton=False).write_lock(blocking=False):
        assert viewer.request(f"/?token={viewer.token}").status == 200


def test_the_browser_is_not_given_the_token_on_its_command_line(tmp_path):
    os.mkfifo(told := tmp_path / "told")
    (browser := tmp_path / "browser").write_text(f'#!/bin/sh\necho "$1" > {told}\n')
    browser.chmod(0o700)
    environment = os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen(command("view"), stdout=subprocess.PIPE, text=True, env=environment) as run:
        try:
            viewer, page = Viewer(run.stdout.readline().strip()), Path(told.read_text().strip().removeprefix("file://"))
            assert viewer.token not in str(page)
            assert viewer.address in page.read_text()
            assert page.parent.stat().st_mode & 0o077 == 0
            assert "There is no store" in viewer.api("categories")[1]["error"]
        finally:
            run.send_signal(signal.SIGINT)
    assert not page.exists()
    assert not Path("partgraph.db").exists()


def test_a_port_that_is_taken():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = cli("view", "--no-browser", "--port", taken.getsockname()[1])
    assert (done.returncode, "give another --port" in done.stderr) == (1, True)


@pytest.mark.parametrize("zoom", [0.5, 1, 5])
def test_a_path_follows_its_mask_at_any_size(zoom):
    frame = Frame(Photo("key", "name", (200, 100), np.zeros((100, 200, 3), np.uint8)), STAGE)
    y, x = np.indices((int(100 * zoom), int(200 * zoom))) / zoom
    path = frame.path((x >= 150) & (y >= 20) & (y < 60))
    points = np.array(path[1:-1].split(), float).reshape(-1, 2)
    assert [*points.min(axis=0), *points.max(axis=0)] == pytest.approx([150, 20, 200, 60], abs=0.3)


def test_photos_and_examples(coins):
    learned = PartGraph(coins.store)
    everything = learned.photos()
    assert [photo.name for photo in everything.photos] == sorted(p.name for p in coins.known.parent.glob("*/*.png"))
    page = learned.photos(search="COINS-3", start=1, count=2)
    assert ([photo.name for photo in page.photos], page.total) == (["coins-3-1.png", "coins-3-2.png"], 4)
    assert {photo.name[:5] for photo in learned.photos(category="coin").photos} == {"coins"}
    with pytest.raises(NotFoundError):
        learned.photos(category="nothing")
    with pytest.raises(PartgraphError, match="at least"):
        learned.examples("coin", count=0)

    examples = learned.examples("coin", count=100)
    for name, support in learned.category_graph("coin").nodes(data="support"):
        assert sum(name in example.parts for example in examples) == support
    assert all((example.mask("whole") == example.outline).all() for example in examples)
    assert [cover.outline.sum() for cover in learned.covers(each=2)["coin"]] == [e.outline.sum() for e in examples[:2]]


def test_a_stored_photo_is_explained_as_its_file_is(coins):
    learned = PartGraph(coins.store)
    regions, graph = learned.regions("coins.png"), learned.hierarchy_graph("coins.png")
    areas = [regions.mask(number).mean() for number in graph]
    assert areas == pytest.approx([area for _, area in graph.nodes(data="area")])
    (saved,) = [photo.detections for photo in coins.detected.photos if photo.name == "coins.png"]
    found = [candidate.detection.mask.to_array() for candidate in learned.explain("coins.png")]
    assert all(max(iou(detection.mask.to_array(), mask) for mask in found) > 0.8 for detection in saved)


def test_photos_are_found_and_rows_illustrated_on_both_engines(learned, coins):
    assert [photo.name for photo in learned.photos(search="S.P", category="coin").photos] == ["coins.png"]
    (saved,) = [photo.detections for photo in coins.detected.photos if photo.name == "coins.png"]
    nodes = learned.query("MATCH (d:Detection)-[:IN_IMAGE]->(i:Image) RETURN d, i ORDER BY d.number")
    named = sorted(learned.query("weakest-detections", {"category": "coin"}), key=lambda row: row["instance"])
    for rows in (nodes, named, [{"ids": [row["d"]["pgid"]]} for row in nodes]):
        for (crop,), detection in zip(learned.illustrate(rows), saved, strict=True):
            assert (crop.outline == detection.mask.to_array()).all()

    rows = [
        {"photo": "cat.png", "region": 3},
        {"photo": "cat.png", "x": 1, "y": 2, "width": 30, "height": 40},
        {"photo": "cat.png"},
        {"photo": "coins.png", "instance": 1, "category": "other"},
        {"photo": ["cat.png"], "region": None, "text": "words"},
    ]
    (region,), (box,), (whole,), *nothing = learned.illustrate(rows)
    assert (region.outline == learned.regions("cat.png").mask(3)).all()
    assert (box.box, box.outline, whole.box, whole.photo.name) == ((1, 2, 30, 40), None, None, "cat.png")
    assert nothing == [[], []]

    learned.forget("coin")
    assert learned.query("MATCH (o:Outline) RETURN o") == []


def test_a_name_that_two_photos_have_is_not_guessed_at(tmp_path):
    with PartGraph(backbone="none") as graph:
        for size in (60, 80):
            ImageDraw.Draw(photo := Image.new("RGB", (size, size))).ellipse((10, 10, 40, 40), "red")
            photo.save("same.png")
            graph.ingest("same.png")
        assert graph.illustrate([{"photo": "same.png"}]) == [[]]
        assert sorted(crop.photo.size[0] for (crop,) in graph.illustrate(graph.query("photos"))) == [60, 80]
        assert graph.explain("same.png") == []
