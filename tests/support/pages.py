"""The viewer's pages in a browser."""

import re
from contextlib import contextmanager

import pytest

NEWS = ".notice[role=status]"

on_plain, on_nothing = (pytest.mark.parametrize("store", [name], indirect=True) for name in ("plain", None))


def new_tab(browser):
    """It is small, coarse and still, since it is drawn without a graphics card."""
    return browser.new_page(viewport={"width": 1100, "height": 680}, device_scale_factor=0.5, reduced_motion="reduce")


@contextmanager
def opened(page, viewer):
    """The tab, with `open(place)`. It fails on a script error, or on a request to another address."""
    faults, own = [], (f"http://127.0.0.1:{viewer.port}/{viewer.token}/", viewer.address, "data:")
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: (faults.append(dialog.message), dialog.accept()),
        "console": lambda message: "Content Security Policy" in message.text and faults.append(message.text),
        "request": lambda request: request.url.startswith(own) or faults.append(request.url),
    }
    for kind, listener in listeners.items():
        page.on(kind, listener)
    page.open = lambda place: page.goto(f"{viewer.address}#/{place}")
    try:
        yield page
    finally:
        for kind, listener in listeners.items():
            page.remove_listener(kind, listener)
    assert faults == []


def button(page, name):
    """The first whose name starts so."""
    return page.get_by_role("button", name=re.compile(f"^{re.escape(name)}")).first


def press(page, name):
    button(page, name).click()


def drawn(page, selector):
    """Some elements of the graph that Cytoscape has drawn: each one's label, its size, and its place on the screen."""
    return page.wait_for_function(
        """selector => {
            const found = document.querySelector(".diagram > div")?._cyreg?.cy.elements(selector);
            return found?.length && found.map(one => ({
                label: one.data("label"),
                size: one.numericStyle("text-opacity") * one.numericStyle("font-size") * one.cy().zoom(),
                at: one.renderedPosition(),
            }));
        }""",
        arg=selector,
    ).json_value()


def drop(page, *paths):
    """Drop files and folders, as from the desktop."""
    session = page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(path.resolve()) for path in paths], "dragOperationsMask": 1}
    for kind in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": kind, "x": 600, "y": 400, "data": dragged})


@contextmanager
def held(page, route):
    """Requests to a route of the API wait until the context ends."""
    waiting = []
    page.route(pattern := f"**/api/{route}?*", lambda request: waiting.append(request))
    yield waiting
    while not waiting:
        page.wait_for_timeout(20)
    page.unroute(pattern)  # This lets them go on.
