"""What the buttons do. Each leads back to a page, which shows a notice of what was done."""

from collections.abc import Callable, Sequence
from functools import partial

from flask import Blueprint, abort, redirect, request
from flask.typing import ResponseReturnValue

from spamnb.accounts.desk import Desk, Labelled
from spamnb.config import Config
from spamnb.config_editing import put_on_list
from spamnb.errors import SpamnbError, describe
from spamnb.items import LABELS, Label
from spamnb.lists import parse_entry
from spamnb.review import frame
from spamnb.review.untrusted import shortened
from spamnb.review.visit import Notice, current
from spamnb.util.display import counted

_LISTED = {
    "allow": "Allowed {}. Their mail stays in your inbox from now on, unless the sender looks forged.",
    "block": "Blocked {}. Their mail goes to Junk from now on.",
    "": "Removed {} from the list.",
}
_STAYS_IN_JUNK = "Any mail of theirs that is in Junk stays there until you mark it as wanted."
routes = Blueprint("actions", __name__)


@routes.post("/label")
def label() -> ResponseReturnValue:
    """Wanted or Spam, for one row, the selected rows, or every row that was shown."""
    chosen = next((label for label in LABELS if label == request.form["label"]), None) or abort(400)
    ids = request.form.getlist("shown" if "every" in request.form else "id")
    return _carried_out(lambda: _label(current().desk, ids, chosen))


@routes.post("/sender")
def sender() -> ResponseReturnValue:
    """Allow or block a sender, or take one off the lists."""
    key, written = request.form["list"], request.form["entry"]
    if key not in _LISTED:
        abort(400)
    return _carried_out(lambda: _list(current().desk, written, key))


@routes.post("/undo")
def undo() -> ResponseReturnValue:
    """Undo the change that a notice reports."""
    notices, number = current().notices, request.form.get("notice", 0, type=int)

    def take_back() -> Notice:
        notice = notices.get(number)
        if not (notice and notice.undo):
            return Notice("That has been undone already.")
        outcome = notice.undo()
        notices[number] = Notice("That has been undone.")
        return outcome

    return _carried_out(take_back)


def _carried_out(change: Callable[[], Notice]) -> ResponseReturnValue:
    def change_or_tell() -> Notice:
        try:
            return change()
        except (SpamnbError, OSError) as error:
            return Notice("That did not work.", [describe(error)])

    number, back = current().carry_out(change_or_tell), frame.back()
    return redirect(f"{request.script_root}{back}{'&' if '?' in back else '?'}notice={number}", 303)


def _label(desk: Desk, ids: Sequence[str], label: Label) -> Notice:
    if not ids:
        return Notice("No message was selected.", ["Select some messages first, or use the buttons in a row."])
    result = desk.label(ids, label)
    text = f"Marked {counted(len(result.done), 'message')} as {'wanted' if label == 'ham' else 'spam'}."
    text += _settled(result, "other message")
    return _notice(desk, text if result.done else "Nothing was marked.", result)


def _undo_labels(desk: Desk, token: str) -> Notice:
    result = desk.undo(token)
    text = f"Undid the marking of {counted(len(result.done), 'message')}."
    text += _unsettled(result, "other message")
    return _notice(desk, text if result.done or result.settled else "Nothing was undone.", result)


def _notice(desk: Desk, text: str, result: Labelled) -> Notice:
    return Notice(text, result.notes, partial(_undo_labels, desk, result.undo) if result.undo else None)


def _list(desk: Desk, written: str, key: str) -> Notice:
    try:
        entry = parse_entry(written)
    except SpamnbError:
        entry = ""
    # A bare word would cover a whole top-level domain.
    if not entry or (key and written.strip().isalnum()):
        advice = "Give one address, such as ada@example.org, or one domain, such as example.org."
        return Notice(f"“{shortened(written, 60)}” is not an address or a domain.", [advice])
    earlier = put_on_list(Config(), entry, key)
    if earlier == key:
        return Notice(f"Nothing changed: {entry} is on {f'the {key} list already' if key else 'no list'}.")
    result = desk.settle(entry)
    text = _LISTED[key].format(entry) + _settled(result, "more message")
    notes = [_STAYS_IN_JUNK] if key == "allow" or earlier == "block" else []
    return Notice(text, notes + result.notes, partial(_undo_listing, desk, entry, key, earlier, result.undo))


def _undo_listing(desk: Desk, entry: str, given: str, key: str, token: str) -> Notice:
    lists = Config().lists()
    if ("allow" if entry in lists.allow else "block" if entry in lists.block else "") != given:
        return Notice(f"Nothing was undone: the entry {entry} has been changed since.")
    put_on_list(Config(), entry, key)
    text = f"Undone: {entry} is on {f'the {key} list' if key else 'no list'} again."
    if not token:
        return Notice(text)
    result = desk.undo(token)
    return _notice(desk, text + _unsettled(result, "message"), result)


def _settled(result: Labelled, noun: str) -> str:
    if not result.settled:
        return ""
    which = "It" if result.settled == 1 else f"{len(result.junked):,} of them"
    junked = f" {which} went to Junk." if result.junked else ""
    return f" Now spamnb is sure about {counted(result.settled, noun)}.{junked}"


def _unsettled(result: Labelled, noun: str) -> str:
    verb = "is" if result.settled == 1 else "are"
    return f" {counted(result.settled, noun)} {verb} unsure again." if result.settled else ""
