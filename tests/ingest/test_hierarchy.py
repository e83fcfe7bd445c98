import numpy as np
import pytest
from scipy import ndimage
from skimage import data
from support.scenes import leaves_of

from partgraph.data.scene import Hierarchy, Photo, Tree, unit
from partgraph.data.vocabulary import PROPERTIES
from partgraph.ingest.hierarchy import analyse, describe
from partgraph.ingest.leaves import find_leaves
from partgraph.ingest.properties import region_properties
from partgraph.ingest.voronoi import neighbour_strengths
from partgraph.matching.regions import match_objects, region_graph
from partgraph.networks.backbone import plain_patches


def flat_tree(regions):
    return Tree(np.full(regions + 1, regions), np.arange(regions))


def test_leaves_know_their_areas_and_borders():
    leaves = leaves_of("001 222")
    assert leaves.area.tolist() == [200, 100, 300]
    assert leaves.centre[1].tolist() == [4.5, 24.5]
    assert dict(zip(map(tuple, leaves.edges.tolist()), leaves.border, strict=True)) == {
        (0, 1): 10,
        (0, 2): 20,
        (1, 2): 10,
    }


@pytest.mark.parametrize("pixels", [data.chelsea(), data.coffee(), data.astronaut()])
def test_regions_are_connected_and_nest_strictly(pixels):
    scene = analyse(Photo("key", "name", pixels.shape[1::-1], pixels), plain_patches)
    tree, hierarchy = scene.tree, describe(scene, scene.tree)
    assert 50 <= len(tree) <= 200
    assert tree.members[-1].all()
    for region, members in enumerate(tree.members):
        assert ndimage.label(members[scene.leaves.labels])[1] == 1
        if (children := np.flatnonzero(tree.parent[:-1] == region)).size:
            assert len(children) > 1
            assert (tree.members[children].sum(axis=0) == members).all()
    one, other = np.nonzero(hierarchy.neighbours)
    assert (tree.parent[one] == tree.parent[other]).all()
    assert (hierarchy.neighbours[:-1].sum(axis=1) > 0).mean() > 0.95
    assert hierarchy.properties.min() >= 0 and hierarchy.properties.max() <= 1


def test_properties_of_a_square_beside_a_bar():
    square, bar, root = (
        dict(zip(PROPERTIES, row, strict=True)) for row in region_properties(flat_tree(2), leaves_of("0111", [0, 255]))
    )
    assert (square["relative_area"], bar["relative_area"]) == (0.25, 0.75)
    assert root["area_dispersion"] == pytest.approx(2 * 0.25)
    assert square["contrast"] == pytest.approx(75 / 76)
    assert square["raggedness"] == 0
    assert bar["raggedness"] == pytest.approx(1 - 4 * 300**0.5 / 80)
    assert square["axis_angle"] == pytest.approx(0.5)  # A square has no axis.
    assert bar["axis_angle"] == pytest.approx((1 + 8 / 10 * 15 / 17) / 2)
    assert square["displacement"] == pytest.approx(0.75 / 1.75)  # 15 pixels over the root of 400
    assert square["context"] == pytest.approx(0.75 / 1.75)  # 300 pixels, 20 away
    assert square["displacement_angle"] == pytest.approx((1 + 15 / 17) / 2, abs=1e-4)


@pytest.mark.parametrize("change", [np.rot90, np.fliplr, lambda a: a.repeat(2, axis=0).repeat(2, axis=1)])
def test_properties_do_not_change_with_turning_mirroring_or_scale(change):
    labels = leaves_of("00112 00312 43332").labels.astype(int)
    tree, grey = Tree(np.array([5, 5, 6, 5, 6, 6, 6]), np.arange(5)), np.dstack([labels * 50] * 3).astype(np.uint8)
    changed = region_properties(tree, find_leaves(change(grey), change(labels)))
    assert changed == pytest.approx(region_properties(tree, find_leaves(grey, labels)), abs=1e-4)


def test_voronoi_links_siblings_across_a_gap_and_is_asymmetric():
    tree = Tree(np.full(4, 3), np.array([0, 1, 2, -1]))  # The leaf 3 is outside them all.
    strength = neighbour_strengths(tree, leaves_of(" ".join(["003111111122"] * 6)).labels)
    assert strength[0, 1] > strength[1, 0] > 0
    assert strength[0, 2] == strength[2, 0] == 0
    assert strength[2, 1] == pytest.approx(9 / 25, abs=0.04)  # a cell of 3.6 by 9.2, with two corners rounded


def test_a_region_that_split_matches_the_union_of_its_pieces():
    def hierarchy(area, looks, neighbours):
        descriptors = np.vstack([looks, np.array(area) @ looks]).astype(np.float32)
        count = len(area) + 1
        return Hierarchy(
            flat_tree(count - 1), np.array([*area, 1]), np.zeros((count, 10)), descriptors, np.pad(neighbours, (0, 1))
        )

    a, b, c = np.eye(3)
    merged, _ = region_graph(hierarchy([0.5, 0.5], np.array([unit(a + b), c]), [[0, 0.3], [0.3, 0]]))
    split, pieces = region_graph(hierarchy([0.25, 0.25, 0.5], np.eye(3), [[0, 0.5, 0.1], [0.5, 0, 0.1], [0.1, 0.1, 0]]))
    pairs = match_objects(merged, 2, split, 3)
    assert [np.flatnonzero(pieces[node]).tolist() for node in pairs.right] == [[0, 1], [2], [3]]
