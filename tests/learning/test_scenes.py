"""Learning from scenes: several objects in a photo, things that never move, and objects that touch."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import data
from support.once import once
from support.scenes import iou, toy

from partgraph import PartGraph

COINS = [(186, 347), (260, 46), (258, 172), (194, 213)]  # centres in scikit-image's picture


def scene(*layers, ground=225, size=(320, 240)):
    """A photo of cut-outs, each with the left and top of its place, and the visible mask of each."""
    photo, masks = Image.new("RGB", size, (ground,) * 3) if isinstance(ground, int) else ground.copy(), []
    for cutout, place in layers:
        photo.paste(cutout, place, cutout)
        (mask := Image.new("1", photo.size)).paste(cutout.getchannel("A").convert("1", dither=Image.Dither.NONE), place)
        masks = [*(behind & ~np.asarray(mask) for behind in masks), np.asarray(mask)]
    return photo, masks


def cut_out(photo, mask):
    photo.putalpha(Image.fromarray(mask).convert("L"))
    return photo.crop(photo.getbbox())


def lorry(seed):
    return cut_out(*toy(seed))


def coin(number):
    picture, (y, x) = data.coins(), COINS[number]
    rows, columns = np.indices(picture.shape)
    return cut_out(Image.fromarray(picture).convert("RGB"), np.hypot(rows - y, columns - x) < 24).resize((80, 80))


def horse(seed):
    """scikit-image's silhouette, with a mottled coat."""
    rng, inside = np.random.default_rng(seed), ~data.horse()
    coat = ndimage.gaussian_filter(rng.normal(0, 90, inside.shape), 4)[..., None] + rng.normal((120, 75, 45), 10)
    width = int(rng.integers(125, 145))
    return cut_out(Image.fromarray(coat.clip(0, 255).astype(np.uint8)), inside).resize((width, width * 4 // 5))


def outlines(graph, photo, **options):
    return [(one.category, one.mask.to_array()) for one in graph.detect(photo, **options).photos[0].detections]


def write(folder, photos):
    Path(folder).mkdir()
    for number, photo in enumerate(photos):
        photo.save(f"{folder}/{number}.png")
    return folder


def learned_from_class_masks(folder, scenes):
    masks = write(folder / "masks", [Image.fromarray(np.any(own, axis=0)) for _, own in scenes])
    graph = PartGraph(folder / "store")
    graph.learn(write(folder / "photos", [photo for photo, _ in scenes]), labels=masks, name="thing")
    return graph


@pytest.fixture(scope="module")
def horses(tmp_path_factory):
    return PartGraph(once(tmp_path_factory.getbasetemp(), learn_horses))


def learn_horses(folder):
    learned_from_class_masks(folder, [scene((horse(seed), (40 * seed, 80))) for seed in range(1, 4)])
    return folder / "store"


@pytest.mark.full
def test_one_piece_of_a_class_mask_teaches_two_objects_that_touch(tmp_path):
    scenes = [scene((coin(0), (60, 80))), scene((coin(1), (160, 50))), scene((coin(2), (80, 60)), (coin(3), (145, 90)))]
    assert ndimage.label(np.any(scenes[-1][1], axis=0))[1] == 1
    rows = learned_from_class_masks(tmp_path, scenes).query("learned-from", {"category": "thing"})
    assert {row["photo"]: row["occurrences"] for row in rows} == {"0.png": 1, "1.png": 1, "2.png": 2}


def test_two_touching_objects_come_out_as_two(horses):
    first = horse(6)
    photo, truths = scene((first, (20, 80)), (horse(7), (5 + first.width, 75)))
    assert ndimage.label(np.any(truths, axis=0))[1] == 1
    found = outlines(horses, photo)
    assert len(found) == 2
    assert all(max(iou(mask, truth) for _, mask in found) > 0.75 for truth in truths)


@pytest.mark.parametrize(
    ("size", "places"),
    [
        pytest.param((2400, 1800), [(1130, 850), (1290, 880), (2240, 1680)], id="sheet"),
        pytest.param((1500, 125), [(15 + 165 * n, 5) for n in range(9)], id="strip", marks=pytest.mark.full),
    ],
)
def test_small_objects_in_a_large_photo_come_out_once_and_whole(horses, size, places):
    photo, truths = scene(*((horse(seed), place) for seed, place in enumerate(places, 10)), size=size)
    found = outlines(horses, photo)
    assert len(found) == len(places)
    assert all(max(iou(mask, truth) for _, mask in found) > 0.75 for truth in truths)


def test_an_object_with_its_parts_shuffled_scores_below_a_whole_one(horses):
    """Rounding in the networks decides which piece of one shuffled horse wins, so the margin is that of several."""
    scores = []
    for whole in (np.asarray(horse(seed)) for seed in range(8, 12)):
        back, middle, front = np.array_split(whole, 3, axis=1)
        shuffled = np.roll(np.hstack([back, front, middle]), len(whole) // 3, axis=0)
        photos = [scene((Image.fromarray(own), (90, 80)))[0] for own in (whole, shuffled)]
        scores.append([horses.detect(photo, threshold=0).photos[0].detections[0].score for photo in photos])
    right, wrong = np.transpose(scores)
    assert right.min() > max(0.8, wrong.max()) and wrong.mean() < right.mean() - 0.1


@pytest.mark.full
def test_what_never_moves_before_a_fixed_camera_is_not_the_category():
    """The lorry is larger and more colourful than the coins, and is in every photo."""
    view = scene((lorry(0), (15, 15)), ground=200)[0]
    places = [(200, 20), (20, 140), (120, 150), (225, 130)]
    graph = PartGraph()
    graph.learn(write("frames", [scene((coin(n), at), ground=view)[0] for n, at in enumerate(places)]), name="thing")
    photo, (truth,) = scene((coin(0), (170, 110)), ground=view)
    ((_, found),) = outlines(graph, photo)
    assert iou(found, truth) > 0.85


@pytest.mark.full
def test_a_second_kind_in_the_same_photos_is_found():
    places = [((10, 15), (220, 140)), ((165, 20), (30, 130)), ((15, 115), (210, 20)), ((160, 115), (40, 15))]
    photos = [scene((horse(n), one), (coin(n), other), ground=170 + 20 * n)[0] for n, (one, other) in enumerate(places)]
    graph = PartGraph()
    assert [(one.showing, one.category.occurrences) for one in graph.learn(write("both", photos)).categories] == [
        (4, 4)
    ] * 2
    photo, truths = scene((horse(9), (90, 10)), (coin(1), (120, 145)))
    found = outlines(graph, photo)
    assert sorted(name for name, _ in found) == ["object-1", "object-2"]
    assert all(max(iou(mask, truth) for _, mask in found) > 0.6 for truth in truths)
