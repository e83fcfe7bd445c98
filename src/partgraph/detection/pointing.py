"""Outlines from a user's points and boxes. Places are x and y in the pixels of the photo at its full size."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from PIL import Image
from scipy import ndimage
from scipy.special import log_expit

from partgraph.data.mask import Mask, encode, runs
from partgraph.data.scene import Array, Photo, Scene, sampled
from partgraph.detection.model import Model
from partgraph.detection.outline import Outliner, pieces
from partgraph.networks.mask_network import BOTTOM_RIGHT, INSIDE, OUTSIDE, TOP_LEFT, Embedding, MaskNetwork

type Window = tuple[int, int, int, int]  # left, top, right and bottom

PINHOLE = 0.005  # of an outline, up to which a hole in it is noise
ROOM = 1.4  # times an object's longer side, that a window has at least
SMALLEST_WINDOW = 96  # pixels; in fewer, the network sees too little to tell what is meant
KEPT_WINDOWS = 8  # of a photo, at 3 MB each
SPECK = 0.1  # of the largest piece of an outline, below which another that holds no point is dropped
CONFIDENCE = 4.0  # the log-odds for the whole range of the IoU that the network expects of a mask
MOST_LOGIT = 4.0  # what the network counts in a split at most, against 1 for each root of the area that a point is off
BOX_PRIOR = 0.3  # without the network, the foreground score that lying in the box adds to standing out


@dataclass(frozen=True)
class Prompt:
    inside: Array  # (points, 2)
    outside: Array  # (points, 2)
    corners: Array  # (2, 2) of a box, or (0, 2)

    @property
    def places(self) -> Array:
        """(places, 2) all of them."""
        return np.vstack([self.inside, self.outside, self.corners])

    @property
    def roles(self) -> list[int]:
        """What each place is to the network."""
        return (
            [INSIDE] * len(self.inside) + [OUTSIDE] * len(self.outside) + [TOP_LEFT, BOTTOM_RIGHT][: len(self.corners)]
        )


class Pointer:
    """The mask network on one photo. It keeps the embeddings of the windows that it has looked at."""

    def __init__(self, network: MaskNetwork, photo: Photo) -> None:
        self._network, self._photo = network, photo
        self.embedding = lru_cache(KEPT_WINDOWS)(self._embed)
        self.whole: Window = (0, 0, *photo.size)

    def outline(self, prompt: Prompt, rate: Callable[[Array, Window], Array] | None = None) -> Mask:
        """The outline that is meant. `rate` gives log-odds for the masks that a lone point may mean.

        A first look finds how large the object is, and a small one gets a closer look.
        """
        window = self._around(prompt.places) if len(prompt.corners) else self.whole
        logits, odds = self._asked(prompt, window)
        if len(prompt.places) > 1:
            odds[0] += CONFIDENCE  # The first is the network's answer to a prompt that is not ambiguous.
        elif rate:
            odds += rate(logits, window)
        chosen = _cleaned(logits[odds.argmax()], _shares(prompt.inside, window))
        if (chosen > 0).any() and not len(prompt.corners):
            y, x = np.nonzero(chosen > 0)
            extent = np.array([[x.min(), y.min()], [x.max() + 1, y.max() + 1]]) / chosen.shape[::-1] * self._photo.size
            if (closer := self._around(np.vstack([extent, prompt.places]))) != window:
                first, (logits, odds) = (
                    _resampled(chosen, window, closer, chosen.shape) > 0,
                    self._asked(prompt, closer),
                )
                agreeing = ((logits > 0) & first).sum(axis=(1, 2)) / ((logits > 0) | first).sum(axis=(1, 2)).clip(1)
                best = logits[(odds + 2 * CONFIDENCE * agreeing).argmax()]
                chosen, window = _cleaned(best, _shares(prompt.inside, closer)), closer
        shape = window[3] - window[1], window[2] - window[0]
        return placed(_resampled(chosen, window, window, shape) > 0, window[:2], self._photo.size)

    def claims(self, whole: Mask, points: Array) -> list[Array]:
        """For each point, how far each pixel of a mask's box looks like its object, and not like the others'."""
        x, y, across, down = whole.box
        window, found = self._around(np.vstack([[x, y], [x + across, y + down], points])), []
        for place in range(len(points)):
            logits, odds = self._asked(Prompt(points[[place]], np.delete(points, place, 0), points[:0]), window)
            odds[0] += CONFIDENCE
            own = _resampled(logits[odds.argmax()], window, (x, y, x + across, y + down), (down, across))
            found.append(own.clip(-MOST_LOGIT, MOST_LOGIT))
        return found

    def _asked(self, prompt: Prompt, window: Window) -> tuple[Array, Array]:
        """Four grids of logits, and log-odds for each, in which a point that it gets wrong outweighs all else."""
        (logits,), (expected,) = self.embedding(window).prompted(_shares(prompt.places, window)[None], prompt.roles)
        points, sides = np.vstack([prompt.inside, prompt.outside]), np.arange(len(prompt.roles)) < len(prompt.inside)
        seen = sampled(np.moveaxis(logits, 0, 2), _shares(points, window)) > 0
        missed = (seen != sides[: len(points), None]).sum(axis=0)
        return logits, CONFIDENCE * (expected - 10.0 * missed)

    def _around(self, places: Array) -> Window:
        """The smallest of a fixed set of square windows that has room for the places; near ones share an embedding."""
        size, low, high = np.array(self._photo.size), places.min(axis=0), places.max(axis=0)
        least = max(ROOM * (high - low).max(), SMALLEST_WINDOW * size[0] / self._photo.pixels.shape[1])
        side = size.max() / 2 ** max(0, np.floor(np.log2(size.max() / least)))
        start = np.clip(np.round((low + high - side) / 2 / (side / 4)) * side / 4, 0, np.maximum(size - side, 0))
        left, top, right, bottom = map(int, [*np.floor(start), *np.minimum(np.ceil(start + side), size)])
        return left, top, right, bottom

    def _embed(self, window: Window) -> Embedding:
        pixels = self._photo.pixels
        scale = np.tile(np.divide(pixels.shape[1::-1], self._photo.size), 2)
        left, top, right, bottom = np.round(window * scale).astype(int)
        return self._network(pixels[top : max(bottom, top + 1), left : max(right, left + 1)])


def rated_by(model: Model, scene: Scene, size: tuple[int, int]) -> Callable[[Array, Window], Array]:
    """A `rate` for `Pointer.outline`, by which a mask is the likelier the more it is one whole object of a category."""

    def rate(logits: Array, window: Window) -> Array:
        members = sampled(np.moveaxis(logits, 0, 2), _shares(scene.leaves.places[:, ::-1] * size, window)).T > 0
        matches = [model.match(scene, inside) if inside.any() else None for inside in members]
        odds = np.array([match.structure + log_expit(match.kind) if match else np.nan for match in matches])
        return np.nan_to_num(odds, nan=np.nanmin(odds, initial=0))

    return rate


def cut_out(scene: Scene, size: tuple[int, int], prompt: Prompt) -> Mask:
    """The outline that is meant, without a mask network: a graph cut of what stands out, which follows the points."""
    leaves, tree = scene.leaves, scene.tree
    belief, places = scene.salience.copy(), leaves.places[:, ::-1] * size
    if len(prompt.corners):
        within = ((places >= prompt.corners[0]) & (places <= prompt.corners[1])).all(axis=1)
        belief = np.where(within, belief + BOX_PRIOR, -1)
    inside, outside = (
        leaves.labels[*(points / size * leaves.labels.shape[::-1]).astype(int).T[::-1]]
        for points in (prompt.inside, prompt.outside)
    )
    for own, value in ((inside, 1), (outside, 0)):
        belief[np.isin(tree.leaf_region, tree.leaf_region[own]) & (belief >= 0)] = value
    figure = Outliner(leaves)(belief)
    figure[outside], figure[inside] = False, True
    found = pieces(leaves, figure)
    meant = [piece for piece in found if piece[inside].any()] if len(inside) else found[:1]
    soft = np.any([np.zeros(len(leaves), bool), *meant], axis=0)[leaves.labels] - np.float32(0.5)
    return Mask.from_array(_resampled(soft, (0, 0, *size), (0, 0, *size), size[::-1]) > 0)


def divided(whole: Mask, points: Array, claims: Sequence[Array] = ()) -> list[Mask]:
    """A mask shared out among points. Each pixel goes to the point that claims it most, or else to the nearest."""
    (left, top, across, down), inside = whole.box, whole.crop()
    y, x = np.ogrid[top : top + down, left : left + across]
    best, owner = np.full(inside.shape, -np.inf, np.float32), np.zeros(inside.shape, np.uint16)
    for place, (own_x, own_y) in enumerate(points):
        worth = (claims[place] if claims else 0) - np.hypot(x + 0.5 - own_x, y + 0.5 - own_y) / whole.area**0.5
        owner[worth > best], best = place, np.maximum(best, worth)
    return [placed(inside & (owner == place), (left, top), whole.size) for place in range(len(points))]


def placed(crop: Array, corner: tuple[int, int], size: tuple[int, int]) -> Mask:
    """The mask of a photo of this size that has a crop of true pixels at a corner."""
    starts, values = runs(crop.view(np.uint8), corner, size[1])
    return encode(starts, values > 0, size)


def _shares(places: Array, window: Window) -> Array:
    """y and x, as shares of a window."""
    return ((places - window[:2]) / np.subtract(window[2:], window[:2]))[:, ::-1]


def _resampled(grid: Array, window: Window, part: Window, shape: tuple[int, ...]) -> Array:
    """A part of a grid that lies over a window, at another shape."""
    box = _shares(np.reshape(part, (2, 2)), window)[:, ::-1].clip(0, 1) * grid.shape[::-1]
    return np.asarray(Image.fromarray(grid.astype(np.float32)).resize((shape[1], shape[0]), box=tuple(box.flat)))


def _cleaned(logits: Array, inside: Array) -> Array:
    """Without specks, and without pinholes. `inside` holds the points that are on the object, as shares."""
    number, _ = ndimage.label(logits > 0, np.ones((3, 3)))
    area = np.bincount(number.ravel())
    kept = area >= SPECK * area[1:].max(initial=0)
    kept[0] = kept[number[*(inside * logits.shape).astype(int).clip(0, np.subtract(logits.shape, 1)).T]] = True
    holes, _ = ndimage.label(logits <= 0)
    pinholes = (np.bincount(holes.ravel()) <= max(1, PINHOLE * (logits > 0).sum()))[holes] & (holes > 0)
    return np.where(~kept[number] | pinholes, -logits, logits)
