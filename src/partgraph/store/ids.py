"""How the pgid of each kind of node, and of each blob, follows from its owner's."""


def region_id(key: str, number: int) -> str:
    return f"{key}/{number}"


def hierarchy_id(key: str) -> str:
    return f"{key}/hierarchy"


def signature_id(key: str) -> str:
    return f"{key}/signature"


def layout_id(key: str) -> str:
    return f"{key}/layout"


def sketch_id(category: str) -> str:
    return f"{category}/sketch"


def revision_id(category: str, number: int) -> str:
    return f"{category}/r{number}"


def closure_id(category: str, number: int) -> str:
    return f"{category}/c{number}"


def part_id(category: str, part: int) -> str:
    return f"{category}/p{part}"


def detection_photo(pgid: str) -> str:
    """A detection's pgid is category/key/number."""
    return pgid.partition("/")[2].partition("/")[0]


def abstraction_id(category: str, node: int) -> str:
    return f"{category}/a{node}"


def meta_region_id(category: str, node: int, region: int) -> str:
    return f"{abstraction_id(category, node)}/{region}"
