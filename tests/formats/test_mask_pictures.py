from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageFilter
from scipy import ndimage
from test_labels import palette, write

from partgraph import LabelError
from partgraph.formats.labels import Labels

SIZE = (160, 120)
COLOURS = {
    "primaries": [[0, 0, 0], [255, 0, 0], [0, 255, 0], [0, 0, 255]],
    "on white": [[255, 255, 255], [0, 0, 0], [220, 30, 30], [30, 30, 220]],
    "viridis": [[68, 1, 84], [48, 103, 141], [53, 183, 120], [253, 231, 36]],
    "jet": [[0, 0, 127], [0, 212, 255], [255, 229, 0], [127, 0, 0]],
    "greys": [[0, 0, 0], [85, 85, 85], [170, 170, 170], [255, 255, 255]],
    "voc": [[0, 0, 0], [128, 0, 0], [0, 128, 0], [128, 128, 0]],
}


def scene(scale=1):
    """Two discs that touch, and a body with a thin leg."""
    y, x = (np.mgrid[: SIZE[1] * scale, : SIZE[0] * scale] + 0.5) / scale
    ids = np.zeros(y.shape, np.uint8)
    ids[np.hypot(x - 35, y - 40) < 24] = 1
    ids[np.hypot(x - 70, y - 50) < 21] = 2
    ids[(np.hypot(x - 125, y - 45) < 22) | ((abs(x - 120 - (y - 45) / 7) < 3) & (y > 45) & (y < 105))] = 3
    return ids


IDS = scene()


def painted(colours, ids=IDS):
    return Image.fromarray(np.array(colours, np.uint8)[ids])


def read(folder="masks", photo="a.jpg"):
    return Labels(Path(folder)).of(Path(photo), SIZE)


def assert_objects(found, truths, least=1.0):
    assert len(found) == len(truths)
    for true in truths:
        assert max((true & a.mask.to_array()).sum() / (true | a.mask.to_array()).sum() for a in found) >= least


def save(edge, colours, merged=(0, 1, 2, 3)):
    colours, path = np.array(colours)[list(merged)], Path("masks/a.jpg" if "jpeg" in edge else "masks/a.png")
    image = painted(colours)
    if "blurred" in edge:
        image = image.filter(ImageFilter.GaussianBlur(1.5))
    elif edge == "anti-aliased":
        image = painted(colours, scene(4)).reduce(4)
    elif edge == "lanczos":
        image = painted(colours, scene(2)).resize(SIZE, Image.LANCZOS)
    elif edge == "enlarged":
        image = image.resize((80, 60), Image.NEAREST).resize(SIZE, Image.BICUBIC)
    elif edge == "recompressed":
        image.save("first.jpg", quality=80)
        image = Image.open("first.jpg")
    path.parent.mkdir()
    image.save(path, quality=50 if "poor" in edge else 75)


EDGES = ["hard", "blurred", "anti-aliased", "lanczos", "enlarged", "jpeg", "poor jpeg", "blurred jpeg", "recompressed"]


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("colours", COLOURS)
def test_three_colours_are_three_objects(colours, edge):
    save(edge, COLOURS[colours])
    assert_objects(found := read(), [n == IDS for n in (1, 2, 3)], 1 if edge == "hard" else 0.88)
    assert not any(item.undivided for item in found)


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("colours", ["on white", "viridis", "primaries"])
def test_one_colour_gives_undivided_pieces(colours, edge):
    save(edge, COLOURS[colours], (0, 1, 1, 1))
    assert_objects(found := read(), [(IDS == 1) | (IDS == 2), IDS == 3], 1 if edge == "hard" else 0.88)
    assert all(item.undivided for item in found)


def test_resampled_numbers_leave_no_rim():
    write("masks/a.png", Image.fromarray(scene(2)).resize(SIZE, Image.BILINEAR))
    assert_objects(read(), [n == IDS for n in (1, 2, 3)], 0.9)


def test_many_small_numbered_objects_stay_exact():
    seeds = np.zeros(SIZE[::-1], np.uint16)
    seeds.flat[np.random.default_rng(0).choice(seeds.size, 300, replace=False)] = np.arange(1, 301)
    distance, nearest = ndimage.distance_transform_edt(seeds == 0, return_indices=True)
    write("masks/a.png", ids := seeds[tuple(nearest)] * (distance < 4))
    assert [item.mask.area for item in read()] == np.bincount(ids.ravel())[1:].tolist()


