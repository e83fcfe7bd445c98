"""The work behind `PartGraph`: each command reads from the store, calls algorithms on plain values, and writes back.

This is the seam that keeps `--help` and `query` quick to start: `commands.detect` is imported, with its algorithms and
their libraries, when it is first used.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from partgraph.commands import (
        abstract,
        advice,
        browse,
        check,
        classes,
        correct,
        dataset,
        demo,
        detect,
        detector,
        editing,
        evaluate,
        examine,
        given,
        graphs,
        illustrate,
        ingest,
        learn,
        originals,
        pictures,
        relate,
        revise,
        similar,
        teaching,
        texels,
        transfer,
        upkeep,
        workspace,
    )

__all__ = [
    "abstract",
    "advice",
    "browse",
    "check",
    "classes",
    "correct",
    "dataset",
    "demo",
    "detect",
    "detector",
    "editing",
    "evaluate",
    "examine",
    "given",
    "graphs",
    "illustrate",
    "ingest",
    "learn",
    "originals",
    "pictures",
    "relate",
    "revise",
    "similar",
    "teaching",
    "texels",
    "transfer",
    "upkeep",
    "workspace",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
