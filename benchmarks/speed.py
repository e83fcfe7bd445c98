"""Time whole commands in yardsticks, with their peak memory, on the horses and on variations of them."""

import subprocess
import sys
import tempfile
from os import environ
from pathlib import Path

from common import arguments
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
        clock(f"detect, {len(test)} photos", len(test), "detect", *test, *detect, target=0.8)
        clock("detect, 20 photos of 12 megapixels", 20, "detect", large, *detect, target=1.5)
        clock("detect, 1 photo", 1, "detect", test[0], *detect, target=6)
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
