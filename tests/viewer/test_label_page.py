"""The labelling page in headless Chromium, from an empty store to a data set."""

import json
import re
from contextlib import closing, contextmanager

import numpy as np
import pytest
from filelock import ReadWriteLock
from playwright.sync_api import expect
from support.labelling import click, drag, holding, middle, named, on_screen, saved, two_toys, type_name
from support.pages import NEWS, button, drop, held, on_nothing, press
from support.scenes import iou, toy, write_toys
from support.viewer import HTML

from partgraph import Annotation, Mask

pytestmark = on_nothing

ROWS, CHOSEN = ".row [aria-pressed] > span:first-of-type", ".row [aria-pressed=true] > span:first-of-type"
GOOD = 0.85  # the IoU of an outline that was found without the mask network


@pytest.fixture
def pair(page, store, tmp_path):
    """The editor of a stored photo of two toys, which the page has open, and their masks."""
    masks = two_toys(tmp_path / "pair.png")
    store.ingest(tmp_path / "pair.png")
    editor = store.edit("pair.png")
    page.open(f"label?key={editor.key}&name=toy")
    return editor, *masks


@contextmanager
def locked(viewer):
    """The store is busy, as during a long write."""
    with closing(ReadWriteLock(viewer.store / "lock", is_singleton=False)) as lock, lock.write_lock():
        yield


def arrays(photo):
    """From left to right."""
    return [label.mask.to_array() for label in sorted(photo.labels, key=lambda label: label.box[0])]


def box_around(mask, margin=4):
    x, y, width, height = Mask.from_array(mask).box
    return (x - margin, y - margin), (x + width + margin, y + height + margin)


def test_from_a_dropped_folder_to_a_data_set(page, store, viewer, tmp_path):
    page.open("")
    expect(page.locator(".beginning")).to_be_visible()
    drop(page, write_toys(tmp_path / "dropped", range(2)))
    expect(page.locator(NEWS)).to_contain_text("Added 2 of 2 files")
    with page.expect_file_chooser() as chooser:
        press(page, "Add a folder")
    chooser.value.set_files(write_toys(tmp_path / "chosen", [2]))
    expect(page.locator(NEWS)).to_contain_text("Added toy-2.png")
    button(page, "Start labelling").dblclick()
    expect(page.get_by_text("None yet")).to_be_visible()
    first = page.locator("h1").inner_text()
    truth = {f"toy-{seed}.png": toy(seed)[1] for seed in range(3)}
    click(page, middle(truth[first]))
    named(page, f"{HTML} ")
    expect(page.locator(CHOSEN)).to_have_text(HTML)
    button(page, "Approve").dblclick()

    expect(button(page, "Accept 1 and approve")).to_be_enabled()  # The one label has taught it.
    expect(page.locator(".count")).to_have_text("1 of 3 approved")
    second = page.locator("h1").inner_text()
    page.keyboard.press("Enter")
    expect(page.locator(".count")).to_have_text("2 of 3 approved")
    page.locator(NEWS).get_by_role("button", name="Undo").click()
    expect(page.locator(NEWS)).to_contain_text(f"Undone: Approved the photo in {second}")
    expect(page.locator("h1")).to_have_text(second)
    undone = saved(page, store.edit(second), None)
    assert (undone.labels, undone.complete) == ((), False)

    expect(button(page, "Accept all")).to_be_enabled()
    for key in ".yk":
        page.keyboard.press(key)
    expect(page.locator("h1")).to_have_text((truth.keys() - {first, second}).pop())
    page.get_by_role("button", name="Delete this").click()
    expect(button(page, "Approve as empty")).to_be_enabled()
    page.get_by_role("link", name="All photos").click()
    expect(page.locator(".progress")).to_contain_text("1 of 3 photos approved2 more begun")
    press(page, "To do")
    expect(page.locator(".tile")).to_have_count(2)
    expect(page.locator(".tile .badge")).to_have_text(["1 label"])

    press(page, "Write the data set")
    type_name(page, "../elsewhere")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("without a slash")
    page.get_by_label("yolo").check()
    page.get_by_label("All 3").check()
    type_name(page, "toys")
    out = viewer.store.with_name("toys")
    expect(page.locator(NEWS)).to_contain_text(
        f"Wrote the data set to {out} (photos: 3, your labels: 2, the model's: 0)"
    )
    written = json.loads((out / "detections.json").read_text())
    names = {image["id"]: image["file_name"] for image in written["images"]}
    for one in written["annotations"]:
        mask = Mask.from_rle(one["segmentation"] | {"counts": one["segmentation"]["counts"].encode()})
        assert iou(mask.to_array(), truth[names[one["image_id"]]]) > GOOD
    assert sorted(names[one["image_id"]] for one in written["annotations"]) == sorted([first, second])
    assert (out / "data.yaml").exists()
    assert store.edit(first).original() == viewer.store.with_name("partgraph-photos") / first


