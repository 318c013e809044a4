"""Lets in only the user's own browser, and tells it to run and load nothing but the page's own files.

The secret is the first part of every path. A cookie would not do, since a browser sends it to every port of the host.
"""

import hmac
from collections.abc import Iterable
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

HOST = "127.0.0.1"
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "Cache-Control": "no-store",
    # This leaves out the path, and so the secret. Under 'no-referrer', our own forms would send no Origin either.
    "Referrer-Policy": "strict-origin",
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}


class Guard:
    """Stands in front of a WSGI application, and answers 403 to whatever is not the user's own request."""

    def __init__(self, app: WSGIApplication, port: int, secret: str) -> None:
        self._app, self._secret = app, secret
        # Browsers leave out the default port.
        self._hosts = {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        def start(status: str, headers: list[tuple[str, str]], error: Any = None) -> Any:
            others = [header for header in headers if header[0] not in _HEADERS]
            return start_response(status, [*others, *_HEADERS.items()], error)

        secret, _, path = environ["PATH_INFO"].removeprefix("/").partition("/")
        if refusal := self._refusal(environ, secret):
            start("403 Forbidden", [("Content-Type", "text/plain; charset=utf-8")])
            return [f"{refusal}\n".encode()]
        return self._app(environ | {"SCRIPT_NAME": f"/{secret}", "PATH_INFO": f"/{path}"}, start)

    def _refusal(self, environ: WSGIEnvironment, secret: str) -> str:
        host, origin = environ.get("HTTP_HOST", "").lower(), environ.get("HTTP_ORIGIN")
        if host not in self._hosts or not hmac.compare_digest(secret.encode(), self._secret.encode()):
            return "Open the whole address that 'spamnb review' printed. The address changes each time."
        only_reads = environ["REQUEST_METHOD"] in ("GET", "HEAD")
        if origin != f"http://{host}" and not (only_reads and origin is None):
            return "This request did not come from the review page, so nothing was done."
        return ""
