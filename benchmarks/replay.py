"""partgraph's command line, with each picture's analysis and search done once and then replayed for its copies.

    python benchmarks/replay.py CACHE COMMAND [ARGUMENT]...

A photo's own work does not depend on the size of the store or of the run, and for ten thousand photos it takes hours on
two cores. All that can grow still runs: the store, the folding of evidence, the split and the output. A copy is a file
named `PICTURE.NUMBER.jpg`; see `copies`.
"""

import pickle
import sys
import zlib
from dataclasses import replace
from pathlib import Path

from partgraph import cli
from partgraph.commands import dataset, detect, ingest, runs
from partgraph.files import replacing


def copies(pictures: list[Path], folder: Path, count: int) -> Path:
    """Files with the pixels of these JPEG pictures and a comment each, so that the store takes them for new photos."""
    folder.mkdir()
    for number in range(count):
        content, comment = (
            (picture := pictures[number % len(pictures)]).read_bytes(),
            f"{folder.name} {number}".encode(),
        )
        marked = content[:2] + b"\xff\xfe" + (len(comment) + 2).to_bytes(2) + comment + content[2:]
        (folder / f"{picture.stem}.{number}.jpg").write_bytes(marked)
    return folder


def once(path: Path, work) -> bytes:
    if not path.exists():
        with replacing(path) as scratch:
            scratch.write_bytes(pickle.dumps(work()))
    return path.read_bytes()


def install(cache: Path) -> None:
    read, in_file, find_known = ingest._read, detect.in_file, runs.find_known

    def read_once(backbone, file):
        content = once(cache / f"image-{file.name.split('.')[0]}", lambda: (file.key(), read(backbone, file)))
        image = pickle.loads(content.replace(pickle.loads(content)[0].encode(), file.key().encode()))[1]
        return replace(image, image=image.image | {"name": file.name})

    def search_once(detector, backbone, search, file, photo):
        def work():
            found = in_file(detector, backbone, search, file, photo)
            return replace(found, scene=None, owners=found.owners.astype("u1"), parts=found.parts.astype("u1"))

        return pickle.loads(once(cache / f"found-{file.name.split('.')[0]}", work))

    def find_once(network, models, photo, wanted):
        def work():
            return {name: replace(one, scene=None) for name, one in find_known(network, models, photo, wanted).items()}

        found = pickle.loads(once(cache / f"known-{zlib.crc32(photo.scene.patches.salience)}", work))
        return {name: replace(one, scene=photo.scene) for name, one in found.items() if name in wanted}

    ingest._read, runs.find_known = read_once, find_once
    detect.in_file = dataset.in_file = search_once
    runs.PATIENCE = 0  # Every picture would recur, as its own copies.


if __name__ == "__main__":
    install(Path(sys.argv.pop(1)))
    cli.main()
