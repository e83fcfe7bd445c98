import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image
from support import textures
from support.stores import cli, model

from partgraph import NothingToLearnError, PartGraph, PartgraphError
from partgraph.commands import growing
from partgraph.data.category import Category
from partgraph.data.scene import Photo
from partgraph.store import categories, revisions
from partgraph.texels import traits, windows
from partgraph.texels.component_tree import components
from partgraph.texels.model import Texel
from partgraph.texels.recognition import find_elements


def owners(detections):
    masks = np.array([found.mask.to_array() for found in detections])
    assert masks.sum(axis=0).max() == 1
    return (masks.argmax(axis=0) + 1) * masks.any(axis=0)


def found_in(pixels):
    return PartGraph().texels(pixels).photos[0].detections


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_component_is_outlined_where_its_edge_is_strongest():
    relief = np.zeros((12, 12), np.uint8)
    relief[2:9, 2:10], relief[2:8, 2:10], relief[4:6, 4:6] = 10, 100, 200
    gradient = np.hypot(*np.gradient(relief.astype(np.float32)))
    tree = components(relief, gradient, smallest=4)
    assert sorted(tree.area) == [4, 48]  # and not 56, the faint fringe
    box, mask = tree.region(tree.area.argmax())
    assert box == np.s_[2:8, 2:10]
    assert mask.all()


@pytest.mark.parametrize(
    "make",
    [
        lambda: textures.discs(30, 8, 128, gap=0.88),
        lambda: textures.discs(40, 3, 96, ground=(230, 230, 230), ink=(60, 60, 60)),
        lambda: textures.tiles(5, 4, (18, 26), 2, palette=[(30, 60, 160), (230, 230, 220)], ground=(120, 120, 120)),
        lambda: textures.unevenly_lit(*textures.discs(20, 8, 160, ground=(40, 40, 40), ink=(70, 70, 70)), 0.6, 140),
        lambda: textures.plants(2, 4),
    ],
    ids=["touching", "tiny and dark", "tiles of two colours", "faint in uneven light", "rows of plants"],
)
def test_every_element_is_outlined_once(make):
    pixels, truth = make()
    found = found_in(pixels)
    assert textures.hits(truth, owners(found)) == len(found) == truth.max()


def test_the_match_rejects_what_lacks_the_parts(monkeypatch):
    pixels, truth = textures.buttons(plain=3)
    found = found_in(pixels)
    assert textures.hits(truth * (truth <= 13), owners(found)) == len(found) == 13
    for button in found:
        holes = sorted(part.mask.area for part in button.parts)[:-1]
        assert holes == pytest.approx([50, 50], abs=12)
        assert sum(part.mask.area for part in button.parts) == button.mask.area
    monkeypatch.setattr(Texel, "misfit", lambda *_: 0.0)
    assert len(found_in(pixels)) == 16


def test_traits_of_a_rectangle_and_of_a_notched_one():
    pixels = np.zeros((40, 60, 3), np.uint8)
    pixels[10:30, 10:50] = 255
    plain = pixels[..., 0] > 0
    notched = plain.copy()
    notched[10:20, 25:35] = False
    box = np.s_[0:40, 0:60]
    found, _, cropped, _ = traits.measure(windows.window(pixels, 2, box), [(box, plain), (box, notched)])
    assert np.exp(found[0, [traits.SIZE, traits.ELONGATION]]) == pytest.approx([4 * 800, 2], rel=0.01)
    assert found[:, traits.DENT] * np.sqrt(np.array([800, 700]) / np.pi) == pytest.approx([0, 9], abs=0.1)
    assert found[:, traits.OPENNESS] == pytest.approx([0, 30 / 140], abs=0.03)
    assert found[0, traits.TOWARDS] == pytest.approx([1, 0, 0], abs=0.02)
    assert not cropped.any()


def test_a_texel_of_format_3_finds_its_elements():
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures/format-3-store.tar.xz", "old")
    pixels, truth = textures.discs(12, 6, 80, seed=1)
    with PartGraph("old") as old:
        dot = old._store.read(lambda tx: categories.require(tx, "dot")).category
    found = find_elements(dot, Photo("", "", (80, 80), pixels), 0.5)[0]
    assert textures.hits(truth, owners(found)) == len(found) == 12


def test_nothing_repeats():
    ramp, cloud = np.tile(np.arange(100, dtype=np.uint8), (60, 1)), 128 + 40 * textures.mottle((96, 96), 3, 0)
    noise = np.random.default_rng(0).integers(0, 256, (64, 64), np.uint8)
    plain = [np.full(shape, 90, np.uint8) for shape in [(1, 1), (1, 300), (300, 2), (80, 80)]]
    result = PartGraph().texels([*plain, ramp, noise, textures.developed(cloud), textures.discs(2, 12, 96)[0]], out="o")
    assert (result.read, result.instances, result.areas) == (8, 0, ())
    assert [row["count"] for row in table("o/counts.csv")] == ["0"] * 8
    with pytest.raises(NothingToLearnError):
        PartGraph(backbone="none").texels(ramp, name="ramp")
    assert not Path("partgraph.db").exists()


def test_each_texture_has_its_area():
    dots, squares = textures.discs(25, 5, 100)[0], textures.tiles(5, 5, (19, 19), 5, ground=(25, 25, 25))[0]
    result = PartGraph().texels(np.hstack([dots, np.full((100, 30, 3), 25, np.uint8), squares]))
    left, right = sorted(result.areas, key=lambda area: area.mask.box)
    assert left.mask.box[0] + left.mask.box[2] < 115 < right.mask.box[0]
    assert (len(left.instances), len(right.instances), {left.texel, right.texel}) == (25, 25, {1, 2})


