"""Fit the weights of partgraph/detection/odds.py, on training photos and on heaps that the probe has not seen."""

import argparse
import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from heaps import SOURCES, Heaps
from material import UNKNOWN, labelled
from PIL import Image
from scipy.optimize import minimize
from scipy.special import expit
from threadpoolctl import threadpool_limits

from partgraph import PartGraph
from partgraph.commands.detector import Detector
from partgraph.data.scene import Photo
from partgraph.detection import object_tree
from partgraph.detection.detection import figures
from partgraph.detection.model import Model
from partgraph.detection.odds import WEIGHTS, division, with_parts
from partgraph.detection.outline import Outliner
from partgraph.detection.proposals import propose
from partgraph.detection.screening import plausible
from partgraph.detection.splitting import counted, named
from partgraph.ingest.hierarchy import analyse
from partgraph.networks.backbone import Backbone, load_backbone

CROWDS, CROWD_WEIGHT = "hoofed", 3  # the only real crowds, each counted as so many photos
SEEDS = range(10**6, 10**6 + 200)
FEWEST_FOUND = 0.55  # the share of a figure that lies on objects, below which it teaches nothing
SHARPNESS = 8  # log-odds by which a division is preferred, for each object that it gets exactly
WASTE = 0.02  # of an object; what a proposal costs, so that crumbs are worth less than nothing
RIDGE = 0.3
LENIENCE = 3.0  # log-odds; two objects reported as one are worth more than a gap in the outline


@dataclass(frozen=True)
class Example:
    """The proposals of one figure."""

    parent: np.ndarray
    measures: np.ndarray  # (proposals, len(WEIGHTS))
    overlap: np.ndarray  # (proposals,) the best IoU with an object, among the figure's labelled leaves
    labelled: np.ndarray  # (proposals,) the share of each that lies on objects


def examples(backbone: Backbone, models: list[Model], pixels: np.ndarray, objects: np.ndarray) -> list[Example]:
    scene = analyse(Photo("", "", pixels.shape[1::-1], pixels), backbone)
    leaves, found = scene.leaves, []
    objects = np.asarray(Image.fromarray(objects).resize(leaves.labels.shape[::-1], Image.Resampling.NEAREST))
    areas = np.bincount(objects.ravel().astype(int) * len(leaves) + leaves.labels.ravel(), minlength=256 * len(leaves))
    areas = areas.reshape(256, -1)
    for group, belief in figures(scene, plausible(scene, models)):
        figure, truth = Outliner(leaves)(belief), areas[1:UNKNOWN]
        members, on = (proposals := propose(scene, figure)).members, truth.sum(axis=0)
        right = on @ figure
        if not len(members) or areas[UNKNOWN] @ figure > right / 20 or right < FEWEST_FOUND * leaves.area @ figure:
            continue
        ranked, counts = counted(scene, group, members)
        agreement = [named(scene, group, *proposal).agreement for proposal in zip(ranked, members, strict=True)]
        measures, common = with_parts(proposals.measures, *counts, np.array(agreement)), members @ truth.T
        overlap = (common / ((members @ on)[:, None] + truth @ figure - common + 1)).max(axis=1)
        columns = np.column_stack([measures[name] for name in WEIGHTS])
        found.append(Example(proposals.parent, columns, overlap, members @ on / (members @ leaves.area)))
    return found


def gather(data: Path) -> Iterator[Example]:
    heaps, work = Heaps(data), partial(examples, load_backbone("dinov2-small", None))
    generated = [heaps(seed) for seed in SEEDS]
    for task in [*SOURCES, CROWDS]:
        with tempfile.TemporaryDirectory() as scratch:
            graph = PartGraph(Path(scratch) / "store")
            graph.learn(data / task / "train", labels=data / task / "train.json")
            cache = graph._store.read(Detector.load).cache
        photos = [(np.asarray(photo), objects) for photo, objects in labelled(data / task)]
        photos += [heap[1:] for heap in generated if heap[0] == task]
        with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
            for found in pool.map(partial(work, cache.looks()), *zip(*photos, strict=True)):
                yield from found * (CROWD_WEIGHT if task == CROWDS else 1)


def fit_merit(found: list[Example]) -> np.ndarray:
    """A division is as likely as the exponential of its merit. The weights make the good divisions likely."""
    measures = np.concatenate([item.measures for item in found])
    good = np.concatenate([(item.overlap**3 - WASTE) * (item.labelled > 0.3) for item in found])
    starts = np.cumsum([0] + [len(item.parent) for item in found])
    parent = np.concatenate([np.append(item.parent[:-1] + at, -1) for item, at in zip(found, starts, strict=False)])
    height = np.zeros(len(parent) + 1, int)
    for node, above in enumerate(parent):
        height[above] = max(height[above], height[node] + 1)
    levels = [np.flatnonzero(height[:-1] == level) for level in range(height[-1])]

    def cost(merit: np.ndarray) -> tuple[float, np.ndarray]:
        (total, chances), (wanted, favoured) = (_chances(parent, levels, merit + k * good) for k in (0, SHARPNESS))
        return total - wanted, chances - favoured

    return _fit(measures, cost)


def _chances(parent: np.ndarray, levels: list[np.ndarray], merit: np.ndarray) -> tuple[float, np.ndarray]:
    """The logarithm of the sum over all divisions, and each proposal's chance of being in one."""
    below, total = np.zeros(len(parent) + 1), merit.copy()
    for height, nodes in enumerate(levels):
        total[nodes] = np.logaddexp(merit[nodes], below[nodes] if height else -np.inf)
        np.add.at(below, parent[nodes], total[nodes])
    own, divided = np.exp(merit - total), np.ones(len(parent) + 1)
    for nodes in reversed(levels):
        divided[nodes] = divided[parent[nodes]] * (1 - own[nodes])
    return below[-1], divided[parent] * own


def fit_odds(found: list[Example], merit: np.ndarray) -> np.ndarray:
    """A logistic regression, on the proposals that `merit` chooses."""
    chosen = [(item, division(item.parent, item.measures @ merit)) for item in found]
    measures = np.concatenate([item.measures[own] for item, own in chosen])
    whole = np.clip(np.concatenate([(item.overlap * item.labelled)[own] for item, own in chosen]) / 0.3 - 1, 0, 1)
    weights = _fit(measures, lambda odds: (np.logaddexp(0, odds).sum() - whole @ odds, expit(odds) - whole))
    return weights + LENIENCE * (np.array(list(WEIGHTS)) == "prior")


def _fit(measures: np.ndarray, cost) -> np.ndarray:
    """`cost` takes the weighted sums, and gives its value and its slopes."""
    scale = np.where(measures.std(axis=0) > 1e-6, measures.std(axis=0), 1)

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, slopes = cost(measures @ (weights / scale))
        return value + RIDGE * weights @ weights / 2, slopes @ measures / scale + RIDGE * weights

    return minimize(penalised, np.zeros(len(scale)), jac=True, method="L-BFGS-B").x / scale


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of the benchmarks' tasks")
    object_tree.ACROSS = 1  # The discount is a guard for what the examples lack, and the fit must not undo it.
    found = list(gather(parser.parse_args().data))
    merit = fit_merit(found)
    for name, one, other in zip(WEIGHTS, merit, fit_odds(found, merit), strict=True):
        print(f'    "{name}": ({one:.2f}, {other:.2f}),')


if __name__ == "__main__":
    main()
