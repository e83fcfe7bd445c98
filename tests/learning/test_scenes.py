"""Learning from scenes: several objects in a photo, things that never move, and objects that touch."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from skimage import data
from support.scenes import iou, toy

from partgraph import PartGraph

COINS = [(186, 347), (260, 46), (258, 172), (194, 213)]  # centres in scikit-image's picture


def scene(*layers, ground=225, size=(320, 240)):
    """A photo of cut-outs, each with the left and top of its place, and the visible mask of each."""
    photo, masks = Image.new("RGB", size, (ground,) * 3) if isinstance(ground, int) else ground.copy(), []
    for cutout, place in layers:
        photo.paste(cutout, place, cutout)
        (mask := Image.new("1", photo.size)).paste(1, place, cutout)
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


def outlines(graph, photo, **options):
    return [(one.category, one.mask.to_array()) for one in graph.detect(photo, **options).photos[0].detections]


def write(folder, photos):
    Path(folder).mkdir()
    for number, photo in enumerate(photos):
        photo.save(f"{folder}/{number}.png")
    return folder


@pytest.fixture(scope="module")
def lorries(tmp_path_factory):
    """A store that has learned from masks of the class. In the last photo, two lorries touch."""
    folder = tmp_path_factory.mktemp("lorries")
    scenes = [scene((lorry(seed), (40 * seed, 80))) for seed in range(1, 4)]
    scenes.append(scene((lorry(4), (30, 40)), (lorry(5), (125, 85))))
    masks = write(folder / "masks", [Image.fromarray(np.any(own, axis=0)) for _, own in scenes])
    with PartGraph(folder / "store") as graph:
        graph.learn(write(folder / "photos", [photo for photo, _ in scenes]), labels=masks, name="lorry")
        yield graph


def test_one_piece_of_a_class_mask_teaches_two_objects_that_touch(lorries):
    learned = {row["photo"]: row["occurrences"] for row in lorries.query("learned-from", {"category": "lorry"})}
    assert learned == {"0.png": 1, "1.png": 1, "2.png": 1, "3.png": 2}


def test_two_touching_objects_come_out_as_two(lorries):
    first = lorry(6)
    photo, truths = scene((first, (20, 80)), (lorry(7), (16 + first.width, 90)))
    found = outlines(lorries, photo)
    assert len(found) == 2
    assert all(max(iou(mask, truth) for _, mask in found) > 0.85 for truth in truths)


def test_an_object_with_its_parts_shuffled_scores_below_a_whole_one(lorries):
    whole = np.asarray(lorry(8))
    back, middle, front = np.array_split(whole, 3, axis=1)
    shuffled = np.roll(np.hstack([back, front, middle]), len(whole) // 3, axis=0)
    photos = [scene((Image.fromarray(own), (90, 80)))[0] for own in (whole, shuffled)]
    right, wrong = (lorries.detect(photo, threshold=0).photos[0].detections[0].score for photo in photos)
    assert right > 0.8 and wrong < right - 0.1


def test_what_never_moves_before_a_fixed_camera_is_not_the_category():
    """The lorry is larger and more colourful than the coins, and is in every photo."""
    view = scene((lorry(0), (15, 15)), ground=200)[0]
    places = [(200, 20), (20, 140), (120, 150), (225, 130)]
    graph = PartGraph()
    graph.learn(write("frames", [scene((coin(n), at), ground=view)[0] for n, at in enumerate(places)]), name="thing")
    photo, (truth,) = scene((coin(0), (170, 110)), ground=view)
    ((_, found),) = outlines(graph, photo)
    assert iou(found, truth) > 0.85


def test_a_second_kind_in_the_same_photos_is_found():
    places = [((10, 15), (220, 140)), ((165, 20), (30, 130)), ((15, 140), (210, 20)), ((160, 140), (40, 15))]
    photos = [scene((lorry(n), one), (coin(n), other), ground=170 + 20 * n)[0] for n, (one, other) in enumerate(places)]
    graph = PartGraph()
    assert [(one.showing, one.category.occurrences) for one in graph.learn(write("both", photos)).categories] == [
        (4, 4)
    ] * 2
    photo, truths = scene((lorry(9), (90, 15)), (coin(1), (120, 140)))
    found = outlines(graph, photo)
    assert sorted(name for name, _ in found) == ["object-1", "object-2"]
    assert all(max(iou(mask, truth) for _, mask in found) > 0.85 for truth in truths)
