"""The viewer in headless Chromium. Each test also fails on a script error, or on a request to another address."""

import base64
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support.scenes import write_toys
from support.viewer import HTML, toy_store, viewing

from partgraph import PartGraph


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("The browser tests need Chromium")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    with viewing(tmp_path_factory.mktemp("pages") / "store") as viewer:
        yield viewer


@pytest.fixture
def store(viewer, tmp_path_factory):
    """A fresh copy under the running viewer, which keeps nothing open."""
    shutil.rmtree(viewer.store, ignore_errors=True)
    return PartGraph(shutil.copytree(toy_store(tmp_path_factory.getbasetemp()), viewer.store))


@pytest.fixture
def page(browser, viewer, store):
    faults, page = [], browser.new_page(reduced_motion="reduce")
    own = (f"http://127.0.0.1:{viewer.port}/{viewer.token}/", viewer.address, "data:")
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    page.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    page.open = lambda place: page.goto(f"{viewer.address}#/{place}")
    yield page
    page.close()
    assert faults == []


def press(page, name):
    page.get_by_role("button", name=name).first.click()


def drawn(page, selector):
    """The label and the place on the screen of some elements of the graph that Cytoscape has drawn."""
    return page.wait_for_function(
        """selector => {
            const found = document.querySelector(".diagram > div")?._cyreg?.cy.elements(selector);
            return found?.length && found.map(one => ({ label: one.data("label"), at: one.renderedPosition() }));
        }""",
        arg=selector,
    ).json_value()


def test_a_name_in_html_is_text_everywhere_and_corrections_are_undone(page, store):
    page.open("categories")
    expect(page.locator(".category h2")).to_have_text([HTML, "pyramid", "toy"])
    expect(page.locator(".mosaic svg")).to_have_count(8)
    page.locator(".category").first.click()
    expect(page.locator("h1")).to_have_text(HTML)

    page.locator(".chip").nth(1).click()
    press(page, "Name this part")
    page.get_by_role("textbox").fill(f"<b>{HTML}")
    page.keyboard.press("Enter")
    expect(page.locator(".chip[aria-pressed=true]")).to_have_text(f"<b>{HTML}")
    assert f"<b>{HTML}" in store.category_graph(HTML)

    press(page, "Rename")
    page.get_by_role("textbox").fill("toy")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("There is already a category 'toy'")

    page.open("taxonomy")
    assert {node["label"] for node in drawn(page, ".main")} == {HTML, "toy", "pyramid"}
    page.open("category?name=toy")
    press(page, "Merge")
    page.get_by_role("combobox").select_option(HTML)
    page.get_by_role("dialog").get_by_role("button", name="Merge").click()
    expect(page.locator(".notice")).to_contain_text(f"Merged {HTML} into toy")
    assert [summary.name for summary in store.categories()] == ["pyramid", "toy"]
    press(page, "Undo")
    expect(page.locator(".notice")).to_contain_text("Undone")

    page.open("revisions")
    page.get_by_role("row").filter(has_text=HTML).filter(has_text="learn").get_by_role("button").click()
    expect(page.locator(".notice")).to_contain_text(f"Rolled {HTML} back to 1")
    assert f"<b>{HTML}" not in store.category_graph(HTML)
    expect(page.locator("main img, main b, .notice img")).to_have_count(0)


def test_a_part_lights_up_across_the_photos(page, store):
    page.open("category?name=toy")
    examples = store.examples("toy", count=12)
    expect(page.locator(".tile")).to_have_count(len(examples))
    assert drawn(page, "edge[strength]")
    part = drawn(page, "node[icon]")[1]
    page.locator(".diagram > div").click(position=part["at"])
    expect(page.locator(".chip[aria-pressed=true]")).to_have_text(part["label"])
    seen = sum(part["label"] in example.parts for example in examples)
    expect(page.locator(".tile .tint")).to_have_count(seen)
    expect(page.get_by_text("not seen here")).to_have_count(len(examples) - seen)


def test_the_closure_has_its_median_marked(page, store):
    page.open("category?name=pyramid")
    closure = store.closure_graph("pyramid")
    assert len(drawn(page, "node")) == len(closure)
    assert [node["label"] for node in drawn(page, ".marked")] == ["Median"]
    (median,) = [node for node in closure.nodes.values() if node["median"]]
    expect(page.locator(".tile .tint")).to_have_count(median["regions"] * median["exemplars"])


def test_walking_a_photo_and_dropping_in_a_new_one(page, store, tmp_path):
    page.open("photos?search=nothing")
    expect(page.get_by_role("heading", name="No photos")).to_be_visible()
    page.get_by_role("searchbox").fill("TOY-1")
    page.keyboard.press("Enter")
    page.locator(".tile").click()
    press(page, "Regions")
    page.get_by_role("slider").press("End")
    hierarchy = store.regions("toy-1.png")
    expect(page.locator(".region")).to_have_count(len(hierarchy.parent) - len(set(hierarchy.parent)))
    press(page, "Whole photo")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".chip")).to_have_count(2)

    def drop(name, content):
        files = page.evaluate_handle("new DataTransfer()")
        add = "(to, [name, text]) => to.items.add(new File([Uint8Array.from(atob(text), c => c.charCodeAt())], name))"
        files.evaluate(add, [name, base64.b64encode(content).decode()])
        page.dispatch_event("main", "drop", {"dataTransfer": files})

    drop("notes.png", b"no photo")
    expect(page.get_by_role("alert")).to_contain_text("notes.png is not a photo")
    before = store.photos().total
    drop("<i>new.png", (write_toys(tmp_path, [9]) / "toy-9.png").read_bytes())
    expect(page.locator("h1")).to_have_text("<i>new.png")
    expect(page.locator(".chip .found")).to_have_count(1)
    expect(page.locator(".reasons")).to_contain_text("whole")
    assert store.photos().total == before
    press(page, "Add to the store")
    expect(page.get_by_role("button", name="Wrong")).to_be_visible()
    assert store.photos().total == before + 1


def test_queries_show_crops_and_errors(page):
    page.open("query")
    press(page, "weakest-detections")
    page.get_by_label("category", exact=True).fill("toy")
    press(page, "Run")
    expect(page.locator(".crops .edge")).to_have_count(1)
    page.get_by_label("Cypher").fill("MATCH (c:Category) RETURN c.name AS `<u>name` ORDER BY c.name LIMIT 1")
    page.keyboard.press("Control+Enter")
    expect(page.locator("th, td")).to_have_text(["<u>name", HTML])
    page.get_by_label("Cypher").fill("MATCH (n) DETACH DELETE n")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("only reads")
    page.open("category?name=nothing")
    expect(page.get_by_role("alert")).to_contain_text("The store has no category 'nothing'")


def test_review_from_the_keyboard(page, store):
    page.open("category?name=toy&tab=review")
    expect(page.get_by_text(re.compile(r"Searched (\d+) of \1 photos"))).to_be_visible()
    for key in "ysn":
        page.keyboard.press(key)
    expect(page.locator(".notice")).to_contain_text("Marked wrong · revision 3")
    first, second = store.verdicts("toy")
    assert (first.correct, second.correct, first.mask != second.mask) == (True, False, True)
    page.keyboard.press("u")
    expect(page.get_by_text("1 right · 0 wrong")).to_be_visible()
    assert store.verdicts("toy") == [first]
