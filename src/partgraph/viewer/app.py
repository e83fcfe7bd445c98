"""The web application: who is answered, with which headers, and what an error looks like."""

import re
import secrets
import shlex
from pathlib import Path, PurePosixPath
from typing import Any

from flask import Flask, Response, abort, g, render_template, request
from werkzeug.exceptions import HTTPException, InternalServerError

from partgraph import ConflictError, NotFoundError, PartGraph, PartgraphError, QueryError, StoreError
from partgraph.data.vocabulary import THRESHOLD
from partgraph.viewer import categories, corrections, jobs, labelling, photos, questions
from partgraph.viewer.folder import PHOTOS

LARGEST_UPLOAD = 64 << 20  # bytes
KEPT_FOR = 24 * 3600  # seconds, that a browser keeps the scripts. Their address is new at each start.
OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost)(:\d+)?")  # Any port, since a tunnel may forward another.
# The system's own table can be wrong, as Windows' registry often is, and a browser then refuses the scripts.
MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
TERMINAL_ADVICE = re.compile(r"(;|, or) ([^;,\n]* )?(--[a-z]|`partgraph )[^;\n]*\.$")  # an error's last clause
STATUSES = {NotFoundError: 404, ConflictError: 409, StoreError: 503}
POLICY = (
    "default-src 'none'; script-src 'self' 'nonce-{}'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)


def application(graph: PartGraph, token: str) -> Flask:
    """The first page has the token as a parameter, and all that it loads has it at the start of the path.

    A cookie would be sent to every other port of this host too.
    """
    app = Flask(__name__, static_url_path=f"/{token}/static")
    app.extensions["partgraph"], app.config["FOLDER"] = graph, Path.cwd()
    app.config["SEND_FILE_MAX_AGE_DEFAULT"] = KEPT_FOR
    for module in (categories, photos, questions, corrections, labelling, jobs):
        app.register_blueprint(module.routes, url_prefix=f"/{token}/api")

    @app.before_request
    def admit() -> None:
        g.nonce, host = secrets.token_urlsafe(), request.headers.get("Host", "")
        if not OWN_HOST.fullmatch(host) or request.origin not in (None, f"http://{host}"):
            abort(403, "The viewer answers only its own page, on this machine.")
        given = request.args.get("token", request.path.split("/")[1])
        if not secrets.compare_digest(given.encode(), token.encode()):
            abort(403, "Open the whole address that `partgraph view` printed; it is new at each start.")

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = POLICY.format(g.nonce)
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Referrer-Policy"] = "no-referrer"
        response.headers.setdefault("Cache-Control", "no-store")  # Photos stay out of the browser's disk cache.
        if request.endpoint == "static" and response.status_code == 200:
            response.mimetype = MEDIA_TYPES.get(PurePosixPath(request.path).suffix, "text/plain")
        return response

    @app.get("/")
    def index() -> str:
        folder = app.config["FOLDER"]
        places = {"store": shlex.quote(graph.address), "folder": folder, "copies": folder / PHOTOS}
        limits = {"threshold": THRESHOLD, "largest_upload": LARGEST_UPLOAD}
        return render_template("index.html", **places, **limits, formats=jobs.FORMATS)

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[dict[str, Any], int]:
        return {"error": error.description}, error.code or 500

    @app.errorhandler(InternalServerError)
    def broke(error: InternalServerError) -> tuple[dict[str, Any], int]:
        return {"error": f"The viewer failed ({error.original_exception!r}); try again, or `partgraph check`."}, 500

    @app.errorhandler(PartgraphError)
    def failed(error: PartgraphError) -> tuple[dict[str, Any], int]:
        status = next((code for kind, code in STATUSES.items() if isinstance(error, kind)), 400)
        # What is missing, or wrong with a query, is mended on the page and not by an option.
        text = TERMINAL_ADVICE.sub(".", str(error)) if isinstance(error, NotFoundError | QueryError) else str(error)
        return {"error": text, "no_store": isinstance(error, NotFoundError) and not graph.exists()}, status

    return app
