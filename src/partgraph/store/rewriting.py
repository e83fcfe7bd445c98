"""The embedded graph's file: its tables, and writing it anew, since LadybugDB leaves deleted data in it.

A work folder beside the file says that this is due. It is made before the deletion commits and removed once the new
file has taken the old one's place, so whoever opens the store after a kill does the work again.
"""

import glob
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

from partgraph.store.ladybug_process import connect
from partgraph.store.schema import LINKS, NODES, Columns

TYPES = {str: "STRING", int: "INT64", float: "DOUBLE", bool: "BOOLEAN"}

WORK = "rewriting"


def tables() -> Iterator[str]:
    """The statements that make each table that is missing."""
    for label, columns in NODES.items():
        yield f"CREATE NODE TABLE IF NOT EXISTS {label} ({', '.join(_declared(columns))}, PRIMARY KEY (pgid))"
    for kind, group in groupby(sorted(LINKS, key=lambda link: link.type), key=lambda link: link.type):
        links = list(group)
        ends = [f"FROM {link.source} TO {link.target}" for link in links]
        yield f"CREATE REL TABLE IF NOT EXISTS {kind} ({', '.join(ends + _declared(links[0].columns))})"


def _declared(columns: Columns) -> list[str]:
    return [f"`{name}` {TYPES[kind]}" for name, kind in columns.items()]


def schedule(graph: Path) -> None:
    """Note on the disk that the file is to be written anew."""
    graph.with_name(WORK).mkdir(exist_ok=True)


def is_due(graph: Path) -> bool:
    """Whether the file was scheduled, and has not been replaced since."""
    return graph.with_name(WORK).is_dir()


def rewrite(graph: Path) -> None:
    """Replace the file by one that has only its present rows. The caller holds the store's lock alone."""
    work, old = graph.with_name(WORK), graph.stat()
    _empty(work)
    try:
        _copy(graph, new := work / graph.name)
        shutil.copymode(graph, new)
        if os.name == "posix":
            with suppress(PermissionError):
                os.chown(new, old.st_uid, old.st_gid)
        with new.open("r+b") as file:
            os.fsync(file.fileno())
        new.replace(graph)
    finally:
        _empty(work)
    work.rmdir()


def _copy(graph: Path, new: Path) -> None:
    files = [(new.with_name(f"{number}.parquet").as_posix(), *table) for number, table in enumerate(_tables())]
    with connect(graph, write=False) as connection:
        for file, query, _, _ in files:
            connection.execute(f"COPY ({query}) TO {_quoted(file)}")
    with connect(new, write=True, expected=graph.stat().st_size) as connection:
        connection.execute(f"BEGIN TRANSACTION; {'; '.join(tables())}; COMMIT")
        for file, _, table, options in files:
            connection.execute(f"COPY {table} FROM {_quoted(glob.escape(file))} {options}")
        connection.execute("CHECKPOINT")


def _tables() -> Iterator[tuple[str, str, str]]:
    """For each label and then each link: the query for its rows, its table, and the options that load them."""
    for label, columns in NODES.items():
        yield f"MATCH (n:{label}) RETURN {', '.join(f'n.`{name}`' for name in columns)}", label, ""
    for link in LINKS:
        returned = ", ".join(["a.pgid", "b.pgid", *(f"r.`{name}`" for name in link.columns)])
        query = f"MATCH (a:{link.source})-[r:{link.type}]->(b:{link.target}) RETURN {returned}"
        yield query, link.type, f"(from='{link.source}', to='{link.target}')"


def _quoted(text: str) -> str:
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def _empty(folder: Path) -> None:
    for path in folder.iterdir():
        path.unlink()
