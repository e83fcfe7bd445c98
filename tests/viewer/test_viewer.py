"""The viewer's server."""

import http.client
import json
import mimetypes
import os
import signal
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from filelock import ReadWriteLock, Timeout
from support.scenes import write_toys
from support.stores import cli, command
from support.viewer import ENDLESS, HTML, Viewer

from partgraph import ConflictError, PartGraph
from partgraph.api import QUERY_SECONDS
from partgraph.data.scene import Photo
from partgraph.viewer.app import LARGEST_UPLOAD, application
from partgraph.viewer.drawing import STAGE, Frame

pytestmark = pytest.mark.usefixtures("store")


def seen(viewer, *names):
    heads = {one["name"]: {"id": one["id"], "revision": one["revision"]} for one in viewer.api("categories")[1]}
    return [heads[name] for name in names]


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
    renaming = {"heads": seen(viewer, "toy"), "to": "taken"}
    for headers in [
        {"Host": "example.test"},
        {"Host": f"127.0.0.1.example.test:{viewer.port}"},
        {"Origin": "http://example.test"},
        {"Origin": "null"},
        {"Origin": f"http://127.0.0.1:{viewer.port + 1}"},
    ]:
        assert viewer.api("categories", **headers)[0] == viewer.api("rename", renaming, **headers)[0] == 403
    own = f"localhost:{viewer.port}"
    assert viewer.api("categories", Host=own, Origin=f"http://{own}")[1][-1]["name"] == "toy"


def test_nothing_outside_the_store_is_served(viewer, toys):
    for path in ("../app.py", "%2e%2e/app.py", "..%2fapp.py", str(viewer.store / "format")):
        assert viewer.request(f"/{viewer.token}/static/{path}").status in (308, 404)
    status, answer = viewer.api("query", {"query": f"LOAD FROM '{viewer.store}/format' RETURN *", "parameters": {}})
    assert (status, "only reads" in answer["error"]) == (400, True)
    assert viewer.api("photos?name=..%2Fcat.png", (toys / "pair.png").read_bytes())[0] == 400


def test_a_page_writes_only_photos_and_data_sets_in_folders_of_their_own(viewer, toys, tmp_path):
    folder, options = viewer.store.parent, {"formats": [], "val": 0.2, "approved_only": False}
    (folder / "mine").mkdir()
    (folder / "mine/notes.txt").write_text("mine")
    (folder / "link").symlink_to(tmp_path)
    for name in ("", "..", "../out", str(tmp_path), "a/b", "a\\b", ".git", "mine", "link", "store", "partgraph-photos"):
        assert viewer.api("dataset", {"name": name} | options)[0] == 400, name
    (folder / "link").unlink()
    photos = [file.read_bytes() for file in sorted(write_toys(tmp_path / "new", [8, 9]).iterdir())]
    for name, content in [("run.py", photos[0]), (".hidden.png", photos[0]), ("notes.png", b"no photo")]:
        assert viewer.api(f"photos?name={name}", content)[0] == 400
    assert not viewer.api("photos?name=copy.png", (toys / "toys/toy-0.png").read_bytes())[1]["added"]
    assert sorted(path.name for path in folder.iterdir()) == ["mine", "store"]

    assert [viewer.api("photos?name=same.png", content)[1]["added"] for content in photos * 2] == [1, 1, 0, 0]
    kept = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("partgraph-photos/**/*.*")}
    assert kept == {"partgraph-photos/same.png": photos[0], "partgraph-photos/2/same.png": photos[1]}


def test_uploads_are_limited_and_checked(viewer):
    route = f"/{viewer.token}/api/preview?name=large.png"
    assert viewer.request(route, b"", Content_Length=str(LARGEST_UPLOAD + 1)).status == 413
    for route in ("preview", "photos"):
        status, answer = viewer.api(f"{route}?name=notes.png", b"no photo")
        assert status == 400
        assert answer["error"].startswith("notes.png is not a photo")


