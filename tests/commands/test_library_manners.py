"""What partgraph leaves alone, leaves out, and says when its start goes wrong."""

import inspect
import os
import subprocess
import sys
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO
from pathlib import Path
from threading import Thread

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageCms
from PIL.PngImagePlugin import PngInfo
from support.scenes import toy

import partgraph
from partgraph.formats.photos import PhotoFile

SECRET = b"Elm Street 13"


def python(code, **env):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, env=os.environ | env)


@pytest.mark.parametrize(("name", "progressive"), [("a.jpg", False), ("a.jpg", True), ("a.png", False)])
def test_a_copy_has_the_pixels_and_no_metadata(name, progressive):
    photo, exif, text = toy(0)[0], Image.Exif(), PngInfo()
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSMapDatum] = SECRET.decode()
    exif[ExifTags.Base.Artist] = SECRET.decode()
    text.add_text("Author", SECRET)
    text.add(b"prVt", SECRET, after_idat=True)
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    options = {"icc_profile": profile, "progressive": progressive, "restart_marker_rows": 1}
    photo.save(name, **options)
    plain = Path(name).read_bytes()
    hidden = b"Photoshop 3.0\0\xff\xd8" + SECRET + b"\xff\xd9"  # IPTC, with a thumbnail's markers
    extra = b"\xff\xed" + (len(hidden) + 2).to_bytes(2) + hidden
    photo.save(name, exif=exif.tobytes(), xmp=SECRET, comment=SECRET, pnginfo=text, extra=extra, **options)
    Path(name).write_bytes(Path(name).read_bytes() + SECRET)
    assert Path(name).read_bytes().count(SECRET) >= 4
    copy = PhotoFile(Path(name), name).portable()[1]
    assert copy == plain
    with Image.open(BytesIO(copy)) as bare, Image.open(name) as original:
        assert np.array_equal(bare, original) and bare.info["icc_profile"] == profile


def test_pillow_is_left_as_it_was():
    pillow_heif.from_pillow(toy(0)[0]).save("a.heic")
    done = python("""
from pathlib import Path
from PIL import Image, ImageFile
def settings():
    Image.init()
    return Image.core.get_block_size(), Image.MAX_IMAGE_PIXELS, ImageFile.LOAD_TRUNCATED_IMAGES, {*Image.OPEN}
before = settings()
from partgraph.formats.photos import PhotoFile
file = PhotoFile(Path("a.heic"), "a")
print(file.read().size, file.carried().read().size, settings() == before)
""")
    assert done.stdout == f"{toy(0)[0].size} {toy(0)[0].size} True\n", done.stderr


def test_a_worker_sends_no_telemetry_and_rebuilds_a_truncated_network(tmp_path, monkeypatch):
    from onnx import TensorProto, helper

    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [1]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "minus", [x], [y])
    network = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 20)]).SerializeToString()
    Path("whole.onnx").write_bytes(network)
    Path("cached.onnx").write_bytes(network[:30])
    for name in "ORT_DISABLE_TELEMETRY", "CI":
        monkeypatch.delenv(name, raising=False)
    code = """
import os, pickle, sys
from pathlib import Path
from partgraph.networks import runtime
class Watch:
    def find_spec(name, *_):
        if name == "onnxruntime":
            print(os.environ["ORT_DISABLE_TELEMETRY"])
sys.meta_path.insert(0, Watch)
cached = Path("cached.onnx")
runtime.network_path = lambda *_: cached if cached.exists() else Path("whole.onnx").rename(cached)
travelled = pickle.loads(pickle.dumps(runtime.Network("dinov2-small", None, 1)))
print(travelled(x=[2.0])[0])
"""
    done = python(code, HOME=str(tmp_path / "home"), XDG_CACHE_HOME=str(tmp_path / "home"))
    assert done.stdout.split() == ["1", "[-2.]"], done.stderr
    assert "built again" in done.stderr and not Path("home").exists()


@pytest.mark.parametrize(("offline", "message"), [("0", "refused (HTTP 403)"), ("1", "offline")])
def test_a_failed_download_says_why(offline, message):
    class Refusing(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_error(403)

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Refusing) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        done = python(
            "from partgraph.networks import weights; weights._download(weights.PRETRAINED['dinov2-small'])",
            HF_ENDPOINT=f"http://127.0.0.1:{server.server_port}",
            HF_HUB_OFFLINE=offline,
            HF_HUB_ETAG_TIMEOUT=str(10**9),  # "For ever", which is more than a socket can wait.
            HF_HOME="hub",
            HF_HUB_CACHE="hub",
        )
        server.shutdown()
    assert message in done.stderr.splitlines()[-1]


def test_ctrl_c_during_start_up_is_one_line():
    done = python("""
import runpy, sys
class Interrupt:
    def find_spec(name, *_):
        if name == "partgraph.errors":
            raise KeyboardInterrupt
sys.meta_path.insert(0, Interrupt)
runpy.run_module("partgraph", run_name="__main__")
""")
    assert (done.returncode, done.stderr) == (130, "Interrupted.\n")


def test_every_public_name_can_be_imported():
    assert [getattr(partgraph, name).__name__ for name in partgraph.__all__] == partgraph.__all__


def test_every_public_method_has_a_docstring_and_annotations_that_resolve():
    for name, method in inspect.getmembers(partgraph.PartGraph, inspect.isfunction):
        if not name.startswith("_"):
            assert method.__doc__ and "return" in inspect.get_annotations(method), name
