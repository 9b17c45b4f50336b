"""Keeps other sites' pages from reading or driving ours through the operator's browser."""

import ipaddress
import socket
from collections.abc import Iterable
from urllib.parse import urlsplit

from flask import Flask, Response, abort, request


def guard(app: Flask, allowed_hosts: Iterable[str]) -> None:
    names = {name.lower() for name in ("localhost", socket.gethostname(), *allowed_hosts)}

    @app.before_request
    def refuse_other_sites() -> None:
        host, port = _addressed()
        if host not in names and not _cannot_be_rebound(host):
            abort(403, f"{host!r} is not known as a name of this vehicle; add it with --allow-host")
        # Reads are checked too, since BlueOS's proxy lets every site read what passes through it.
        if request.origin is not None:
            origin_host, origin_port = _host_and_port(request.origin)
            # That proxy also drops the port from Host.
            if origin_host != host or port not in (None, origin_port):
                abort(403, "requests from another site's page are refused")
        # Any site may link to the page. Images, scripts and links come with no Origin.
        if request.path != "/" and (
            request.headers.get("Sec-Fetch-Site") == "cross-site"
            or (request.referrer and _host_and_port(request.referrer)[0] != host)
        ):
            abort(403, "requests from another site's page are refused")
        # A form cannot send JSON, and a script elsewhere needs a permission that is never given.
        if request.method == "POST" and not request.is_json:
            abort(415, "send application/json")

    @app.after_request
    def restrain_the_browser(response: Response) -> Response:
        # BlueOS frames the page from another port of the same host.
        host = _addressed()[0]
        beside = f" {host}:*" if host.replace("-", "").replace(".", "").isalnum() else ""
        response.headers["Content-Security-Policy"] = (
            f"default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'self'{beside}"
        )
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cache-Control"] = "no-store"
        return response


def _addressed() -> tuple[str, int | None]:
    return _host_and_port(f"//{request.headers.get('Host', '')}")


def _host_and_port(url: str) -> tuple[str, int | None]:
    try:
        parts = urlsplit(url)
        return parts.hostname or "", parts.port
    except ValueError:
        return "", None


def _cannot_be_rebound(host: str) -> bool:
    """Whoever owns a name in public DNS can point it at the vehicle. Nobody owns an address, or .local."""
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return host.endswith(".local")
    return True
