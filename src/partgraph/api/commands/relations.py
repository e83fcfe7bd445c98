"""Taxonomy, context and search by example."""

from partgraph.api.commands.base import Commands


class RelationCommands(Commands):
    pass
