"""The command line. Each module registers commands, which are thin calls to the methods of `PartGraph`."""

import atexit
import gc
import logging
import os
import sys

from partgraph.cli import correcting, keeping, photos, questions, viewing  # noqa: F401
from partgraph.cli.common import app
from partgraph.data.text import printable
from partgraph.data.vocabulary import PILLOW_BLOCK
from partgraph.errors import PartgraphError


class _StandardError(logging.Handler):
    """It looks the stream up each time, so that its lines go above a progress bar."""

    def emit(self, record: logging.LogRecord) -> None:
        print(printable(record.getMessage()), file=sys.stderr)


def main() -> None:
    """Run the command that the arguments name, and turn its errors into one-line messages."""
    # The collector would sweep the libraries' objects again and again as they are imported, and once more at the end.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    log = logging.getLogger("partgraph")
    log.setLevel(logging.INFO)
    log.addHandler(_StandardError())
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    os.environ.setdefault("PILLOW_BLOCK_SIZE", str(PILLOW_BLOCK))
    try:
        app(prog_name="partgraph")
    except PartgraphError as error:
        sys.exit("\n".join(map(printable, str(error).splitlines())))
    except OSError as error:
        sys.exit(
            printable(f"{error.filename or 'A file'} cannot be used ({error.strerror}); check the path and the disk.")
        )
