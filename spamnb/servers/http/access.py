"""Who may ask: a program that has the token, if there is one, and never a web page."""

import hmac
import re
from collections.abc import Mapping
from http import HTTPStatus

from spamnb.servers.policy import Cause, Refusal

# No DNS server can make one of these mean first a web site and then this machine.
_UNREBINDABLE_HOST = re.compile(r"(localhost\.?|[0-9.]+|\[[0-9a-f:.]+\]|)(:[0-9]*)?", re.IGNORECASE)


class HttpRefusal(Refusal):
    """One for which HTTP has a more exact status than its cause's."""

    def __init__(self, cause: Cause, text: str, status: HTTPStatus, header: tuple[str, str] | None = None) -> None:
        super().__init__(cause, text)
        self.status, self.header = status, header


def check(headers: Mapping[str, str], token: str, *, is_tcp: bool) -> None:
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
