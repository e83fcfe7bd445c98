"""Rows as a table, JSON or CSV, written as they come."""

import csv
import json
import math
import shutil
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import chain, islice
from typing import Any, Literal, TextIO

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from partgraph.data.text import printable

TableFormat = Literal["table", "json", "csv"]

PAGE = 500  # rows of a table whose columns are aligned together
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def write_rows(file: TextIO, columns: Sequence[str], rows: Iterable[Sequence[Any]], style: TableFormat) -> None:
    """Write rows as they come, in one of the three styles."""
    plain = ([_plain(value) for value in row] for row in rows)
    {"table": _write_table, "json": _write_json, "csv": _write_csv}[style](file, columns, plain)


def _plain(value: Any) -> Any:
    """A value that strict JSON can hold."""
    if isinstance(value, dict):
        return {str(name): _plain(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if isinstance(value, Decimal):
        return int(value) if value == int(value) else float(value)
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def _text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _write_json(file: TextIO, columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    opening = "[\n"
    for row in rows:
        file.write(opening + json.dumps(dict(zip(columns, row, strict=True))))
        opening = ",\n"
    file.write("[]\n" if opening == "[\n" else "\n]\n")


def _write_csv(file: TextIO, columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    write_csv_rows(file, chain([columns], rows))


def write_csv_rows(file: TextIO, rows: Iterable[Sequence[Any]]) -> None:
    """Write rows as CSV in which a spreadsheet finds no formula."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return (
                f"'{value}" if value.startswith(FORMULA_STARTS) or value.lstrip().startswith(FORMULA_STARTS) else value
            )
        return value if type(value) in (int, float) else _text(value)

    # Quoting all text keeps a spreadsheet that splits at semicolons from finding a formula inside a cell.
    writer = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(cell, row) for row in rows)


def _write_table(file: TextIO, columns: Sequence[str], rows: Iterable[list[Any]]) -> None:
    heads, rows = [printable(name) for name in columns], iter(rows)
    page = list(islice(rows, PAGE))
    while True:
        cells = [[printable(_text(round(v, 4) if isinstance(v, float) else v)) for v in row] for row in page]
        widths = [max(map(cell_len, column)) for column in zip(heads, *cells, strict=True)]
        lines = [
            "   ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            for row in (heads, *cells)
        ]
        if file.isatty() and cell_len(lines[0]) > shutil.get_terminal_size().columns:
            _write_folded(file, heads, cells)
        else:
            rule = "\u2500" if (file.encoding or "utf").lower().startswith("utf") else "-"
            file.write("\n".join([lines[0], rule * cell_len(lines[0]), *lines[1:], ""]))
        if not (page := list(islice(rows, PAGE))):
            break


def _write_folded(file: TextIO, heads: list[str], cells: list[list[str]]) -> None:
    """For a narrow terminal only: rich takes half a millisecond a row."""
    columns = [Column(Text(name), overflow="fold") for name in heads]
    table = Table(*columns, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for row in cells:
        table.add_row(*map(Text, row))
    Console(file=file).print(table)
