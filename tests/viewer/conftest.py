"""One server and one browser for all the viewer's tests, and a fresh store for each."""

import shutil

import pytest
from filelock import ReadWriteLock
from playwright.sync_api import expect, sync_playwright
from support.pages import opened
from support.viewer import toy_store, viewing

from partgraph import PartGraph


@pytest.fixture(scope="session")
def toys(tmp_path_factory):
    """The folder with the store, its export and its photos."""
    return toy_store(tmp_path_factory.getbasetemp()).parent


@pytest.fixture(scope="session")
def viewer(tmp_path_factory):
    with viewing(tmp_path_factory.mktemp("viewed") / "store") as viewer:
        yield viewer


@pytest.fixture
def store(viewer, toys):
    """A fresh copy under the running viewer, which keeps nothing open."""
    if viewer.store.exists():
        with ReadWriteLock(viewer.store / "lock", is_singleton=False).write_lock():  # A page may still be served.
            shutil.rmtree(viewer.store.rename(viewer.store.with_name("gone")))
    shutil.copytree(toys / "store", viewer.store.with_name("next")).rename(viewer.store)
    return PartGraph(viewer.store, jobs=1)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("The browser tests need Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def page(browser, viewer, store):
    with opened(browser, viewer) as page:
        yield page
