"""The promptable mask network, and where its weights come from."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support.scenes import iou

from partgraph import PartgraphError
from partgraph.networks import weights
from partgraph.networks.mask_network import MaskNetwork


def test_a_point_and_a_box_each_outline_their_shape():
    y, x = np.indices((200, 300))
    disc, square = np.hypot(y - 60, x - 220) < 40, (abs(y - 130) < 45) & (abs(x - 80) < 45)
    pixels = np.full((200, 300, 3), 230, np.uint8)
    pixels[disc], pixels[square] = (200, 30, 30), (30, 60, 170)
    embedding = MaskNetwork(None)(pixels)
    answers = [
        (embedding.at_points(np.array([[60, 220], [130, 80]]) / disc.shape), [disc, square]),
        (embedding.in_boxes(np.array([[[85, 35], [175, 125]], [[20, 180], [100, 260]]]) / disc.shape), [square, disc]),
    ]
    for answer, shapes in answers:
        for logits, expected, shape in zip(*answer, shapes, strict=True):
            assert iou(np.asarray(Image.fromarray(logits[expected.argmax()]).resize((300, 200))) > 0, shape) > 0.95
            assert expected.max() > 0.9


def test_the_weights_are_taken_from_the_folder(monkeypatch, tmp_path):
    usual, sam = weights.network_path(weights.DECODER, None), weights.SAM
    genuine = weights._download(sam)
    monkeypatch.setattr(weights, "user_cache_path", tmp_path.joinpath)
    (own := Path("given/sam2.1-hiera-tiny/model.safetensors")).parent.mkdir(parents=True)
    Path("given/model.safetensors").touch()  # the backbone's place
    own.write_bytes(b"other weights")
    with pytest.raises(PartgraphError, match=f"{own} is not the model.safetensors of {sam.repository}"):
        weights.network_path(weights.DECODER, Path("given"))
    own.unlink()
    own.symlink_to(genuine)
    monkeypatch.delattr(weights, "_download")
    built = weights.network_path(weights.DECODER, Path("given"))
    assert built.is_relative_to(tmp_path) and built.read_bytes() == usual.read_bytes()
