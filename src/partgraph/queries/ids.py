"""How the pgid of each kind of node, and of each blob, follows from its owner's."""


def region_id(key: str, number: int) -> str:
    return f"{key}/{number}"


def revision_id(category: str, number: int) -> str:
    return f"{category}/r{number}"


def closure_id(category: str, number: int) -> str:
    return f"{category}/c{number}"


def part_id(category: str, part: int) -> str:
    return f"{category}/p{part}"


def abstraction_id(category: str, node: int) -> str:
    return f"{category}/a{node}"


def meta_region_id(category: str, node: int, region: int) -> str:
    return f"{abstraction_id(category, node)}/{region}"
