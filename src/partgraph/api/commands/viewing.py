"""Browsing and correcting what was learned."""

from partgraph.api.commands.base import Commands


class ViewerCommands(Commands):
    pass
