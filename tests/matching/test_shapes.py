import numpy as np
import pytest
from PIL import Image, ImageDraw

from partgraph.matching.shape import alignment, shape_distance, shape_of
from partgraph.matching.shock_graph import Shock


def drawn(*polygons, discs=()):
    image = Image.new("1", (300, 300))
    for polygon in polygons:
        ImageDraw.Draw(image).polygon(polygon, 1)
    for x, y, radius in discs:
        ImageDraw.Draw(image).circle((x, y), radius, 1)
    return shape_of(np.asarray(image))


def ell(width, height, arm):
    return [(20, 20), (20 + arm, 20), (20 + arm, height - arm), (width, height - arm), (width, height), (20, height)]


SQUARE, TRIANGLE = [(50, 50), (150, 50), (150, 150), (50, 150)], [(100, 30), (170, 150), (30, 150)]


def test_a_disc_is_one_seed():
    graph = drawn(discs=[(100, 100, 60)]).graph
    assert graph.kind.tolist() == [Shock.SEED]
    assert graph.start[0] == pytest.approx([0, 0, np.pi**-0.5], abs=0.03)


@pytest.mark.parametrize("polygon", [SQUARE, TRIANGLE])
def test_a_polygon_has_a_protrusion_for_each_corner(polygon):
    graph = drawn(polygon).graph
    tips = [node for node in range(1, len(graph.parent)) if node not in graph.parent]
    assert graph.kind[tips].tolist() == [Shock.PROTRUSION] * len(polygon)
    assert graph.mass.sum() == pytest.approx(1)


def test_two_discs_meet_in_a_neck():
    kinds = drawn(
        [(70, 95), (200, 95), (200, 105), (70, 105)], discs=[(70, 100, 50), (200, 100, 50)]
    ).graph.kind.tolist()
    assert Shock.NECK in kinds


def test_distance_tells_structure_from_size_and_proportion():
    one = drawn(ell(200, 200, 50))
    assert shape_distance(one, one) == pytest.approx(0, abs=1e-6)
    same_kind = max(shape_distance(one, drawn(ell(*size))) for size in [(110, 110, 25), (240, 190, 60)])
    assert 2 * same_kind < min(shape_distance(one, drawn(polygon)) for polygon in (SQUARE, TRIANGLE))


def test_alignment_takes_corners_to_corners():
    one, other = ell(200, 200, 50), ell(260, 170, 75)
    moved = alignment(drawn(one), drawn(other))(np.array(one)[:, ::-1])
    assert moved == pytest.approx(np.array(other)[:, ::-1], abs=14)