def test_windows_count_an_element_on_their_seam_once(monkeypatch):
    monkeypatch.setattr(windows, "SIDE", 50)
    monkeypatch.setattr(windows, "SAMPLE_SIDE", 96)
    pixels, truth = textures.discs(60, 6, 160, gap=0.95)
    found = found_in(pixels)
    assert textures.hits(truth, owners(found)) == len(found) == 60


def test_a_sample_widens_until_sparse_elements_repeat_in_it():
    pixels = np.zeros((1000, 1000, 3), np.uint8)
    pixels[100::300, 100::300] = 255
    assert windows.sample(pixels, 1).gradient.shape == (1000, 1000)
    pixels[10::20, 10::20] = 255
    assert windows.sample(pixels, 1).gradient.shape == (384, 384)


def test_the_command_counts_the_coins():
    Image.fromarray(skimage.data.coins()).save("=coins.png")
    Path("cut.png").write_bytes(Path("=coins.png").read_bytes()[:900])
    done = cli("texels", "=coins.png", "cut.png", "--out", "out", "--jobs", 1)
    assert (done.returncode, done.stdout.splitlines()[0]) == (1, "Found 24 elements in 1 of 1 photo.")
    boxes = np.array([found["bbox"] for found in json.loads(Path("out/detections.json").read_text())["annotations"]])
    x, y = (boxes[:, :2] + boxes[:, 2:] // 2).T
    assert np.bincount(y // 76).tolist() == [6] * 4
    assert 30 < boxes[:, 2:].min() < boxes[:, 2:].max() < 70
    assert [(row["photo"], row["count"]) for row in table("out/counts.csv")] == [("'=coins.png", "24")]
    assert sum(not row["part"] for row in table("out/measurements.csv")) == 24
    areas = np.asarray(Image.open("out/areas/=coins.png.png"))
    assert (areas[y, x] == 1).all()
    assert int(table("out/areas.csv")[0]["pixels"]) == np.count_nonzero(areas) < areas.size


@pytest.mark.full("neo4j")
def test_a_named_texel_is_a_category(address):
    first, second = textures.buttons(0)[0], textures.buttons(1)[0]
    with PartGraph(address, backbone="none") as graph:
        assert graph.texels(first, name="button").category.revision == 1
        before = model(graph, "button")
        dark = textures.discs(12, 6, 80, ground=(230, 230, 230), ink=(60, 60, 60))[0]
        grown = graph.texels([first, second, dark], name="button")
        assert (grown.category.revision, grown.category.photos, grown.category.parts, grown.instances) == (2, 2, 4, 44)
        counts = graph.query("texel-counts", {"category": "button"})
        assert [(row["elements"], round(row["coverage"], 1)) for row in counts] == [(16, 0.4)] * 2

        graph.rename("button", "stud")
        graph.export("all.zip")
        graph.rollback("stud", 1)
        assert model(graph, "button") == before
        assert graph.show("button").width > 100
        assert not graph.check()
        graph.forget("button")
        assert not graph.check()

    with PartGraph("copy") as copy:
        copy.import_("all.zip")
        pixels, truth = textures.buttons(2, plain=4)
        found, *others = copy.detect([pixels, dark, skimage.data.camera()[::4, ::4]]).photos
        (in_large,) = copy.detect(np.pad(pixels, ((0, 720), (0, 720), (0, 0)), mode="edge")).photos
        category = copy._store.read(lambda tx: categories.require(tx, "stud")).category
    assert textures.hits(truth * (truth <= 12), owners(found.detections)) == len(found.detections) == 12
    assert len(in_large.detections) == 12
    assert [photo.detections for photo in others] == [(), ()]
    halved = find_elements(category, Photo("", "", (352, 352), pixels), 0.5)[0]
    assert [one.mask.area for one in halved] == pytest.approx([4 * np.pi * 16**2] * 12, rel=0.08)


def test_a_texel_has_the_backbones_descriptors_and_never_takes_another_categorys_name():
    pixels = textures.discs(12, 6, 80)[0]
    with PartGraph() as graph:
        graph.texels(pixels, name="dot")
        assert np.linalg.norm(model(graph, "dot")["descriptors"]) == pytest.approx(12, rel=0.3)
        graph._store.write(lambda tx: growing.commit(tx, "0", Category.blank("horse", 384), "learn", 0))
        with pytest.raises(PartgraphError, match="not a texel"):
            graph.texels(pixels, name="horse")


def test_a_forgotten_photo_leaves_a_texels_sums_in_every_revision():
    def sums(graph):
        history = graph._store.read(lambda tx: revisions.require_history(tx, "dot"))
        return np.array([revision.texel["sums"] for revision in history])

    small, large = textures.discs(12, 6, 80)[0], textures.discs(12, 9, 120)[0]
    both, one = PartGraph("both", backbone="none"), PartGraph("one", backbone="none")
    both.texels([small, large], name="dot")
    both.rename("dot", "disc", part="whole")
    one.texels(small, name="dot")
    assert sums(both)[0, 0, 0] > sums(one)[0, 0, 0]
    both.forget_photos(large)
    assert sums(both) == pytest.approx(sums(one).repeat(3, axis=0), abs=1e-4)
