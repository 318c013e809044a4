"""The pages. They change nothing: no label, no file, and no message's flags."""

from collections.abc import Callable

from flask import Blueprint, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from spamnb.accounts import status_wording
from spamnb.accounts.desk import Page, Week
from spamnb.config import Config
from spamnb.errors import SpamnbError, describe
from spamnb.review import chart, frame
from spamnb.review.reading import read
from spamnb.review.views import LISTS, SEARCH, View
from spamnb.review.visit import current

ROWS = 25
_SEARCH_CHARACTERS = 200
_LAST_PAGE = 1_000_000
routes = Blueprint("pages", __name__)


@routes.get("/", defaults={"name": "to_review"})
@routes.get(f"/<any({', '.join(LISTS)}):name>")
def mail(name: str) -> ResponseReturnValue:
    """One of the three lists."""
    return _list(name, LISTS[name], getattr(current().desk, name))


@routes.get("/search")
def search() -> ResponseReturnValue:
    """The history's messages with these words in their sender or subject."""
    text = request.args.get("q", "")[:_SEARCH_CHARACTERS]
    return _list("search", SEARCH, lambda offset, limit: current().desk.search(text, offset, limit))


@routes.get("/message/<id>")
def message(id: str) -> ResponseReturnValue:
    """One message, as text."""
    try:
        entry, raw, explanation = current().desk.open(id)
    except SpamnbError as error:
        heading, advice = "This message cannot be shown", "If it was deleted, look in your mail app's Trash."
        return render_template("error.html", heading=heading, cause=describe(error), advice=advice), 404
    reading, lists = read(raw, explanation.telling_words), Config().lists()
    covering = lists.entries_for(reading.address)
    listed = {"entry": covering[0], "list": "allow" if covering[0] in lists.allow else "block"} if covering else None
    return render_template("message.html", entry=entry, summary=explanation.summary, reading=reading, listed=listed)


@routes.get("/senders")
def senders() -> ResponseReturnValue:
    """The allow and block lists."""
    return render_template("senders.html", here="senders", lists=Config().lists())


@routes.get("/overview")
def overview() -> ResponseReturnValue:
    """The chart by week, and all that `spamnb status` reports."""
    weeks, problem = list[Week](), ""
    try:
        weeks = current().desk.weeks()[-chart.MOST_WEEKS :] if frame.status().accounts else []
    except (SpamnbError, OSError) as error:
        problem = describe(error)
    return render_template(
        "overview.html",
        here="overview",
        weeks=weeks,
        chart=chart.lay_out(weeks) if weeks else None,
        series=chart.SERIES,
        history_problem=problem,
        wording=status_wording,
    )


def _list(name: str, view: View, fetch: Callable[[int, int], Page]) -> ResponseReturnValue:
    if any(problem.kind == "no_account" for problem in frame.status().problems):
        return render_template("no_account.html", here=name)
    number = min(max(request.args.get("page", 1, type=int), 1), _LAST_PAGE)
    offset = (number - 1) * ROWS
    page = fetch(offset, ROWS)
    if offset >= page.total and number > 1:
        # Labels have emptied this page.
        return redirect(_address_of(max(-(-page.total // ROWS), 1), request.args.get("notice")))
    return render_template(
        "mail.html",
        here=name,
        view=view,
        page=page,
        offset=offset,
        earlier=_address_of(number - 1) if offset else "",
        later=_address_of(number + 1) if offset + ROWS < page.total else "",
    )


def _address_of(number: int, notice: str | None = None) -> str:
    """The address of another page of the list that was asked for."""
    page = number if number > 1 else None
    return url_for(request.endpoint or "", **request.view_args or {}, q=request.args.get("q"), page=page, notice=notice)