def test_every_correction_by_mouse(page, pair):
    editor, left, right = pair
    page.mouse.dblclick(*on_screen(page, middle(left)))
    drag(page, *box_around(right))
    both = arrays(saved(page, editor, "Outlined toy"))
    assert [iou(*masks) > GOOD for masks in zip(both, (left, right), strict=True)] == [True, True]

    press(page, "Join")
    click(page, middle(left))
    assert np.array_equal(arrays(saved(page, editor, "Joined two into one toy")), [both[0] | both[1]])
    press(page, "Split")
    click(page, middle(left))
    click(page, middle(right))
    assert np.array_equal(arrays(saved(page, editor, "Split toy")), both)

    (x, top), (end, bottom) = box_around(left, 0)
    wheel = x + 0.2 * (end - x), top + 0.88 * (bottom - top)
    press(page, "+ New")
    named(page, "wheel")
    press(page, "Add")
    page.keyboard.press("Escape")
    page.keyboard.press("Escape")
    drag(page, wheel, (wheel[0] + 6, wheel[1]), "Shift")
    expect(page.locator(CHOSEN)).to_have_text("wheel")
    for beneath in ("toy", "wheel"):  # Each click takes the next of the outlines that lie there.
        click(page, wheel)
        expect(page.locator(CHOSEN)).to_have_text(beneath)
    press(page, "Move to")
    page.get_by_role("dialog").get_by_role("textbox").fill("tyre")
    page.get_by_role("dialog").get_by_role("button", name="Move").dblclick()
    moved = saved(page, editor, "Moved wheel to tyre")
    assert [label.category for label in moved.labels] == ["toy", "toy", "tyre"]
    button(page, "Delete Del").dblclick()
    assert np.array_equal(arrays(saved(page, editor, "Deleted tyre")), both)

    page.reload()
    button(page, "Undo: Deleted tyre").dblclick()
    expect(page.locator(NEWS)).to_have_text(re.compile("Undone: Deleted tyre in pair.png"))
    press(page, "Undo: Moved")
    undone = saved(page, editor, "Painted wheel")
    assert ([label.category for label in undone.labels], undone.wrong) == (["toy", "toy", "wheel"], ())
    press(page, "Redo")
    assert saved(page, editor, "Moved wheel to tyre") == moved


def test_points_brush_and_parts(page, store, pair):
    editor, left, right = pair
    click(page, middle(left))
    click(page, middle(right), "Shift")
    (joined,) = arrays(saved(page, editor, "Added a point to toy"))
    assert iou(joined, left | right) > GOOD
    click(page, middle(right), button="right")
    (alone,) = arrays(saved(page, editor, "Took a point from toy"))
    assert (alone == joined)[:, :240].all()
    assert ((alone <= joined).all(), alone[*map(int, middle(right)[::-1])]) == (True, False)

    scale = on_screen(page, (1, 0))[0] - on_screen(page, (0, 0))[0]
    radius, (y, x) = 12 / scale, np.indices(left.shape) + 0.5
    drag(page, (20, 165), (120, 165), "Shift")
    (painted,) = arrays(saved(page, editor, "Painted toy"))
    assert iou(painted & ~alone, np.hypot(x - x.clip(20, 120), y - 165) < radius) > 0.9

    press(page, "Parts")
    (start, top), (end, bottom) = box_around(left)
    drag(page, (start, top), (end, bottom))
    named(page, "body")
    page.keyboard.press("c")
    named(page, HTML)
    press(page, "Add")
    across = middle(left)[0]
    drag(page, (across, top), (across, bottom))
    parts = {name: mask.to_array() for name, mask in saved(page, editor, f"Marked {HTML} of toy").labels[0].parts}
    stripe = painted & (abs(x - across) < radius) & (y < bottom)
    assert (iou(parts[HTML], stripe) > 0.85, iou(parts["body"], left & ~stripe) > GOOD) == (True, True)
    assert not (parts[HTML] & parts["body"]).any()

    page.reload()
    expect(page.locator(".names [aria-pressed=true]")).to_contain_text(HTML)
    expect(button(page, "Add")).to_have_attribute("aria-pressed", "true")
    page.keyboard.press("Delete")
    assert [name for name, _ in saved(page, editor, f"Deleted {HTML} of toy").labels[0].parts] == ["body"]