def test_a_band_to_ignore_is_no_object():
    band, truths = ndimage.binary_dilation(IDS, iterations=3) & (IDS == 0), [n == IDS for n in (1, 2, 3)]
    patch = np.zeros_like(band)
    patch[90:, :50] = True
    for image in [
        np.where(band, 255, IDS),
        np.where(patch, 255, IDS),
        painted([*COLOURS["primaries"], [255, 255, 255]], IDS + 4 * band),
        painted([*COLOURS["voc"], [224, 224, 192]], IDS + 4 * (band | patch)),
    ]:
        write("masks/a.png", image)
        assert_objects(read(), truths)
    for ground, rim, inside in (0, 128, 255), (2, 3, 1):
        write("masks/a.png", np.where(band, rim, np.where(IDS, inside, ground)).astype(np.uint8))
        assert_objects(read(), [truths[0] | truths[1], truths[2]])
    write("masks/a.png", np.where(band, 255, IDS))
    write("masks/classes.txt", "cat\ndog\nhorse")
    assert [item.category for item in read()] == ["cat", "dog", "horse"]


def test_alpha_is_the_mask_of_a_cut_out():
    alpha = np.asarray(Image.fromarray((scene(4) > 0) * np.uint8(255)).reduce(4))
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    for photo in np.random.default_rng(0).integers(0, 255, (*y.shape, 3)), np.dstack([x, y, x // 2]):
        write("masks/a.png", np.dstack([photo.astype(np.uint8), alpha]))
        assert_objects(read(), [(IDS == 1) | (IDS == 2), IDS == 3], 0.97)
    write("masks/a.png", np.dstack([painted(COLOURS["on white"]), (IDS > 0) * np.uint8(128)]))
    assert_objects(read(), [n == IDS for n in (1, 2, 3)])


def test_the_other_masks_show_the_ground_of_a_close_up():
    close = np.ones_like(IDS)
    close[:30, :60] = 0
    for name, ids in {"a": close, "b": IDS == 3, "c": IDS == 1, "d": 0 * IDS, "e": IDS == 2}.items():
        write(f"masks/{name}.png", painted(COLOURS["viridis"][::3], ids.astype(int)))
    assert_objects(read(), [close > 0])
    assert read(photo="d.jpg") == ()


def test_an_open_ground_is_refused_until_it_is_named():
    half = np.zeros_like(IDS)
    half[:, 80:] = 1
    write("masks/a.png", painted(COLOURS["viridis"][::3], half))
    with pytest.raises(LabelError, match=r"whether its ground is 68,1,84 or 253,231,36.*labelmap\.txt"):
        read()
    write("masks/labelmap.txt", "background:68,1,84\nwall:253,231,36")
    assert_objects(found := read(), [half > 0])
    assert found[0].category == "wall"


def test_numbers_do_not_survive_jpeg():
    write("masks/a.jpg", IDS)
    with pytest.raises(LabelError, match="need PNG"):
        read()


def test_a_photo_is_no_mask():
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(*IDS.shape, 3)), (3, 3, 0))
    photo = np.clip(128 + 600 * noise, 0, 255).astype(np.uint8)
    for image in photo, np.where(IDS[..., None], photo, 255):
        write("masks/a.jpg", image)
        with pytest.raises(LabelError, match="a photo, not a mask"):
            read()


@pytest.mark.parametrize("given", ["cvat", "cvat/SegmentationClass", "cvat/SegmentationObject"])
@pytest.mark.parametrize("paletted", [False, True])
def test_a_cvat_export_has_its_names_and_objects(given, paletted):
    legend = "# label:color_rgb:parts:actions\nbackground:0,0,0::\ndog:250,50,83::\ntabby cat:51,221,255::\n"
    write("cvat/labelmap.txt", legend, windows=paletted)
    write("cvat/ImageSets/Segmentation/default.txt", "a\n")
    classes, colours = np.array([0, 2, 2, 1])[IDS], [[0, 0, 0], [250, 50, 83], [51, 221, 255]]
    write("cvat/SegmentationClass/a.png", palette(classes, colours) if paletted else painted(colours, classes))
    write("cvat/SegmentationObject/a.png", palette(IDS, COLOURS["voc"]) if paletted else painted(COLOURS["voc"]))
    found = read(given)
    assert_objects(found, [n == IDS for n in (1, 2, 3)])
    assert sorted((a.category, a.undivided) for a in found) == [("dog", False), *[("tabby cat", False)] * 2]
    Path("cvat/SegmentationObject/a.png").unlink()
    assert sorted((a.category, a.undivided) for a in read("cvat")) == [("dog", True), ("tabby cat", True)]
