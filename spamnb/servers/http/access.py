"""Access control for HTTP: a client needs the token if there is one, and web pages are always refused."""

import hmac
import re
from collections.abc import Mapping
from http import HTTPStatus

from spamnb.servers.policy import Cause, Refusal

# These hosts are safe from DNS rebinding, which points a web site's name at this machine.
_UNREBINDABLE_HOST = re.compile(r"(localhost\.?|[0-9.]+|\[[0-9a-f:.]+\]|)(:[0-9]*)?", re.IGNORECASE)


class HttpRefusal(Refusal):
    """A refusal with an HTTP status that is more specific than the one for its cause."""

    def __init__(self, cause: Cause, text: str, status: HTTPStatus, header: tuple[str, str] | None = None) -> None:
        super().__init__(cause, text)
        self.status, self.header = status, header


def check(headers: Mapping[str, str], token: str, *, is_tcp: bool) -> None:
    """Raise a Refusal unless a request with these headers is allowed."""
    # A page cannot keep its browser from sending these. "none" is an address that the admin typed.
    if "origin" in headers or headers.get("sec-fetch-site", "none") != "none":
        raise Refusal(Cause.FORBIDDEN, "web pages may not call this server: call it from the site's back end")
    if token:
        scheme, _, given = headers.get("authorization", "").partition(" ")
        if scheme.lower() != "bearer" or not hmac.compare_digest(given.strip().encode(), token.encode()):
            text = "send the token of --token-file, as 'Authorization: Bearer TOKEN'"
            raise HttpRefusal(Cause.FORBIDDEN, text, HTTPStatus.UNAUTHORIZED, ("WWW-Authenticate", "Bearer"))
    elif is_tcp and not _UNREBINDABLE_HOST.fullmatch(headers.get("host", "")):
        raise Refusal(Cause.FORBIDDEN, "without --token-file, the Host must be localhost or an IP address")
