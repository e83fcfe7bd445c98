"""The viewer: a local page over a store. It is a thin front, and asks `PartGraph` for all that it shows."""

import html
import logging
import secrets
import tempfile
import threading
import webbrowser
from pathlib import Path

import waitress

from partgraph import PartGraph, PartgraphError
from partgraph.viewer.app import LARGEST_UPLOAD, application

HOST = "127.0.0.1"
THREADS = 6  # as many requests as a browser makes at once

logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # That requests wait is no news to one user.


def serve(graph: PartGraph, port: int = 0, *, browser: bool = True) -> None:
    """Print the viewer's address, and answer until interrupted. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    try:
        server = waitress.create_server(
            application(graph, token),
            host=HOST,
            port=port,
            threads=THREADS,
            max_request_body_size=LARGEST_UPLOAD,
            channel_request_lookahead=1,  # so that it notices when a page gives up a query
        )
    except OSError as error:
        raise PartgraphError(f"Port {port} cannot be used ({error.strerror}); give another --port.") from error
    address = f"http://{HOST}:{server.effective_port}/?token={token}"
    print(address, flush=True)
    with tempfile.TemporaryDirectory() as folder:
        if browser:
            # Other users can read a browser's command line, so it gets a private file and not the address.
            (page := Path(folder, "partgraph.html")).write_text(
                f'<meta http-equiv="refresh" content="0; url={html.escape(address)}">'
            )
            threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
        server.run()
