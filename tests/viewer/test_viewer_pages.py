"""The viewer in headless Chromium. Each test walks through one kind of promise."""

import re
import shutil
import time
from pathlib import Path

import pytest
from playwright.sync_api import expect
from support.labelling import saved, type_name
from support.pages import NEWS, button, drawn, drop, held, new_tab, on_nothing, on_plain, opened, press
from support.scenes import write_toys
from support.viewer import ENDLESS, HTML, multiply, viewing

from partgraph import PartGraph

CHOSEN = ".chip[aria-pressed=true]"
LEGIBLE = 11.5  # pixels


def key_of(store, name):
    return store.photos(search=name).photos[0].key


def id_of(store, name):
    return next(head.id for head in store.heads() if head.name == name)


def place_of(store, photo, category):
    """The address of a photo with a category's saved detection chosen, and that detection's box."""
    box = [record.mask.box for record in store.records(photo) if record.category == category][-1]
    key = key_of(store, photo)
    return f"photo?key={key}&at={'_'.join(map(str, [key, id_of(store, category), *box]))}", box


def revision_of(store, name):
    return store.history(name)[-1].revision


def standing(store, category):
    return [verdict.correct for verdict in store.verdicts(category)]


@on_plain
def test_verdicts_land_on_what_is_chosen_and_undo_names_them(page, store):
    learned = revision_of(store, "toy")
    page.open("query?named=weakest-detections&$category=toy&run=1")
    rows = store.query("weakest-detections", {"category": "toy"})
    place, row = [(n, row) for n, row in enumerate(rows) if row["photo"] == "pair.png"][-1]
    page.locator(".crops a").nth(place).click()
    expect(page.locator(CHOSEN)).to_contain_text("toy")
    button(page, "Wrong").dblclick()
    expect(page.locator(CHOSEN)).to_contain_text("✗")
    page.keyboard.press("n")
    page.keyboard.press("y")
    expect(page.locator(CHOSEN)).to_have_text(re.compile("toy.*✓", re.DOTALL))
    (verdict,) = store.verdicts("toy")
    assert (verdict.correct, verdict.revision) == (True, learned + 2)
    assert verdict.mask.box == pytest.approx([row[name] for name in ("x", "y", "width", "height")], abs=15)

    page.open(place_of(store, "pair.png", HTML)[0])
    expect(page.locator(CHOSEN)).to_contain_text(HTML)
    page.keyboard.press("n")
    expect(page.locator(NEWS)).to_contain_text(f"Marked {HTML} wrong in pair.png")
    page.open(f"photo?key={key_of(store, 'toy-0')}")
    expect(page.locator(".reasons")).to_be_visible()
    assert page.locator(".reasons .swatch[style]").count() == page.locator(".tint").count() > 0
    page.keyboard.press("u")
    expect(page.locator(NEWS)).to_contain_text("There is no verdict on this photo to undo.")

    page.go_back()
    page.reload()
    expect(page.locator(CHOSEN)).to_contain_text("✗")
    page.keyboard.press("u")
    expect(page.locator(NEWS)).to_contain_text(f"Undone: Marked {HTML} wrong in pair.png")
    button(page, "Undo: Marked toy right in pair.png").dblclick()
    expect(page.locator(NEWS)).to_contain_text("Undone: Marked toy right")
    assert (standing(store, "toy"), standing(store, HTML)) == ([False], [])


@on_plain
@pytest.mark.full
def test_review_keeps_its_place_and_undoes_only_its_verdicts(page, store):
    page.open(f"category?id={id_of(store, HTML)}&tab=revisions")
    press(page, "Rename")
    type_name(page, "cone")
    expect(page.locator("h1")).to_have_text("cone")
    page.open("category?name=toy&tab=review")
    expect(page.get_by_text(re.compile(r"Searched (\d+) of \1 photos"))).to_be_visible()
    for key in "uys":
        page.keyboard.press(key)
    button(page, "Wrong").dblclick()
    expect(page.get_by_text("1 right · 1 wrong")).to_be_visible()
    assert standing(store, "toy") == [True, False]
    judged = store.verdicts("toy")[-1].photo

    page.reload()
    expect(page.get_by_text("1 right · 1 wrong")).to_be_visible()
    expect(button(page, "Ask again about 1")).to_be_visible()
    page.keyboard.press("u")
    expect(page.get_by_text("1 right · 0 wrong")).to_be_visible()
    expect(page.locator(".stage .edge")).to_be_visible()
    expect(page.locator(".stage header a")).to_have_attribute("href", re.compile(f"key={judged}"))
    page.keyboard.press("u")
    expect(page.get_by_text("0 right · 0 wrong")).to_be_visible()
    page.keyboard.press("u")
    expect(page.locator(NEWS)).to_contain_text("There is no verdict on toy to undo.")
    expect(button(page, "Undo: Renamed <img")).to_be_visible()
    page.locator(".skipped .tile").click()
    page.keyboard.press("y")
    expect(page.locator(".skipped")).to_have_count(0)
    expect(page.get_by_text("1 right · 0 wrong")).to_be_visible()


