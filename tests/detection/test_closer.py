"""Small, thin and nested things: closer views, palettes, clumps and nesting."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageDraw
from scipy import ndimage
from support.scenes import iou, leaves_of, toy

from partgraph import Mask, PartGraph
from partgraph.data.scene import Photo
from partgraph.detection.masks import tiled_detection
from partgraph.detection.palette import palette_of, trusted, with_palette
from partgraph.detection.selection import clashes
from partgraph.ingest.views import MOST_PATCHES, SHARING, Camera
from partgraph.learning.supervision import drawn


@pytest.mark.parametrize("seed", range(12))
def test_every_object_is_whole_in_some_planned_view(seed):
    rng = np.random.default_rng(seed)
    size = tuple(rng.integers(300, 9000, 2).tolist())
    camera = Camera(Photo("", "", size, np.zeros((9, 9, 3), np.uint8)))
    extents = np.sqrt(rng.uniform(0.5, 20, (40, 1)) / 768 * np.prod(size)) / size[::-1]
    corners = rng.random((40, 2)) * (1 - extents.clip(0, 1))
    boxes = np.stack([corners, (corners + extents).clip(0, 1)], axis=1)
    shots = [camera.around(box, 56 / np.ptp(box, axis=0).prod()) for box in boxes]
    planned = camera.planned(shots)
    assert all(any(view.serves(shot) for view in planned) for shot in shots)
    assert max(view.patches for view in planned) <= MOST_PATCHES * SHARING
    assert sum(view.patches for view in planned) <= SHARING * sum(shot.patches for shot in shots)


def test_the_file_is_read_again_only_for_more_detail():
    full, asked = np.random.default_rng(0).integers(0, 255, (400, 600, 3), np.uint8), []

    def read(most):
        asked.append(most)
        return Photo("", "", (600, 400), full)

    camera = Camera(Photo("", "", (600, 400), full[::4, ::4]), read=read)
    assert camera.crop(np.array([[0, 0], [1, 1]]), 15_000).shape == (100, 150, 3) and not asked
    assert (camera.crop(np.array([[0.25, 0.5], [0.5, 0.75]]), 10**6) == full[100:200, 300:450]).all()
    assert asked == [240_000]


@pytest.mark.parametrize("seed", range(5))
def test_a_mask_is_drawn_on_a_window_by_area(seed):
    mask = np.random.default_rng(seed).random((24, 36)) < 0.3
    mask[:5], mask[:, 30:] = False, False
    shares = drawn(Mask.from_array(mask), np.array([(6, 4), (33, 22)]), np.zeros((6, 9)))
    assert shares == pytest.approx(mask[4:22, 6:33].reshape(6, 3, 9, 3).mean(axis=(1, 3)), abs=1e-5)


def test_a_detection_in_a_frame_leaves_out_what_is_taken():
    taken, expected = np.zeros((2, 30, 40), bool)
    taken[:12, :23], expected[10:14, 20:26] = True, True
    inside, frame = np.ones((4, 6), bool), np.array([(20, 10), (26, 14)])
    found = tiled_detection("a", 1, inside, inside * 0, (40, 30), [(0, "whole")], frame, [Mask.from_array(taken)])
    assert (found.mask.to_array() == expected & ~taken).all()


def test_only_a_category_that_another_holds_may_lie_within_its_objects():
    shares = np.array([[1, 0.1, 0.9], [1, 1, 1], [1, 0.1, 1]])  # a person, a shoe, and nearly the whole person
    assert clashes(shares, np.zeros((3, 3), bool)).all()
    assert clashes(shares, np.array([[0, 1, 1], [0, 0, 0], [0, 0, 0]], bool))[0].tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("second", "rows", "trust"), [((30, 170, 40), 3, True), ((180, 30, 30), 3, False), ((30, 170, 40), 10, False)]
)
def test_colours_are_trusted_for_thin_things_whose_unseen_photos_they_outline(second, rows, trust):
    leaves, line, palette = leaves_of("01 23"), np.zeros((20, 20), bool), None
    line[:rows] = True  # A leaf has 10.
    for colour in (30, 170, 40), second:
        pixels = np.where(line[..., None], colour, (110, 100, 95)).astype(np.uint8)
        assert trusted(palette) is None
        palette = with_palette(palette, palette_of(leaves, pixels, line, line & False))
    assert (trusted(palette) is not None) == trust


def labels_of(folder, photos):
    """Write photos, each with the category and the mask of its objects, and return their COCO file."""
    Path(folder).mkdir()
    names, images, annotations = sorted({name for _, own in photos for name, _ in own}), [], []
    for number, (photo, own) in enumerate(photos):
        photo.save(f"{folder}/{number}.png", compress_level=1)
        images.append({"id": number, "file_name": f"{number}.png", "width": photo.width, "height": photo.height})
        annotations += [
            {"image_id": number, "category_id": names.index(name), "segmentation": Mask.from_array(mask).rle}
            for name, mask in own
        ]
    categories = [{"id": number, "name": name} for number, name in enumerate(names)]
    Path(f"{folder}.json").write_text(
        json.dumps({"images": images, "categories": categories, "annotations": annotations})
    )
    return f"{folder}.json"


def soil(seed, places, size=(900, 660)):
    """Seedlings with blades 4 pixels wide, and the mask of each."""
    rng, masks = np.random.default_rng(seed), []
    pixels = ndimage.gaussian_filter(rng.normal(0, 150, size[::-1]), 4)[..., None] + (105, 90, 80)
    for place in places:
        draw = ImageDraw.Draw(mask := Image.new("1", size))
        for angle in np.linspace(0, 2 * np.pi, 9, endpoint=False) + rng.normal(0, 0.15, 9):
            draw.line([place, tuple(place + rng.uniform(35, 50) * np.array([np.cos(angle), np.sin(angle)]))], 1, 4)
        masks.append(np.asarray(mask))
        pixels[masks[-1]] = rng.normal((60, 160, 50), 5, (masks[-1].sum(), 3))
    return Image.fromarray(pixels.clip(0, 255).astype(np.uint8)), [("seedling", mask) for mask in masks]


def test_thin_things_are_learned_checked_and_outlined_at_the_photos_own_detail(whole_self_check):
    graph, photos = PartGraph(), [soil(0, [(200, 200), (330, 260)]), soil(1, [(600, 400), (520, 520)])]
    (growth,) = graph.learn("soil", labels=labels_of("soil", photos)).categories
    assert (growth.category.occurrences, growth.check.objects, growth.check.found) == (4, 4, 4)
    photo, truths = soil(2, [(450, 330), (700, 150)])
    found = [one.mask.to_array() for one in graph.detect(photo).photos[0].detections]
    assert len(found) == 2 and all(max(iou(mask, truth) for mask in found) > 0.75 for _, truth in truths)


def lorry(seed):
    """A toy lorry, and its wheels as objects of another category."""
    photo, whole = toy(seed)
    red, green, _ = np.moveaxis(np.asarray(photo).astype(int), 2, 0)
    wheels = ndimage.label(whole & (red < 60) & (green < 48))[0]
    return photo, [("lorry", whole), ("wheel", wheels == 1), ("wheel", wheels == 2)]


def test_an_object_and_one_that_lies_within_it_are_both_reported_whole():
    graph = PartGraph()
    graph.learn("toys", labels=labels_of("toys", [lorry(seed) for seed in range(2)]))
    photo, truths = lorry(5)
    detections = graph.detect(photo).photos[0].detections
    assert sorted(one.category for one in detections) == ["lorry", "wheel", "wheel"]
    for name, truth in truths:
        assert max(iou(one.mask.to_array(), truth) for one in detections if one.category == name) > 0.8
