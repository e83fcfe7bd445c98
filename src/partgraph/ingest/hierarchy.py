"""The steps of ingest, joined: from pixels to a scene, and from a tree of its regions to a hierarchy."""

from partgraph.data.scene import Array, Hierarchy, Leaves, Patches, Photo, Scene, Tree, spread
from partgraph.ingest.leaves import find_leaves, working_copy
from partgraph.ingest.properties import region_properties
from partgraph.ingest.segmentation_tree import project, segment
from partgraph.ingest.voronoi import neighbour_strengths
from partgraph.networks.backbone import Backbone


def analyse(photo: Photo, backbone: Backbone) -> Scene:
    """The scene of a photo: its leaves, its patches and its segmentation tree."""
    return scene_of(photo.key, photo.pixels, find_leaves(working_copy(photo.pixels)), backbone(photo.pixels))


def scene_of(key: str, pixels: Array, leaves: Leaves, patches: Patches) -> Scene:
    """The scene of these leaves and patches, with the tree that is built over them."""
    to_leaves = spread(leaves, patches)
    tree = segment(leaves, to_leaves @ project(patches.flat), to_leaves @ patches.salience.ravel())
    return Scene(key, leaves, patches, tree, pixels)


def describe(scene: Scene, tree: Tree) -> Hierarchy:
    """The connected segmentation tree of a scene's tree, or of a subtree of it."""
    members = tree.members
    area = members @ scene.leaves.area
    properties = region_properties(tree, scene.leaves)
    neighbours = neighbour_strengths(tree, scene.leaves.labels)
    return Hierarchy(tree, area / area[-1], properties, scene.pool(members), neighbours)