def test_keys_alone_at_the_original_s_detail(page, store, tmp_path):
    left, right = two_toys(file := tmp_path / "large.png", zoom=3)
    store.ingest(file)
    editor, keys = store.edit("large.png"), page.keyboard
    page.open("label")
    expect(button(page, "Start labelling")).to_be_enabled()
    keys.press("Enter")
    expect(page.locator(".canvas img").last).to_have_js_property("naturalWidth", 1440)
    aim = np.array([720.0, 270.0])

    def go_to(point):
        """By long strides, whose length is fixed on the screen."""
        stride = 60 / (on_screen(page, (1, 0))[0] - on_screen(page, (0, 0))[0])
        for axis, names in enumerate([("Left", "Right"), ("Up", "Down")]):
            steps = round((point[axis] - aim[axis]) / stride)
            for _ in range(abs(steps)):
                keys.press(f"Shift+Arrow{names[int(steps > 0)]}")
            aim[axis] += steps * stride

    go_to(middle(left))
    keys.press("Space")
    named(page, "toy")
    for _ in range(3):
        keys.press("+")
    for corner in box_around(right, 25):  # The second toy is out of sight, and the view has to follow.
        go_to(corner)
        keys.press("d")
    for _ in range(300):  # Both steps have one name, so the page alone cannot say that the second is saved.
        if len(found := arrays(saved(page, editor, "Outlined toy"))) == 2:
            break
        page.wait_for_timeout(100)
    assert [iou(*masks) > GOOD for masks in zip(found, (left, right), strict=True)] == [True, True]

    expect(page).to_have_url(re.compile(r"view=3\.38_"))
    keys.press(",")  # The view goes to the first toy, which is out of sight.
    expect(page.locator(".canvas .chosen")).to_be_in_viewport(ratio=0.3)
    keys.press("z")
    expect(page.locator(".canvas .chosen")).to_be_in_viewport(ratio=1)
    with holding(page, "h"):
        expect(page.locator(".canvas .chosen")).to_be_hidden()
    expect(page.locator(".canvas .chosen")).to_be_visible()
    assert len({one.get_attribute("color") for one in page.locator(".canvas .object").all()}) == 2
    before = on_screen(page, (0, 0))
    page.wait_for_timeout(300)  # A view is put in the address once it has settled.
    page.reload()
    assert on_screen(page, (0, 0)) == pytest.approx(before, abs=4)
    keys.press("n")
    assert np.array_equal(arrays(saved(page, editor, "Deleted toy")), found[1:])

    keys.press("0")
    page.mouse.move(*(held_at := on_screen(page, (700, 300))))
    page.mouse.wheel(0, -600 * page.evaluate("devicePixelRatio"))
    expect(page).to_have_url(re.compile(r"view=4\.48_"))
    assert on_screen(page, (700, 300)) == pytest.approx(held_at, abs=5)
    drag(page, (700, 300), (650, 280), button="right")
    assert on_screen(page, (750, 320)) == pytest.approx(held_at, abs=5)

    file.unlink()
    page.reload()
    expect(page.locator(".size")).to_contain_text("the store's small copy")
    expect(page.locator(".finish")).to_be_enabled()
    keys.press("Enter")
    expect(page.locator(".progress")).to_contain_text("1 of 1 photo approved")