@pytest.mark.full
def test_renames_merges_and_rollbacks(page, store):
    toy, other = revision_of(store, "toy"), revision_of(store, HTML)
    page.open("categories")
    expect(page.locator(".category h2")).to_have_text([HTML, "button", "pyramid", "toy"])
    page.locator(".category").first.click()
    page.locator(".chip").nth(1).click()
    page.keyboard.press("r")
    type_name(page, f"<b>{HTML} ")
    expect(page.locator(CHOSEN)).to_have_text(f"<b>{HTML}")
    assert f"<b>{HTML}" in store.category_graph(HTML)

    page.get_by_role("link", name="Revisions").last.click()
    press(page, "Rename")
    type_name(page, "toy ")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("There is already a category 'toy'")
    type_name(page, " other ")
    expect(page.locator("h1")).to_have_text("other")
    page.go_back()
    expect(page.locator(CHOSEN)).to_have_text(f"<b>{HTML}")

    page.open("category?name=toy&examples=24")
    press(page, "Merge")
    expect(page.get_by_role("dialog").get_by_role("option")).to_have_text(["other (3 examples)"])
    expect(page.get_by_role("dialog")).to_contain_text("other goes")
    page.get_by_role("dialog").get_by_role("button", name="Merge").dblclick()
    expect(page.locator(".tile")).to_have_count(6)
    expect(page.locator(".pager")).to_have_count(0)
    assert len(drawn(page, "node[icon]")) == len(drawn(page, "node"))

    page.open("revisions")
    merged = page.get_by_role("row").filter(has_text="merge other")
    expect(merged.locator("td.number")).to_contain_text([str(toy + 1), "6", "6"])
    press(page, "Undo: Merged other into toy")
    expect(page.locator(NEWS)).to_contain_text("Undone: Merged")
    press(page, "Undo: Renamed")
    expect(page.locator(NEWS)).to_contain_text(f"Undone: Renamed {HTML} to other")
    rows = page.get_by_role("row").filter(has_text=HTML)
    expect(rows.filter(has_text="current")).to_be_visible()
    rows.filter(has_text="learn").last.get_by_role("button").dblclick()
    expect(page.locator(NEWS)).to_contain_text(f"Rolled {HTML} back to 1")
    assert [change.action for change in store.history(HTML)][-2:] == [f"rollback to {other + 1}", "rollback to 1"]
    expect(page.locator("main img, main b, .notice img, .failed")).to_have_count(0)

    expect(rows.filter(has_text="rollback to 1")).to_be_visible()
    store.rename("toy", "lorry")
    store.rename(HTML, "toy")
    before = store.history()
    merged.get_by_role("button").click()
    expect(page.get_by_role("alert")).to_contain_text("'lorry' has been changed meanwhile")
    assert store.history() == before
    rows.filter(has_text="rollback to 1").get_by_role("button").click()
    expect(page.locator(NEWS)).to_contain_text("Rolled toy back")
    expect(page.get_by_role("alert")).to_be_visible()


def test_queries_show_their_own_rows(page, store):
    page.open("query")
    press(page, "learned-from")
    page.get_by_label("category", exact=True).fill("pyramid ")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".stack:not(.outdated) > .card .crops a")).to_have_count(2)

    text = "MATCH (c:Category) WHERE $photo <> '' RETURN c.name AS `<u>name` ORDER BY c.name LIMIT 1"
    page.get_by_label("Cypher").fill(text)
    page.get_by_label("photo", exact=True).fill("pair.png")
    page.reload()
    expect(page.get_by_label("Cypher")).to_have_value(text)
    with page.expect_response("**/api/crops?*") as crops:
        press(page, "Run")
    assert crops.value.json() == [[]]
    expect(page.locator("th, td")).to_have_text(["<u>name", HTML])

    page.get_by_label("Cypher").fill(ENDLESS)
    press(page, "Run")
    page.go_back()
    expect(page.get_by_label("Cypher")).to_have_value(text)
    with page.expect_request(lambda request: "sum(" in (request.post_data or "")):
        page.go_forward()
    expect(page.locator("td")).to_have_count(0)
    press(page, "Cancel")
    expect(button(page, "Run")).to_be_enabled()

    page.get_by_label("Cypher").fill("MATCH (d:Detection) WHERE d.score > 1 RETURN d")
    press(page, "Run")
    expect(page.locator(".empty")).to_contain_text("Nothing in the store matches")
    page.open(f"query?named=regions&$photo={(key := key_of(store, 'twin'))}&run=1")
    page.locator(".crops a").nth(1).click()
    expect(page.locator(CHOSEN)).to_have_text(f"Region {store.query('regions', {'photo': key})[1]['region']}")


