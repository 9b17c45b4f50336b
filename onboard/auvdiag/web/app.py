"""The page's routes. Every address in the page is relative, so it works under a proxy's prefix."""

import contextlib
import logging
import signal
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import Annotated

import msgspec
from flask import Flask, Response, abort, request, send_file
from msgspec import Meta, Struct
from waitress.server import create_server
from werkzeug.exceptions import HTTPException

from auvdiag.client import Controller
from auvdiag.config import Config, load_config
from auvdiag.errors import AuvdiagError
from auvdiag.web.baselines import Baselines
from auvdiag.web.guard import guard
from auvdiag.web.listener import Listener
from auvdiag.web.recordings import list_recordings

# Room for the names of some thousands of recordings.
MAX_REQUEST_BYTES = 1 << 18


class Ack(Struct, forbid_unknown_fields=True):
    id: Annotated[str, Meta(max_length=1000)]
    reset: bool = False


class Learn(Struct, forbid_unknown_fields=True):
    recordings: Annotated[list[str], Meta(min_length=1)]


class Use(Struct, forbid_unknown_fields=True):
    baseline: str | None


def create_app(config: Config, listener: Listener, baselines: Baselines) -> Flask:
    app = Flask(__name__)
    controller = Controller(config.output.control)
    folder = Path(config.state_dir, "recordings")

    def recordings(names: Iterable[str]) -> list[Path]:
        listed = {each.name for each in list_recordings(folder)}
        for name in set(names) - listed:
            abort(
                404,
                f"there is no recording named {name}; an alarm renames one, and the cap deletes the oldest",
            )
        return [folder / name for name in sorted(names)]

    @app.get("/")
    def page() -> Response:
        return app.send_static_file("index.html")

    @app.get("/api/state")
    def state() -> Response:
        return _json(
            silent=listener.silent, status=listener.status, parts=listener.parts, outcome=baselines.outcome
        )

    @app.get("/api/files")
    def files() -> Response:
        return _json(
            recordings=list_recordings(folder), baselines=baselines.names(), in_use=baselines.in_use()
        )

    @app.get("/recordings/<name>")
    def download(name: str) -> Response:
        return send_file(recordings([name])[0], "application/octet-stream", as_attachment=True)

    @app.post("/api/ack")
    def ack() -> Response:
        body = _body(Ack)
        controller.ack(body.id, reset=body.reset)
        return _json()

    @app.post("/api/learn")
    def learn() -> Response:
        baselines.learn(recordings(_body(Learn).recordings))
        return _json()

    @app.post("/api/use")
    def use() -> Response:
        baselines.use(_body(Use).baseline)
        return _json()

    @app.get("/register_service")
    def register_service() -> Response:
        """BlueOS puts a server that answers this in its sidebar, and behind its proxy."""
        return _json(
            name="auvdiag",
            description="Alarms, the state of each part, and recordings",
            icon="mdi-stethoscope",
            company="auvdiag",
            version=version("auvdiag"),
            webpage="",
            api="",
            works_in_relative_paths=True,
        )

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> tuple[Response, int]:
        return _json(error=error.description), error.code or 500

    @app.errorhandler(AuvdiagError)
    @app.errorhandler(OSError)
    def failed(error: Exception) -> tuple[Response, int]:
        return _json(error=str(error)), 409

    return app


def serve(path: Path, host: str, port: int, allowed_hosts: Iterable[str], say: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM."""
    config = load_config(path)
    listener = Listener(config.output.publish)
    with contextlib.closing(Baselines(path, config.output.control, listener)) as baselines:
        app = create_app(config, listener, baselines)
        guard(app, allowed_hosts)
        try:
            server = create_server(app, host=host, port=port, max_request_body_size=MAX_REQUEST_BYTES)
        except (OSError, ValueError) as error:
            raise AuvdiagError(f"cannot listen on {host}:{port}: {error}") from error
        # It would warn of every request that waits for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        say(f"Serving http://{host}:{port}/")
        server.run()


def _body[Body: Struct](kind: type[Body]) -> Body:
    try:
        return msgspec.json.decode(request.get_data(), type=kind)
    except (ValueError, RecursionError) as error:
        abort(400, f"bad request: {error}")


def _json(**fields: object) -> Response:
    return Response(msgspec.json.encode(fields), mimetype="application/json")
