"""How the pgid of each kind of node, and of each blob, follows from its owner's."""


def region_id(key: str, number: int) -> str:
    """The pgid of a photo's region."""
    return f"{key}/{number}"


def hierarchy_id(key: str) -> str:
    """The id of the blob of a photo's hierarchy."""
    return f"{key}/hierarchy"


def signature_id(key: str) -> str:
    """The id of a photo's entry in the search index."""
    return f"{key}/signature"


def layout_id(key: str) -> str:
    """The id of the blob of what a photo added to the context."""
    return f"{key}/layout"


def sketch_id(category: str) -> str:
    """The id of the blob of a category's sketch."""
    return f"{category}/sketch"


def revision_id(category: str, number: int) -> str:
    """The pgid of a revision, and the id of its model's blob."""
    return f"{category}/r{number}"


def closure_id(category: str, number: int) -> str:
    """The id of the blob of the closure that a revision holds."""
    return f"{category}/c{number}"


def part_id(category: str, part: int) -> str:
    """The pgid of a category's part."""
    return f"{category}/p{part}"


def detection_photo(pgid: str) -> str:
    """A detection's pgid is category/key/number."""
    return pgid.partition("/")[2].partition("/")[0]


def abstraction_id(category: str, node: int) -> str:
    """The pgid of a node of a class's closure."""
    return f"{category}/a{node}"


def meta_region_id(category: str, node: int, region: int) -> str:
    """The pgid of an abstraction's meta-region."""
    return f"{abstraction_id(category, node)}/{region}"


def labelling_id(category: str, number: int, key: str) -> str:
    """The pgid of what had been said of a category in a photo at a revision."""
    return f"{revision_id(category, number)}/{key}"