def test_a_bad_request_gets_a_sentence_without_options_and_changes_nothing(viewer, store):
    before, (toy,) = viewer.api("history"), (heads := seen(viewer, "toy"))
    sheet = {"size": [480, 180], "ids": {}, "remove": []}
    label = {"category": "toy", "counts": store.records("pair.png")[0].mask.counts, "parts": []}
    for route, body, status in [
        ("category?name=nothing", None, 404),
        ("category?id=nothing", None, 404),
        ("category", None, 400),
        ("closure?name=toy", None, 404),
        ("photos?start=-1", None, 400),
        ("photos/nothing/regions", None, 404),
        ("rename", {"heads": heads, "to": 7}, 400),
        ("rename", {"heads": heads, "to": " "}, 400),
        ("rename", {"heads": [{"id": toy["id"]}], "to": "new"}, 400),
        ("rename", {"heads": [toy | {"id": "nothing"}], "to": "new"}, 404),
        ("rename", [], 400),
        ("merge", {"heads": heads}, 400),
        ("rollback", {"heads": [toy | {"revision": toy["revision"] + 1}], "revision": 1}, 409),
        ("judge", {"heads": heads, "photo": "pair.png", "correct": True, "size": [1], "counts": "1"}, 400),
        ("query", {"query": "MATCH (n) DETACH DELETE n", "parameters": {}}, 400),
        ("query", {"query": "regions", "parameters": {"photo": "nothing"}}, 404),
        ("query", {"query": "nothing", "parameters": {}}, 400),
        ("crops", {"rows": [1]}, 400),
        ("label/nothing", None, 404),
        ("label/pair.png/outline", sheet | {"point": [1, "2"]}, 400),
        ("label/pair.png/outline", sheet | {"point": [1, 2000]}, 400),
        ("label/pair.png/refine", sheet | {"counts": label["counts"], "clicks": []}, 400),
        ("label/pair.png/refine", sheet | {"counts": label["counts"], "clicks": [[-1, 2000, False]]}, 400),
        ("label/pair.png/change", sheet | {"add": [1]}, 400),
        ("label/pair.png/change", sheet | {"add": [label | {"counts": "1"}]}, 400),
        ("label/pair.png/change", sheet | {"add": [label], "size": [180, 480]}, 400),
        ("label/pair.png/change", sheet | {"add": [label | {"category": " "}]}, 400),
        ("label/pair.png/join", sheet | {"objects": [label]}, 400),
        ("label/pair.png/move", sheet | {"objects": [], "category": "new"}, 400),
        ("dataset", {"name": "out", "formats": ["exe"], "val": 0, "approved_only": False}, 400),
        ("job/cancel", {"id": "nothing"}, 404),
    ]:
        found, answer = viewer.api(route, body)
        assert (found, answer["error"].endswith("."), "partgraph " in answer["error"]) == (status, True, False), route
    assert viewer.api("history") == before


def test_no_write_goes_to_a_category_that_has_changed(viewer, store):
    heads, mask = seen(viewer, "toy", HTML), store.records("pair.png")[0].mask
    guarded = store.expecting(*store.heads())
    store.rename("toy", "lorry")
    store.rename(HTML, "toy")
    before = store.history()
    verdict = {"photo": "pair.png", "correct": True, "size": mask.size, "counts": mask.counts}
    for route, body in [("rename", {"to": "x"}), ("rollback", {"revision": 1}), ("judge", verdict)]:
        assert viewer.api(route, {"heads": heads[:1]} | body)[0] == 409
    assert viewer.api("merge", {"heads": [*seen(viewer, "lorry"), heads[1]]})[0] == 409
    with pytest.raises(ConflictError):
        guarded.forget("toy")
    assert store.history() == before


def test_a_query_that_the_page_gives_up_holds_up_no_correction(viewer):
    lock = ReadWriteLock(viewer.store / "lock", is_singleton=False)
    with closing(lock):
        with closing(http.client.HTTPConnection(viewer.host, viewer.port)) as connection:
            body = json.dumps({"query": ENDLESS, "parameters": {}})
            connection.request("POST", f"/{viewer.token}/api/query", body, {"Content-Type": "application/json"})
            with pytest.raises(Timeout):
                for _ in range(1000):
                    with lock.write_lock(timeout=1):
                        pass
                    time.sleep(0.02)
        with lock.write_lock(timeout=QUERY_SECONDS / 2):
            pass


def test_scripts_have_their_media_type_whatever_the_system_says(monkeypatch):
    monkeypatch.setattr(mimetypes, "guess_type", lambda *_, **__: ("text/plain", None))
    client = application(PartGraph(), "T").test_client()
    for file, kind in [("app.js", "text/javascript"), ("style.css", "text/css"), ("mark.svg", "image/svg+xml")]:
        with client.get(f"/T/static/{file}") as response:
            assert response.mimetype == kind


def test_it_answers_several_at_once_and_holds_no_lock_after(viewer):
    with ThreadPoolExecutor(6) as pool:
        assert {status for status, _ in pool.map(viewer.api, ["covers", "photos", "category?name=toy"] * 2)} == {200}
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
