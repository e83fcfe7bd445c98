"""The results in a folder that has no journal, as those of version 0.3 have not."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from io import StringIO
from typing import Any

from partgraph.data.detections import Detection, PartMask, PartMatch, PhotoDetections
from partgraph.data.mask import Mask
from partgraph.formats.journal import Record
from partgraph.formats.output_folder import DETECTIONS, OutputFolder


def earlier_records(folder: OutputFolder, entries: Iterable[str]) -> Iterator[Record]:
    """A record of each photo in detections.json, with its share of these files and folders."""
    if not folder.mark(DETECTIONS):
        return
    dataset = json.loads((folder.path / DETECTIONS).read_bytes())
    names = {category["id"]: category["name"] for category in dataset["categories"]}
    found, files, tables = defaultdict(list), defaultdict[str, dict](dict), defaultdict[str, dict](dict)
    for annotation in (one for one in dataset["annotations"] if one["segmentation"]):
        found[annotation["image_id"]].append(_detection(names[annotation["category_id"]], annotation))
    for name in (name for entry in entries for name in folder.files(entry)):
        if (mark := folder.mark(name)) and "/" in name:
            files[name.partition("/")[2].rpartition(".")[0]][name] = mark
        elif mark and name.endswith(".csv"):
            for first, text in _shares((folder.path / name).read_bytes().decode("utf-8-sig")).items():
                tables[first][name] = text
    for image in dataset["images"]:
        name, size = image["file_name"], (image["width"], image["height"])
        own = files[name.rpartition(".")[0]] | files[name]
        photo = PhotoDetections("", name, size, tuple(found[image["id"]]))
        yield Record(photo, None, own, tables[name] or tables[f"'{name}"])


def _shares(table: str) -> dict[str, str]:
    """For each photo in the first column, the header and its rows."""
    lines, shares = StringIO(table, newline="\n").readlines(), dict[str, str]()
    reader, start = csv.reader(lines[1:]), 1
    for row in reader:
        shares[row[0]] = shares.get(row[0], lines[0]) + "".join(lines[start : reader.line_num + 1])
        start = reader.line_num + 1
    return shares


def _detection(category: str, annotation: dict[str, Any]) -> Detection:
    parts = tuple(PartMask(0, part["name"], _mask(part)) for part in annotation["parts"])
    matches = tuple(PartMatch(0, match["name"], match["likeness"], 0) for match in annotation["matches"])
    return Detection(category, annotation["score"], _mask(annotation), parts, matches, tuple(annotation["missing"]))


def _mask(owner: dict[str, Any]) -> Mask:
    return Mask.from_rle(owner["segmentation"] | {"counts": owner["segmentation"]["counts"].encode()})
