import hashlib
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image, ImageOps
from pillow_heif import register_heif_opener
from support.scenes import iou, toy
from support.toys import toy_store  # noqa: F401

from partgraph import PartGraph, PartgraphError, UnreadablePhotoError
from partgraph.formats.photos import PhotoFile, find_photos

register_heif_opener()  # to write HEIC; test_library_manners.py reads it without


def read(path):
    return PhotoFile(path, path.name).read()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_upright(tmp_path, orientation, suffix):
    stored, exif = toy(0)[0], Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif.tobytes())
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    expected = ImageOps.exif_transpose(stored)
    photo = read(path)
    assert photo.size == expected.size
    assert np.abs(photo.pixels.astype(int) - expected).mean() < 4


def test_twelve_bit_data_keeps_its_contrast(tmp_path):
    ramp = np.tile(np.arange(256), (8, 1))
    Image.fromarray((ramp * 16).astype(np.uint16)).save(tmp_path / "a.png")
    assert (read(tmp_path / "a.png").pixels[..., 0] == ramp).all()


def deep_png(path, values):
    """16-bit grey with alpha, or colour, neither of which Pillow writes."""
    height, width, channels = values.shape
    head = struct.pack(">IIBBBBB", width, height, 16, {2: 4, 3: 2, 4: 6}[channels], 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.astype(">u2").tobytes() for row in values))
    chunks = [b"IHDR" + head, b"IDAT" + rows, b"IEND"]
    body = b"".join(struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    path.write_bytes(b"\x89PNG\r\n\x1a\n" + body)


@pytest.mark.parametrize("factor", [4, 16, 257])
@pytest.mark.parametrize("channels", [2, 3, 4])
def test_deep_colour_is_its_eight_bit_twin(tmp_path, factor, channels):
    twin = np.asarray(toy(0)[0].convert({2: "LA", 3: "RGB", 4: "RGBA"}[channels]))
    deep = twin.astype(np.uint16) * factor
    deep_png(tmp_path / "a.png", deep)
    if channels == 3:
        tifffile.imwrite(tmp_path / "little.tif", deep)
        tifffile.imwrite(tmp_path / "big.tif", deep, byteorder=">", rowsperstrip=7)
        tifffile.imwrite(tmp_path / "planes.tif", deep.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")
        tifffile.imwrite(tmp_path / "packed.tif", deep, compression="zlib")
        planes = {"photometric": "rgb", "planarconfig": "separate", "compression": "lzw", "predictor": True}
        tifffile.imwrite(tmp_path / "packed-planes.tif", deep.transpose(2, 0, 1), tile=(64, 64), **planes)
        tifffile.imwrite(tmp_path / "turned.tif", np.rot90(deep), extratags=[(274, "H", 1, 6)])
    else:
        kind = "rgb" if channels == 4 else "minisblack"
        tifffile.imwrite(tmp_path / "alpha.tif", deep, photometric=kind, extrasamples=["unassalpha"])
    for path in tmp_path.iterdir():
        assert (read(path).pixels == Image.fromarray(twin).convert("RGB")).all(), path.name


def test_every_page_is_a_photo(tmp_path):
    first, second, third = (np.asarray(toy(seed)[0]) for seed in range(3))
    with tifffile.TiffWriter(path := tmp_path / "scan.tif") as tiff:
        tiff.write(first, tile=(64, 64))
        tiff.write(first[::2, ::2], tile=(64, 64))  # a level that is not marked
        tiff.write(second.astype(np.uint16) * 16, compression="lzw")
        tiff.write(second[::4, ::4], subfiletype=1)
        tiff.write(third[::2, ::2])
    files = find_photos([tmp_path])
    assert [file.name for file in files] == ["scan.tif", "scan#2.tif", "scan#3.tif"]
    keys = [file.key() for file in files]
    assert keys[0] == hashlib.sha256(path.read_bytes()).hexdigest()[:32] and len(set(keys)) == 3
    carried = [pickle.loads(pickle.dumps(file.carried())) for file in files]
    tifffile.imwrite(path, first, append="force")
    assert [file.key() for file in find_photos([path])[1:3]] == keys[1:]
    for file, far, key, pixels in zip(files, carried, keys, [first, second, third[::2, ::2]], strict=True):
        assert (file.read().pixels == pixels).all() and (far.read().pixels == pixels).all() and far.key() == key


def test_forgetting_a_file_erases_all_its_pages():
    toy(0)[0].save("a.tif", append_images=[toy(1)[0]])
    with PartGraph("own", backbone="none", jobs=1) as graph:
        assert graph.ingest("a.tif").added == 2
        graph.forget_photos("a.tif")
        assert graph.query("MATCH (i:Image) RETURN i.name") == []


def test_a_tiff_that_is_cut_off_names_the_page(tmp_path):
    toy(0)[0].save(path := tmp_path / "a.tif", append_images=[toy(1)[0]])
    whole = path.read_bytes()
    for length in len(whole) // 2 - 1, len(whole) // 2 + 30, len(whole) - 999:
        path.write_bytes(whole[:length])
        _, last = find_photos([path])
        for file in last, last.carried():
            with pytest.raises(UnreadablePhotoError, match=r"a#2\.tif is damaged"):
                file.read()
    for length in 4, 8, 30, 999:
        path.write_bytes(whole[:length])
        with pytest.raises(UnreadablePhotoError, match=r"a\.tif"):
            find_photos([path])[0].read()


def test_a_hot_pixel_does_not_darken_the_rest(tmp_path):
    values = np.full((9, 9), 3200, np.uint16)
    values[4, 4] = 65535
    Image.fromarray(values).save(tmp_path / "a.tif")
    assert np.unique(read(tmp_path / "a.tif").pixels).tolist() == [200, 255]


def test_every_kind_of_photo_gives_the_outline_of_its_twin(toy_store):  # noqa: F811
    clean, turned = toy(7, (480, 360))[0], Image.Exif()
    turned[ExifTags.Base.Orientation] = 6
    Path("in").mkdir()
    for name in "clean.png", "a.bmp", "a.tif", "a.webp", "a.JPG", "a.heic":
        clean.save(f"in/{name}", quality=95)
    clean.rotate(90, expand=True).save("in/turned.jpg", exif=turned, quality=95)
    clean.convert("CMYK").save("in/cmyk.jpg", quality=95)
    clean.convert("RGBA").save("in/alpha.png")
    clean.quantize().save("in/palette.png")
    deep_png(Path("in/deep.png"), np.asarray(clean, np.uint16) * 16)
    with PartGraph(toy_store) as graph:
        found = {photo.name: photo.detections for photo in graph.detect("in").photos}
    (twin,) = found.pop("clean.png")
    assert len(found) == 10
    for name, (detection,) in found.items():
        assert iou(detection.mask.to_array(), twin.mask.to_array()) >= 0.95, name


def test_images_and_arrays_are_photos(toy_store):  # noqa: F811
    image = toy(7)[0]
    image.save("a.png")
    array = np.asarray(image)
    with PartGraph(toy_store) as graph:
        photos = graph.detect(["a.png", Image.open("a.png"), image, array / 255, array], out="out").photos
        assert all(photo.detections == photos[0].detections != () for photo in photos)
        assert len({photo.name for photo in photos}) == len(list(Path("out/overlays").rglob("*.jpg"))) == 5
        assert graph.detect(array).read == 1 and graph.detect(np.stack([array, array])).read == 2
        with pytest.raises(UnreadablePhotoError, match="channels last"):
            graph.detect(array.transpose(2, 0, 1))
    with PartGraph("own", backbone="none") as graph:
        assert (graph.ingest(array).added, graph.ingest(image).added) == (1, 0)
        graph.ingest(toy(8)[0])
        assert graph.similar(array, top=2) == graph.similar(image, top=2) != []
        assert len(graph.similar(toy(9)[0], top=2, out="sheet.png")) == 2
        assert len(graph.hierarchy_graph(array)) == len(graph.regions(image).parent)
        assert graph.explain(array) == []
        graph.forget_photos(array)
        assert graph.ingest(image).added == 1


def test_odd_shapes_show_nothing(toy_store):  # noqa: F811
    noise = np.random.default_rng(0).integers(0, 255, (40, 800, 3), np.uint8)
    odd = [Image.new("RGB", (1, 1)), Image.new("RGB", (300, 200), "red"), noise, noise.swapaxes(0, 1), noise[:1]]
    with PartGraph(toy_store) as graph:
        result = graph.detect(odd, out="out", formats=["yolo", "labelme", "png", "csv"])
    assert (result.read, result.instances, result.skipped) == (5, 0, ())


def test_the_public_samples(shared):
    photos = {file.name: file.read() for file in find_photos([shared / "formats"])}
    assert len(photos) > 60
    for name, photo in photos.items():
        assert photo.pixels.std() > 5 or photo.size == (1, 1), name
    upright = photos["exif/Landscape_1.jpg"]
    for number in range(2, 9):
        photo = photos[f"exif/Landscape_{number}.jpg"]
        assert photo.size == upright.size and np.abs(photo.pixels.astype(int) - upright.pixels).mean() < 4


def test_what_is_transparent_is_white(tmp_path):
    Image.new("RGBA", (4, 4), (200, 0, 0, 0)).save(tmp_path / "a.png")
    assert (read(tmp_path / "a.png").pixels == 255).all()


def test_a_large_photo_is_reduced_but_keeps_its_size(tmp_path):
    Image.new("RGB", (4000, 3000)).save(tmp_path / "a.jpg")
    photo = read(tmp_path / "a.jpg")
    assert (photo.size, photo.pixels.shape) == ((4000, 3000), (750, 1000, 3))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
def test_bad_files_are_named(tmp_path):
    toy(0)[0].save(tmp_path / "cut.jpg")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "cut.jpg").read_bytes()[:1500])
    (tmp_path / "empty.jpg").touch()
    Image.new("1", (10_000, 9000)).save(tmp_path / "huge.png")
    for name, cause in {"cut.jpg": "damaged", "empty.jpg": "not a photo", "huge.png": "80 megapixels"}.items():
        with pytest.raises(UnreadablePhotoError, match=f"{name}.*{cause}"):
            read(tmp_path / name)


def test_folders_as_they_are(tmp_path):
    for name in ["a/x.JPG", "a/._x.JPG", "a/Thumbs.db", "a/deep/é 'y'.png", "b/x.JPG", ".git/z.png"]:
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "a/deep/loop").symlink_to(tmp_path / "a")
    everything = ["a/deep/é 'y'.png", "a/x.JPG", "b/x.JPG"]
    assert [file.name for file in find_photos([tmp_path])] == everything
    assert [file.name for file in find_photos([tmp_path / "a", tmp_path / "b"])] == everything
    assert [file.name for file in find_photos([tmp_path / "b", tmp_path / "b/x.JPG"])] == ["x.JPG"]
    with pytest.raises(PartgraphError, match="does not exist"):
        find_photos([tmp_path / "c"])