def test_work_lands_where_it_was_meant_and_is_not_lost(page, store, viewer, pair):
    editor, left, right = pair
    with held(page, "label/*/outline"):
        click(page, middle(left))
        click(page, (middle(left)[0] + 9, middle(left)[1]))  # The first has no outline yet.
    assert len(saved(page, editor, "Outlined toy").labels) == 1
    with held(page, "label/*/outline"):
        click(page, middle(right))
        page.keyboard.press("Delete")  # The one that is on its way, and not the one before.
    (kept,) = arrays(saved(page, editor, "Deleted toy"))
    assert iou(kept, left) > GOOD

    page.route(saving := "**/api/label/*/change?*", lambda route: route.abort())
    page.keyboard.press("u")
    expect(page.locator(".failed")).to_contain_text("Not saved: the last changes to pair.png")
    elsewhere = Annotation.of("sky", Mask.from_array(np.indices(left.shape)[0] < 9))
    editor.add(elsewhere)
    store.rename("toy", "lorry")
    page.unroute(saving)
    press(page, "Not saved")
    expect(page.locator(ROWS)).to_have_text(["lorry", "lorry", "sky"])
    assert [label.category for label in editor.labels().labels] == ["lorry", "lorry", "sky"]
    page.keyboard.press("u")
    expect(page.locator(".failed").last).to_contain_text("“Outlined toy” has been changed elsewhere")
    expect(page.locator(".names .chip")).to_have_text([re.compile(name) for name in ("lorry", "sky", "New")])

    with locked(viewer):
        drag(page, *box_around(right))  # A click does not wait for the store.
        expect(page.locator(".tools .undo")).to_contain_text("Outlined lorry")


def test_learning_shows_progress_and_can_be_cancelled(page, store, viewer, tmp_path):
    store.ingest(write_toys(tmp_path / "toys", range(4)))
    page.open("label")
    press(page, "Learn")
    with locked(viewer):
        page.get_by_role("dialog").get_by_role("button", name="Learn").dblclick()
        expect(page.locator(".job")).to_contain_text("Learning")
        assert viewer.api("learn", {})[0] == 409
        page.locator(".job").get_by_role("button", name="Cancel").click()
        expect(page.locator(".job")).to_contain_text("Stopping")
    expect(page.locator(NEWS)).to_contain_text("Learning was cancelled.")
    assert store.categories() == []

    press(page, "Learn")
    with locked(viewer):
        page.get_by_role("dialog").get_by_role("button", name="Learn").click()
        expect(page.locator(".job")).to_be_visible()
        page.reload()
        expect(page.locator(".job")).to_be_visible()
    expect(page.locator(NEWS)).to_contain_text("Learned object-1 (4 examples)")
    page.locator(".tile").first.click()
    expect(page.locator(".suggested")).to_have_count(1)
    page.keyboard.press("PageUp")
    expect(page.locator("h1")).to_have_text("toy-3.png")


def test_the_page_s_masks_agree_with_pycocotools(page, viewer):
    rng = np.random.default_rng(0)
    noise = [rng.random((5, 7)) < share for share in rng.random(40)]
    blocks = [np.kron(rng.random((3, 4)) < 0.5, np.ones((150, 90), bool)) for _ in range(6)]
    page.open("label")
    for masks in ([np.zeros((5, 7), bool), np.ones((5, 7), bool), *noise], blocks):
        height, width = masks[0].shape
        points = [[x + 0.5, y + 0.5] for y in range(0, height, height // 5) for x in range(0, width, width // 7)]
        pairs = list(zip(masks, masks[1:] + masks[:1], strict=True))
        found = page.evaluate(
            """async ([address, size, pairs, points]) => {
                const { Mask } = await import(address);
                const pen = new OffscreenCanvas(1, 1).getContext("2d");
                return pairs.map((pair) => pair.map((counts) => Mask.read(size, counts))).map(([a, b]) => [
                    [a.and(b), a.or(b), a.without(b)].map(({ counts }) => counts),
                    a.area,
                    points.map((point) => a.contains(point)),
                    points.map((point) => pen.isPointInPath(new Path2D(a.path), ...point, "evenodd")),
                ]);
            }""",
            [
                f"/{viewer.token}/static/label/masks.js",
                [width, height],
                [[Mask.from_array(one).counts for one in pair] for pair in pairs],
                points,
            ],
        )
        for (a, b), (combined, area, hit, drawn) in zip(pairs, found, strict=True):
            assert combined == [Mask.from_array(one).counts for one in (a & b, a | b, a & ~b)]
            assert (area, hit, drawn) == (a.sum(), *[[a[int(y), int(x)] for x, y in points]] * 2)
