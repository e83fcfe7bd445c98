import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps
from support.scenes import toy

from partgraph import PartgraphError, UnreadablePhotoError
from partgraph.ingest.photos import PhotoFile, find_photos


def read(path):
    return PhotoFile(path, path.name).read()


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_photos_come_upright(tmp_path, orientation, suffix):
    stored, exif = toy(0)[0], Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored.save(path := tmp_path / f"a.{suffix}", exif=exif)
    stored.getexif()[ExifTags.Base.Orientation] = orientation
    expected = ImageOps.exif_transpose(stored)
    photo = read(path)
    assert photo.size == expected.size
    assert np.abs(photo.pixels.astype(int) - expected).mean() < 4


def test_twelve_bit_data_keeps_its_contrast(tmp_path):
    ramp = np.tile(np.arange(256), (8, 1))
    Image.fromarray((ramp * 16).astype(np.uint16)).save(tmp_path / "a.png")
    assert (read(tmp_path / "a.png").pixels[..., 0] == ramp).all()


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
