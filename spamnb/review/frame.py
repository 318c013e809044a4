"""What every page has around its content: the menu with its counts, the last click's notice, and the way back."""

import re
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import urlencode

from flask import g, request, url_for

from spamnb.accounts.status import Status, gather
from spamnb.errors import SpamnbError
from spamnb.review.views import LISTS
from spamnb.review.visit import current
from spamnb.util.display import counted

_OWN_PAGE = re.compile(r"/[\w/]*(\?[\w%=&+.~-]*)?", re.ASCII)


class Place(NamedTuple):
    """One item of the menu."""

    name: str
    title: str
    address: str
    number: int = 0
    warning: str = ""


def context() -> dict[str, Any]:
    """The variables that every template has. A page's own go before them."""
    kept = urlencode([(name, value) for name, value in request.args.items() if name != "notice"])
    return {
        "status": status(),
        "places": _places(),
        "here": "",
        "this_page": f"{request.path}?{kept}".removesuffix("?"),
        "back": back(),
        "notice": current().notices.get(request.args.get("notice", 0, type=int)),
    }


def status() -> Status:
    """What `spamnb status` reports, gathered once for each request."""
    found: Status = g.get("status") or gather()
    g.status = found
    return found


def back() -> str:
    """The page that the user came from, as a path below the secret."""
    page = request.values.get("back", "")
    return page if _OWN_PAGE.fullmatch(page) else "/"


def _places() -> list[Place]:
    counts, problems = {}, len(status().problems)
    # The overview names the cause, and the menu must still lead there.
    with suppress(SpamnbError, OSError):
        counts = current().desk.counts()._asdict()
    return [
        *(
            Place(name, view.title, url_for("pages.mail", name=name), counts.get(name, 0))
            for name, view in LISTS.items()
        ),
        Place("senders", "Senders", url_for("pages.senders")),
        Place("overview", "Overview", url_for("pages.overview"), 0, counted(problems, "problem") if problems else ""),
    ]
