"""Serves the page on loopback until the process is told to stop, and opens it in the user's browser."""

import errno
import logging
import os
import secrets
import signal
import socket
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

import waitress

from spamnb.errors import SpamnbError
from spamnb.review.app import create_app, warm_up
from spamnb.review.guard import HOST, Guard
from spamnb.review.visit import Visit

# The largest form holds the IDs of one page of mail.
_BODY_BYTES = 100_000


def serve(port: int, *, opens_browser: bool, warn: Callable[[str], None]) -> None:
    """Print the page's address, and serve it until Ctrl-C or SIGTERM. Port 0 means any free one."""
    secret, visit = secrets.token_hex(16), Visit()
    logging.getLogger("waitress").addHandler(_Log(secret, warn))
    # It warns whenever a request has to wait for a thread.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    with _listening(port) as listener, suppress(KeyboardInterrupt):
        port = listener.getsockname()[1]
        pages = create_app(visit)
        app = Guard(pages, port, secret)
        server = waitress.create_server(app, sockets=[listener], ident="spamnb", max_request_body_size=_BODY_BYTES)
        address = f"http://{HOST}:{port}/{secret}/"
        print(address, flush=True)
        if sys.stderr.isatty():
            print("The review page is at this address. Press Ctrl-C to stop it.", file=sys.stderr)
        threading.Thread(target=warm_up, args=[pages, visit], daemon=True).start()
        with _browser_at(address, warn) if opens_browser else nullcontext():
            server.run()
    visit.finish()


def _listening(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = "another program is using it" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0)
        raise SpamnbError(
            f"cannot listen on port {port}: {cause}. Choose another --port, or leave it out to use any free port"
        ) from None


@contextmanager
def _browser_at(address: str, warn: Callable[[str], None]) -> Iterator[None]:
    """Other users can read a browser's command line, so it gets a private file that leads to the address."""

    def open_browser() -> None:
        if not webbrowser.open(page.as_uri()):
            warn("no browser could be started: open that address yourself")

    with tempfile.TemporaryDirectory(prefix="spamnb-review-") as folder:
        page = Path(folder, "open.html")
        page.write_text(f'<!doctype html><meta http-equiv="refresh" content="0; url={address}"><title>spamnb</title>')
        warn("opening that address in your browser; press Ctrl-C here when you are done")
        # Starting some browsers does not return until they are closed.
        threading.Thread(target=open_browser, daemon=True).start()
        yield


class _Log(logging.Handler):
    """Passes on waitress's warnings, each as one line and without the secret."""

    def __init__(self, secret: str, warn: Callable[[str], None]) -> None:
        super().__init__()
        self._secret, self._warn = secret, warn

    def emit(self, record: logging.LogRecord) -> None:
        cause = f": {record.exc_info[1]!r}" if record.exc_info else ""
        self._warn(f"{record.getMessage()}{cause}".replace(self._secret, "SECRET"))