@on_plain
def test_photos_keep_their_filter_and_their_place_in_the_tree(page, store):
    toy = id_of(store, "toy")
    page.open("photos")
    page.get_by_label("Category").select_option("toy")
    page.get_by_role("searchbox").fill("TWIN ")
    expect(page.locator(".tile")).to_have_count(2)
    page.locator(".tile").first.click()
    page.get_by_role("link", name="Regions").click()
    page.get_by_role("slider").click()
    page.keyboard.press("ArrowDown")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".chip")).to_have_count(2)
    region = page.locator(CHOSEN).inner_text()
    page.reload()
    expect(page.locator(CHOSEN)).to_have_text(region)
    page.get_by_role("slider").press("ArrowUp")
    page.get_by_role("slider").press("End")
    tree = store.regions(key := key_of(store, "twin"))
    expect(page.locator(".region")).to_have_count(len(tree.parent) - len(set(tree.parent)))

    for record in store.records(key):
        store.judge("toy", key, False, outline=record.mask)
    page.go_back()
    page.go_back()
    expect(page.get_by_label("Category")).to_have_value(toy)
    expect(page.locator(".tile")).to_have_count(1)
    page.get_by_role("link", name="Photos").click()
    expect(page.get_by_role("searchbox")).to_have_value("")


@on_plain
def test_dropping_files_and_folders(page, store, toys, tmp_path):
    page.open("photos")
    with page.expect_file_chooser() as chooser:
        press(page, "Try a photo")
    chooser.value.set_files((write_toys(tmp_path, [9]) / "toy-9.png").rename("<i>new.png"))
    expect(page.locator("h1")).to_have_text("<i>new.png")
    found = page.locator(".chip:has(.found)").first.inner_text().rsplit(maxsplit=1)[0]
    page.get_by_role("link", name="Regions").dispatch_event("click")  # The focus stays on "Try a photo".
    expect(page.locator(".chip")).to_have_count(1)
    page.keyboard.press("ArrowDown")
    expect(page.locator(".chip")).to_have_count(2)
    assert not store.photos(search="new").total
    with held(page, "photos"):
        press(page, "Add to the store")
        page.get_by_role("link", name="Revisions").click()
    expect(page.locator(NEWS)).to_contain_text("Added <i>new.png")
    expect(page.locator("h1")).to_have_text("Revisions")
    assert store.photos(search="new", category=found).total == 1

    write_toys(tmp_path / "folder/deep", [10])
    (tmp_path / "folder/notes.png").write_text("no photo")
    drop(page, tmp_path / "folder", shutil.copy(toys / "pair.png", tmp_path / "copy.png"))
    press(page, "Add all to the store")
    outcomes = ["copy.png is already in the store, as pair.png", "notes.png is not a photo", "Added toy-10.png"]
    expect(page.locator("td + td")).to_contain_text(outcomes)
    drop(page, tmp_path / "copy.png")
    expect(page.locator(".heading")).to_contain_text("already in the store, as pair.png")


@on_nothing
def test_an_empty_store_shows_how_to_begin(page, viewer, tmp_path):
    for place in ("label", "categories", "photos", "taxonomy", "revisions", "query?run=1"):
        page.open(place)
        expect(page.locator("h1")).to_have_text(re.compile(place[:5], re.IGNORECASE))
        expect(page.locator(".beginning")).to_contain_text(f"partgraph demo --store {viewer.store}")
    drop(page, write_toys(tmp_path, [0]) / "toy-0.png")
    expect(page.get_by_text("Nothing found")).to_be_visible()
    assert not viewer.store.exists()
    press(page, "Add to the store")
    expect(page).to_have_url(re.compile("#/photo[?]"))
    for place in ("categories", "taxonomy", "revisions"):
        page.open(place)
        expect(page.locator("h1")).to_have_text(place.title())
        expect(page.locator(".beginning")).to_be_visible()
    page.open("query?text=MATCH (d:Detection) RETURN d&run=1")
    expect(page.locator(".empty")).to_contain_text("no saved detections")


