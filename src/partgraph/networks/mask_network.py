"""The promptable mask network, SAM 2.1 tiny: from a point or a box in a picture to masks of what may be meant."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image

from partgraph.data.scene import Array
from partgraph.networks.backbone import DEVIATION, MEAN
from partgraph.networks.runtime import Network
from partgraph.networks.weights import DECODER, ENCODER

SIDE = 448  # pixels of the input. The network's windows tile it exactly, so that none is padded.
GRID = SIDE // 16  # cells a side of the embedding; a mask has four times as many
MASKS = 4  # for each prompt: the network's one best guess, and three at different scales
EMBEDDING = ("fine", "middle", "coarse")  # the encoder's outputs, which are inputs of the decoder
OUTSIDE, INSIDE, TOP_LEFT, BOTTOM_RIGHT, PADDING = range(5)  # what a place in a prompt can be
BATCH = 4  # prompts at a time; more leave the processor's cache


@dataclass(frozen=True)
class Embedding:
    """One picture, ready for prompts. Places are y and x, as shares of its height and width.

    Each method returns logits, (prompts, masks, 4 GRID, 4 GRID), and the IoU that the network expects of each mask.
    """

    decoder: Network
    arrays: dict[str, Array]

    def at_points(self, places: Array) -> tuple[Array, Array]:
        """Return three masks around each of the (prompts, 2) places, since a point may mean a shirt or a person."""
        logits, expected = self.prompted(places[:, None], [INSIDE])
        return logits[:, 1:], expected[:, 1:]

    def in_boxes(self, corners: Array) -> tuple[Array, Array]:
        """Return four masks for each of the (prompts, 2, 2) boxes."""
        return self.prompted(corners, [TOP_LEFT, BOTTOM_RIGHT])

    def prompted(self, places: Array, roles: list[int]) -> tuple[Array, Array]:
        """Return four masks for each prompt of (prompts, len(roles), 2) places."""
        places = np.pad(places[..., ::-1], ((0, 0), (0, 1), (0, 0))).astype(np.float32)
        one_hot = np.eye(PADDING + 1, dtype=np.float32)[[*roles, PADDING]]
        batches = np.split(places, range(BATCH, len(places), BATCH))
        answers = [self.decoder(**self.arrays, places=own, roles=np.array([one_hot] * len(own))) for own in batches]
        logits, expected = (np.concatenate(column) for column in zip(*answers, strict=True))
        return logits, expected


class MaskNetwork:
    """It is fetched and loaded at its first picture, so that photos which need no prompt cost nothing."""

    def __init__(self, weights: Path | None, threads: int = 1) -> None:
        self._encoder, self._decoder = Network(ENCODER, weights, threads), Network(DECODER, weights, threads)

    def __call__(self, pixels: Array) -> Embedding:
        """Return the embedding of an RGB picture of any shape, which is stretched to a square."""
        square = np.asarray(Image.fromarray(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR))
        planes = np.ascontiguousarray(((square - MEAN) / DEVIATION).transpose(2, 0, 1)[None])
        return Embedding(self._decoder, dict(zip(EMBEDDING, self._encoder(pixels=planes), strict=True)))
