"""Time whole commands in yardsticks, with their peak memory, on the horses and on variations of them."""

import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path

from common import arguments
from PIL import Image
from timing import Clock, variations

HERE = Path(__file__).resolve().parent
sys.path.append(str(HERE.parent / "tests"))
from support.neo4j_server import Neo4j  # noqa: E402


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--many", type=int, default=96, help="the number of photos to ingest on each store")
    parser.add_argument("--no-neo4j", action="store_true", help="leave out Neo4j, which needs Java and Maven")
    options = parser.parse_args()
    environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package is compiled.
    horses, clock, count = options.shared / "data" / "horses", Clock(options.shared), options.many
    train, test = sorted((horses / "train").iterdir()), sorted((horses / "test").iterdir())
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        store = ["--store", scratch / "store"]
        learn, detect = ["--name", "horse", *store], ["--out", scratch / "out", *store]
        large, many = (
            variations(test, scratch / "large", 20, 0, (4000, 3000)),
            variations(test, scratch / "many", count, 1),
        )
        clock("ingest, a first photo, to fill the caches", 1, "ingest", test[0], "--store", scratch / "first")
        clock(f"learn, {len(train)} new photos", len(train), "learn", *train, *learn, target="40 in all")
        clock(f"detect, {len(test)} photos", len(test), "detect", *test, *detect, target=0.6)
        clock("detect, 20 photos of 12 megapixels", 20, "detect", large, *detect, target=1.5)
        clock("detect, 1 photo", 1, "detect", test[0], *detect, target=5)
        clock(f"detect, the {len(train)} stored photos", len(train), "detect", *train, *detect, target=0.2)
        clock("detect, 8 sheets of distant", 8, "detect", horses.with_name("distant") / "test", *detect, target=8)
        street, people = horses.with_name("pedestrians"), ["--store", scratch / "people"]
        clock("learn, 20 of pedestrians", 20, "learn", street / "train", "--name", "person", *people)
        clock(
            "detect, 40 of pedestrians", 40, "detect", street / "test", "--out", scratch / "street", *people, target=1.5
        )
        (huge := Image.new("RGB", (10_300, 7_750), "grey")).paste(Image.open(test[1]).resize((900, 700)), (5000, 3000))
        huge.save(scratch / "huge.jpg")
        clock("detect, a small thing in 80 megapixels", 1, "detect", scratch / "huge.jpg", *detect)
        clock("--help", 1, "--help", target=1)
        clock("list", 1, "list", *store, target=2)
        clock("named query", 1, "query", "parts", "--param", "category=horse", *store, target=2)
        clock(f"ingest, {count} photos", count, "ingest", many, *store, target=1)
        clock(f"learn, those {count} once stored", count, "learn", many, *learn)
        if not options.no_neo4j:
            server = Neo4j(scratch / "neo4j")
            try:
                environ.update(NEO4J_USERNAME="neo4j", NEO4J_PASSWORD=server.password, NEO4J_DATABASE="neo4j")
                on_server = ["--store", server.address]
                clock("ingest on Neo4j, 16 photos, to warm it up", 16, "ingest", *train[:16], *on_server)
                clock(f"ingest on Neo4j, {count} photos", count, "ingest", many, *on_server, target=1)
            finally:
                server.kill()
    subprocess.run([sys.executable, HERE / "matching.py"], check=True)


if __name__ == "__main__":
    main()
