"""Replicator dynamics beside pygmtools' RRWM, on the same planted matches and the same objective, on one core."""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
import pygmtools
from threadpoolctl import threadpool_limits

from partgraph.matching.replicator import BETA, match

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.graphs import planted


def association_matrix(affinity, left, right, edge_weight):
    """In pygmtools' order of pairs, in which the left node runs fastest."""
    matrix = np.diag(BETA * affinity.T.ravel().astype(np.float32))
    for one, other in zip(left.channels, right.channels, strict=True):
        (v, u), (w, x) = np.nonzero(one), np.nonzero(other)
        here, there = w[:, None] * len(one) + v, x[:, None] * len(one) + u
        alike = edge_weight * (1 - BETA) / 2 * np.outer(other[w, x], one[v, u])
        matrix[here, there] += alike
        matrix[there, here] += alike
    return matrix


def timed(solve, *problem):
    start = time.process_time()
    return solve(*problem), time.process_time() - start


def rrwm(matrix, nodes):
    return np.nonzero(pygmtools.hungarian(pygmtools.rrwm(matrix, nodes, nodes)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nodes", type=int, nargs="+", default=[50, 100])
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--noise", type=float, default=0.25, help="the deviation of each node attribute")
    parser.add_argument("--edge-weight", type=float, default=1, help="a factor on the edges that RRWM sees")
    options = parser.parse_args()
    for nodes in options.nodes:
        trials = []
        for seed in range(options.trials):
            affinity, left, right, order = planted(np.random.default_rng(seed), nodes, 0, options.noise)
            found, ours = timed(match, affinity, left, right)
            # Building the association matrix is not counted against RRWM.
            (rows, columns), theirs = timed(rrwm, association_matrix(affinity, left, right, options.edge_weight), nodes)
            right_ones = (order[found.right] == found.left).sum(), (order[columns] == rows).sum()
            trials.append([ours, theirs, *np.divide(right_ones, nodes)])
        (ours, theirs), accuracy = np.median(trials, axis=0)[:2], np.mean(trials, axis=0)[2:]
        print(
            f"{nodes} nodes: {ours * 1e3:.1f} ms against {theirs * 1e3:.0f} ms, {theirs / ours:.0f} times as fast; "
            f"{accuracy[0]:.3f} of the pairs found against {accuracy[1]:.3f}",
            flush=True,
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