def test_parts_of_a_texel_and_nodes_of_a_closure(page, store):
    page.open("category?name=button")
    examples = store.examples("button", count=12)
    expect(page.locator(".tile")).to_have_count(len(examples))
    part = drawn(page, "node[icon]")[1]
    page.locator(".diagram > div").click(position=part["at"])
    expect(page.locator(CHOSEN)).to_have_text(part["label"])
    expect(page.locator(".tile .tint")).to_have_count(sum(part["label"] in example.parts for example in examples))
    page.open(place_of(store, "buttons.png", "button")[0])
    expect(page.locator(CHOSEN)).to_contain_text("button")
    expect(page.locator(".right, .wrong")).to_have_count(0)

    page.open("category?name=pyramid")
    closure = store.closure_graph("pyramid")
    assert [node["label"] for node in drawn(page, ".marked")] == ["Median"]
    assert len(drawn(page, "node")) == len(closure)
    assert min(one["size"] for one in drawn(page, "*")) > LEGIBLE
    (median,) = [node for node in closure.nodes.values() if node["median"]]
    expect(page.locator(".tile .tint")).to_have_count(median["regions"] * median["exemplars"])


@pytest.mark.full
def test_fifty_categories(page, store):
    multiply(store, "button", [f"kind {number}" for number in range(46)])
    page.open("categories?start=48")
    expect(page.locator(".pager span")).to_have_text("49\N{EN DASH}50 of 50")
    expect(page.locator(".category h2")).to_have_text(["pyramid", "toy"])

    page.open("taxonomy")
    assert {node["label"] for node in drawn(page, ".main")} == {summary.name for summary in store.categories()}
    assert min(node["size"] for node in drawn(page, "node")) > LEGIBLE
    for key in ("ArrowUp", "ArrowRight"):
        title = page.locator("section:last-child h2").inner_text()
        page.keyboard.press(key)
        expect(page.locator("section:last-child h2")).not_to_have_text(title)
    title = page.locator("section:last-child h2").inner_text()
    page.reload()
    (chosen,) = drawn(page, ".chosen")
    assert chosen["label"] == title
    assert 0 < chosen["at"]["y"] < page.locator(".diagram").bounding_box()["height"]
    listed = {text.split(" · ")[0] for text in page.locator(".member").all_inner_texts()}
    assert {node["label"] for node in drawn(page, ".main")} - {n["label"] for n in drawn(page, ".main.far")} == listed


@pytest.mark.full
def test_corrections_on_neo4j(browser, server, toys):
    with PartGraph(server.address) as store:
        store.import_(toys / "plain.zip")
        with viewing(server.address) as viewer, new_tab(browser) as tab, opened(tab, viewer) as page:
            page.open(place_of(store, "pair.png", "toy")[0])
            press(page, "Wrong")
            expect(page.locator(CHOSEN)).to_contain_text("✗")
            page.open("category?name=toy")
            press(page, "Rename")
            type_name(page, "lorry")
            expect(page.locator("h1")).to_have_text("lorry")
            press(page, "Merge")
            page.get_by_role("dialog").get_by_role("button", name="Merge").click()
            expect(page.locator(".tile")).to_have_count(6)
            assert (standing(store, "lorry"), len(store.categories())) == ([False], 1)
            for step in ("Merged", "Renamed", "Marked"):
                press(page, f"Undo: {step}")
            expect(page.locator(NEWS)).to_contain_text("Undone: Marked")
            page.open("taxonomy")
            assert len(drawn(page, ".main")) == 2
            assert standing(store, "toy") == []

            twin = store.edit(key_of(store, "twin"))
            page.open(f"label?key={twin.key}")
            expect(button(page, "Accept all")).to_be_enabled()
            page.keyboard.press("a")
            assert len(saved(page, twin, "Accepted toy").labels) == 1
            page.keyboard.press("u")
            assert saved(page, twin, None).labels == ()
        assert store.check() == []


def test_a_server_that_is_killed_during_a_write(browser, toys):
    """A write has begun once the database has a log, and is not over before that is gone."""
    folder = shutil.copytree(toys / "plain", "killed")
    learned = revision_of(PartGraph(folder), "toy")
    with viewing(folder) as viewer, new_tab(browser) as tab, opened(tab, viewer) as page:
        page.open(place_of(PartGraph(folder), "pair.png", "toy")[0])
        with page.expect_request("**/api/judge?*"):
            press(page, "Wrong")
        end = time.monotonic() + 60
        while not any(Path(folder).glob("*.wal")):
            assert time.monotonic() < end
        viewer.process.kill()
        expect(page.locator(".failed")).to_contain_text("Marked toy wrong in pair.png")
    with PartGraph(folder) as after:
        assert after.check() == []
        assert standing(after, "toy") == [False] * (revision_of(after, "toy") - learned)
        assert after.rename("toy", "lorry") > learned
