"""Repeated elements within single images."""

from partgraph.api.commands.base import Commands


class TexelCommands(Commands):
    pass
