"""Fit the probe that reads the binding out of a backbone's middle layers, and write it into the package."""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import optax
from heaps import Heaps
from material import UNKNOWN
from safetensors.numpy import save
from threadpoolctl import threadpool_limits

from partgraph.data.scene import SAME_OBJECT_ODDS
from partgraph.networks.backbone import Dinov2
from partgraph.networks.binding import PROBES, QUARTERS, probed

WIDTH, HIDDEN = 24, 96
STEPS, BATCH, SAMPLE, MOST_OBJECTS = 4000, 8, 96, 24  # A step takes SAMPLE patches from each of BATCH heaps.
RATE, DECAY, DROPOUT = 1e-3, 3.0, 0.25
REACH = 5.0  # patches; a pair this far apart counts half, or, on a larger object, one as far as the object is wide
BALANCE = 0.7  # A pair's weight falls with this power of each object's area, so that small objects count too.


@dataclass(frozen=True)
class Example:
    """The patches of one heap that lie on objects."""

    middle: np.ndarray  # (patches, width)
    places: np.ndarray  # (patches, 2) from the photo's centre
    shares: np.ndarray  # (patches, quarters, MOST_OBJECTS) of each quarter that each object covers


def example(heaps: Heaps, backbone: Dinov2, seed: int) -> Example:
    _, pixels, objects = heaps(seed)
    middle = backbone.layers(pixels)[2]
    (rows, columns, _), (height, width) = middle.shape, objects.shape
    cell = np.arange(height)[:, None] * 2 * rows // height * 2 * columns + np.arange(width) * 2 * columns // width
    counts = np.bincount((cell * 256 + objects).ravel(), minlength=4 * rows * columns * 256).reshape(-1, 256)
    shares = (counts / counts.sum(axis=1, keepdims=True))[:, 1:UNKNOWN]
    shares = shares[:, np.argsort(-shares.sum(axis=0))[:MOST_OBJECTS]].reshape(rows, 2, columns, 2, -1)
    shares = shares.swapaxes(1, 2).reshape(rows, columns, 4, -1)
    on = shares.sum(axis=(2, 3)) > 0.2
    return Example(middle[on].astype(np.float16), np.argwhere(on) - [rows / 2, columns / 2], shares[on].astype("f"))


def batch(rng: np.random.Generator, examples: list[Example]) -> list[np.ndarray]:
    """Middle layers, places, weighted shares and the objects' areas, padded with zeros."""
    rows = []
    for item in (examples[index] for index in rng.integers(len(examples), size=BATCH)):
        chosen, area = rng.permutation(len(item.middle))[:SAMPLE], item.shares.sum(axis=(0, 1)) / 4
        weighted = item.shares[chosen] * (area + 3) ** -BALANCE * len(item.middle) / len(chosen)
        sampled = item.middle[chosen], item.places[chosen], weighted
        rows.append([np.pad(a, [(0, SAMPLE - len(a))] + [(0, 0)] * (a.ndim - 1)) for a in sampled] + [area])
    return [np.stack(column) for column in zip(*rows, strict=True)]


def loss(probe: dict, middle: jax.Array, places: jax.Array, shares: jax.Array, area: jax.Array) -> jax.Array:
    """Cross-entropy over the pairs of quarters: their log-odds of lying on one object fall with their distance."""
    odds = SAME_OBJECT_ODDS - _squared_distances(probed(probe, middle, places))
    apart, shares = _squared_distances(places[:, :, None] + QUARTERS), shares.reshape(BATCH, -1, MOST_OBJECTS)
    total = shares.sum(axis=2, keepdims=True)
    own_area = shares @ area[..., None] / (total + 1e-9)
    weight = (apart > 0.01) / (1 + apart / jnp.maximum(REACH**2, jnp.minimum(own_area, own_area.mT)))
    pairs, same = weight * total * total.mT, weight * (shares @ shares.mT)
    return (pairs * jax.nn.softplus(odds) - same * odds).sum() / pairs.sum()


def _squared_distances(quarters: jax.Array) -> jax.Array:
    points = quarters.reshape(BATCH, -1, quarters.shape[-1])
    lengths = (points**2).sum(axis=2, keepdims=True)
    return lengths + lengths.mT - 2 * points @ points.mT


def fit(examples: list[Example]) -> dict[str, np.ndarray]:
    """The fit is on standardised inputs, and the probe that it returns takes them as they come."""
    rng, some = np.random.default_rng(0), np.concatenate([item.middle[::20] for item in examples], dtype="f")
    mean, scale = some.mean(axis=0), (384 / some.shape[1]) ** 0.5 / some.std(axis=0)
    probe = {
        "linear": rng.normal(0, 0.01, (len(mean), WIDTH)),
        "hidden": rng.normal(0, 0.04, (len(mean), HIDDEN)),
        "bias": np.zeros(HIDDEN),
        "out": rng.normal(0, 0.01, (HIDDEN, 4 * WIDTH)),
        "place": np.eye(2, WIDTH) / 10,
    }
    rate = optax.warmup_cosine_decay_schedule(0, RATE, 30, STEPS)
    optimiser = optax.adamw(rate, weight_decay=DECAY, mask={name: name != "place" for name in probe})

    @jax.jit
    def step(probe, state, kept, middle, *rest):
        slopes = jax.grad(loss)(probe, (middle - mean) * scale * kept / (1 - DROPOUT), *rest)
        updates, state = optimiser.update(slopes, state, probe)
        return optax.apply_updates(probe, updates), state

    state = optimiser.init(probe)
    for _ in range(STEPS):
        probe, state = step(probe, state, rng.random((BATCH, 1, len(mean))) > DROPOUT, *batch(rng, examples))
    probe |= {name: scale[:, None] * probe[name] for name in ("linear", "hidden")}
    probe["bias"] -= mean @ probe["hidden"]
    return {name: np.asarray(array, np.float16) for name, array in probe.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the benchmarks' tasks")
    parser.add_argument("--backbone", default="dinov2-small")
    parser.add_argument("--heaps", type=int, default=2000)
    options = parser.parse_args()
    work = partial(example, Heaps(options.data), Dinov2(options.backbone, None, threads=1))
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        examples = [item for item in pool.map(work, range(options.heaps)) if len(item.middle)]
    (PROBES / f"{options.backbone}.safetensors").write_bytes(save(fit(examples)))


if __name__ == "__main__":
    main()
