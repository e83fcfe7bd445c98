"""Shock graphs (Siddiqi, Shokoufandeh, Dickinson and Zucker 1999), from the medial axis of a polygon.

The centres of the inner Delaunay triangles of a closed contour lie on its medial axis, and their adjacency is the
axis's tree. Runs of the axis are grouped by how the radius changes along them, and hang from the widest point.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import Delaunay

from partgraph.data.scene import Array

RESIDUAL = 0.04  # A branch is kept if the outline that it cuts off is this much longer than its chord.
LEVEL_SLOPE = 0.25  # A radius that changes less than this for each unit of length is constant.
SHORTEST_BRANCH = 0.04  # A shorter one is a junction that sampling has pulled apart.
SHORTEST_RUN = 0.15  # A shorter run joins the one before it. All lengths are against the root of the area.


class Shock(IntEnum):
    PROTRUSION = 1  # The radius rises or falls steadily.
    NECK = 2  # a minimum of the radius
    BAR = 3  # constant radius
    SEED = 4  # a maximum of the radius


@dataclass(frozen=True)
class ShockGraph:
    """The root comes first, and parents before their children."""

    parent: Array  # (nodes,) the root is its own parent
    kind: Array  # (nodes,) a `Shock`
    start: Array  # (nodes, 3) y, x and radius at the end nearer the root
    end: Array  # (nodes, 3)
    mass: Array  # (nodes,) share of the shape's area


def shock_graph(contour: Array) -> ShockGraph:
    """`contour` is (points, 2): evenly spaced, of positive orientation, around an area of about 1."""
    shocks, area, children = _medial_axis(contour)
    root = int(shocks[:, 2].argmax())
    nodes, mass = [(0, Shock.SEED, root, root)], [area[root]]
    pending = [(0, 0, [root, child]) for child in children[root]]
    while pending:
        parent, before, branch = pending.pop()
        while len(children[branch[-1]]) == 1:
            branch.append(children[branch[-1]][0])
        for first, last, trend in _runs(shocks[branch]):
            own = area[branch[first + 1 : last + 1]].sum()
            if np.hypot(*(shocks[branch[first]] - shocks[branch[last]])[:2]) < SHORTEST_BRANCH:
                mass[parent] += own
                continue
            if before * trend < 0:
                nodes.append((parent, Shock.NECK if trend > 0 else Shock.SEED, branch[first], branch[first]))
                mass.append(0)
                parent = len(nodes) - 1
            nodes.append((parent, Shock.PROTRUSION if trend else Shock.BAR, branch[first], branch[last]))
            mass.append(own)
            parent, before = len(nodes) - 1, trend or before
        pending += [(parent, before, [branch[-1], child]) for child in children[branch[-1]]]
    parents, kinds, starts, ends = map(np.array, zip(*nodes, strict=True))
    return ShockGraph(parents, kinds, shocks[starts], shocks[ends], np.array(mass) / sum(mass))


def _medial_axis(contour: Array) -> tuple[Array, Array, list[list[int]]]:
    """Each shock's y, x and radius, the area that it accounts for, and its children away from the widest."""
    mesh = Delaunay(contour, qhull_options="QJ")
    a, b, c = (contour @ [1, 1j])[np.sort(mesh.simplices)].T
    area = ((b - a).conj() * (c - a)).imag / 2  # positive for the triangles inside the contour
    inner = area > 1e-9
    centre = a + 1j * (abs(b - a) ** 2 * (c - a) - abs(c - a) ** 2 * (b - a)) / np.where(inner, -4 * area, np.inf)
    shocks = np.column_stack([centre.real, centre.imag, abs(centre - a)])

    one, other = np.roll(mesh.simplices, 1, axis=1), np.roll(mesh.simplices, 2, axis=1)
    steps, spacing = np.abs(one - other), np.linalg.norm(np.diff(contour, axis=0), axis=1).mean()
    residual = np.minimum(steps, len(contour) - steps) * spacing - np.linalg.norm(contour[one] - contour[other], axis=2)

    root = int(shocks[:, 2].argmax())
    children: list[list[int]] = [[] for _ in area]
    owner, order, beside, kept = {root: root}, [root], mesh.neighbors.tolist(), (residual > RESIDUAL).tolist()
    for shock in order:
        for neighbour, significant in zip(beside[shock], kept[shock], strict=True):
            if neighbour >= 0 and inner[neighbour] and neighbour not in owner:
                order.append(neighbour)
                owner[neighbour] = neighbour if significant and owner[shock] == shock else owner[shock]
                if owner[neighbour] == neighbour:
                    children[shock].append(neighbour)
    return shocks, np.bincount(list(owner.values()), area[list(owner)], len(area)), children


def _runs(branch: Array) -> list[tuple[int, int, int]]:
    """The first and last shock of each run of a branch, and whether its radius falls (-1), holds or rises."""
    along = np.concatenate([[0], np.hypot(*np.diff(branch[:, :2], axis=0).T).cumsum()]).tolist()
    marks = [0]
    for shock, distance in enumerate(along):
        if distance - along[marks[-1]] >= SHORTEST_RUN and along[-1] - distance >= SHORTEST_RUN:
            marks.append(shock)
    runs: list[tuple[int, int, int]] = []
    for first, last in zip(marks, [*marks[1:], len(branch) - 1], strict=True):
        slope = (branch[last, 2] - branch[first, 2]) / (along[last] - along[first] + 1e-9)
        trend = int(np.sign(slope)) if abs(slope) > LEVEL_SLOPE else 0
        runs.append((runs.pop()[0] if runs and runs[-1][2] == trend else first, last, trend))
    return runs
