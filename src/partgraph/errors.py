"""What can go wrong. Every message is one sentence that names the cause and the next step."""


class PartgraphError(Exception):
    """The base of every error that partgraph raises on purpose."""


class UnreadablePhotoError(PartgraphError):
    """A file could not be read as a photo."""


class LabelError(PartgraphError):
    """Labels cannot be read, or do not fit the photos."""


class NothingToLearnError(PartgraphError):
    """The photos are too few, or no object recurs in them."""


class NotFoundError(PartgraphError):
    """The store has no such category, part, photo or revision."""


class ConflictError(PartgraphError):
    """A category is no longer at the revision that a change expected."""


class StoreError(PartgraphError):
    """The store cannot be opened, read or written."""


class QueryError(PartgraphError):
    """A query was refused, failed or ran out of time."""
