import numpy as np
from skimage.color import rgb2lab

from partgraph.ingest.leaves import cielab


def test_cielab_agrees_with_scikit_image():
    pixels = np.random.default_rng(0).integers(256, size=(64, 256, 3), dtype=np.uint8)
    pixels[0] = np.arange(256)[:, None]
    assert np.abs(np.moveaxis(cielab(pixels), 0, 2) - rgb2lab(pixels)).max() < 1e-3
