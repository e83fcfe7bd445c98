"""The eight region properties of Ahuja and Todorovic, section 3, each relative to the region's parent.

The paper rescales each property over its training set. Here each is squashed into [0, 1] by a fixed function,
so that a stored region stays valid when photos are added. An axis has no sign, and no meaning on a round
region: so an angle enters as the cosine of its double, damped by elongation, and 0.5 says "no direction".
"""

import numpy as np

from partgraph.data.scene import Array, Leaves, Tree


def region_properties(tree: Tree, leaves: Leaves) -> Array:
    """(regions, 10): the columns are those of `vocabulary.PROPERTIES`. Takes time regions x leaves."""
    members, parent = tree.members, tree.parent
    sums = members @ np.column_stack([leaves.moments, leaves.colour[:, 0] * leaves.area, leaves.frame])
    area = sums[:, 0]
    y, x, yy, xy, xx, grey = (sums[:, 1:7] / area[:, None]).T
    centre = x + 1j * y
    # The axis as a complex number: its argument is twice the angle, its modulus the elongation.
    spread_x, spread_y, covariance = xx - x * x + 1 / 12, yy - y * y + 1 / 12, xy - x * y
    axis = (spread_x - spread_y + 2j * covariance) / (spread_x + spread_y)
    turn = axis * axis[parent].conj()

    child = (parent == np.arange(len(tree))[:, None]) & ~np.eye(len(tree), dtype=bool)
    children = np.maximum(child.sum(axis=1), 1)
    relative_area = area / area[parent]
    dispersion = child @ relative_area**2 / children - (child @ relative_area / children) ** 2

    # |parent - region| over |region - child| is undefined without children; a / (a + b + 1) never is.
    outer = np.abs(grey - grey[parent])
    contrast = outer / (outer + child @ outer / children + 1)

    perimeter = (members[:, leaves.edges[:, 0]] ^ members[:, leaves.edges[:, 1]]) @ leaves.border + sums[:, 7]
    displacement = (centre - centre[parent]) / np.sqrt(area[parent])
    apart = centre - centre[:, None]
    pull = area * apart / np.maximum(np.abs(apart), 1) ** 3
    context = (pull * child[parent]).sum(axis=1)
    context[-1] = 0

    columns = [
        contrast,
        relative_area,
        2 * np.sqrt(np.maximum(dispersion, 0)),
        np.abs(turn.imag),  # the mixed central moment, in the parent's axes
        1 - 4 * np.sqrt(area) / perimeter,  # from perimeter squared over area; a square has 0
        (1 + turn.real) / 2,
        *_polar(displacement, axis[parent]),
        *_polar(context, axis[parent]),
    ]
    return np.clip(np.stack(columns, axis=1), 0, 1).astype(np.float32)


def _polar(vector: Array, axis: Array) -> tuple[Array, Array]:
    length = np.abs(vector)
    return length / (1 + length), (1 + (vector**2 * axis.conj()).real / (length**2 + 1e-6)) / 2
