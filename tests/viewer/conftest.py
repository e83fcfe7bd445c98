"""One server for all the viewer's tests, one browser tab for each file of them, and a fresh store for each test."""

import shutil

import pytest
from filelock import ReadWriteLock
from playwright.sync_api import expect, sync_playwright
from support.pages import new_tab, opened
from support.viewer import toy_store, viewing

from partgraph import PartGraph

CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")  # the lightest first


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """The folder with the store, its export and its photos."""
    return toy_store(tmp_path_factory.getbasetemp()).parent


@pytest.fixture(scope="session")
def viewer(tmp_path_factory):
    folder = tmp_path_factory.mktemp("viewed")
    with viewing(folder / "store", folder) as viewer:
        yield viewer


@pytest.fixture
def store(request, viewer):
    """A fresh copy under the running viewer, which keeps nothing open. Its parameter names the store, or is None."""
    if viewer.store.exists():
        with ReadWriteLock(viewer.store / "lock", is_singleton=False).write_lock():  # A page may still be served.
            shutil.rmtree(viewer.store.rename(viewer.store.with_name("gone")))
    for written in viewer.store.parent.iterdir():
        shutil.rmtree(written)
    if name := getattr(request, "param", "store"):
        shutil.copytree(request.getfixturevalue("toys") / name, viewer.store.with_name("next")).rename(viewer.store)
    return PartGraph(viewer.store, backbone="none", jobs=1)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, CHROMIUMS)), None)):
        pytest.skip("The browser tests need Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def tab(browser):
    """A new one takes a second."""
    return new_tab(browser)


@pytest.fixture
def page(tab, viewer, store):
    try:
        with opened(tab, viewer):
            yield tab
    finally:
        tab.unroute_all()
        tab.goto(f"http://127.0.0.1:{viewer.port}/{viewer.token}/static/mark.svg")
        tab.evaluate("sessionStorage.clear()")
