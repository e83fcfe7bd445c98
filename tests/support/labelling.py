"""Working on the labelling page as a user does, in the photo's own pixels."""

from contextlib import ExitStack, contextmanager

import numpy as np
from PIL import Image
from playwright.sync_api import expect

from support.scenes import toy

ON_SCREEN = """([x, y]) => {
    const point = new DOMPoint(x, y).matrixTransform(document.querySelector(".canvas svg").getScreenCTM());
    return [point.x, point.y];
}"""


def two_toys(file, seeds=(0, 1), zoom=1):
    """Write a photo of two toys side by side, and return their masks."""
    (left, one), (right, other) = (toy(seed, (240 * zoom, 180 * zoom)) for seed in seeds)
    ground = np.asarray(left)[0, 0]
    pixels = np.hstack([left, right])
    masks = np.hstack([one, one & False]), np.hstack([other & False, other])
    Image.fromarray(np.where((masks[0] | masks[1])[..., None], pixels, ground)).save(file)
    return masks


def middle(mask):
    """The x and y of a toy's centre, which is on it."""
    return (np.argwhere(mask).mean(axis=0)[::-1]).tolist()


def on_screen(page, point):
    page.locator(".canvas svg").wait_for()
    return page.evaluate(ON_SCREEN, list(map(float, point)))


@contextmanager
def holding(page, key):
    with ExitStack() as stack:
        if key:
            page.keyboard.down(key)
            stack.callback(page.keyboard.up, key)
        yield


def click(page, point, key=None, **options):
    with holding(page, key):
        page.mouse.click(*on_screen(page, point), **options)


def drag(page, start, end, key=None, **options):
    start, end = on_screen(page, start), on_screen(page, end)
    with holding(page, key):
        page.mouse.move(*start)
        page.mouse.down(**options)
        page.mouse.move(*end, steps=2)
        page.mouse.up(**options)


def type_name(page, name):
    page.get_by_role("dialog").get_by_role("textbox").fill(name)
    page.keyboard.press("Enter")


def named(page, name):
    """Give the name that a dialog asks for, and wait until it has closed."""
    type_name(page, name)
    expect(page.locator("dialog")).to_have_count(0)


def saved(page, editor, last):
    """The photo's labels in the store, once the page's `last` step has been saved."""
    expect(page.locator(".tools .undo span")).to_have_text(f"Undo: {last}" if last else "Undo")
    expect(page.locator(".saving")).to_have_text("Saved")
    return editor.labels()
