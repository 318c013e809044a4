"""spamnb status"""

import json
import time
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command
from spamnb.util.display import counted

if TYPE_CHECKING:
    from spamnb.accounts.status import AccountStatus, Status

_UNITS = ((86_400, "day"), (3_600, "hour"), (60, "minute"))


@click.command("status", cls=Command, epilog="spamnb status\nspamnb status --format json")
@options.output_format("json")
def status_command(output: str) -> None:
    """Tell whether your mail is being filtered, and what needs you.

    Exits with 1 if something does. It asks no server, and changes nothing.
    """
    from spamnb.accounts.status import gather

    status = gather()
    if output == "json":
        print(json.dumps(_as_json(status)))
    else:
        for line in _lines(status):
            common.say(line)
    click.get_current_context().exit(int(bool(status.problems)))


def _lines(status: "Status") -> Iterator[str]:
    if status.accounts:
        yield "spamnb is running." if status.is_running() else "spamnb is not running in the background."
        yield ""
    for account in status.accounts:
        yield account.name + (f" ({account.mailbox})" if account.mailbox else "")
        if account.mailbox:
            yield from (f"  {name + ':':<13}{text}" for name, text in _rows(account, status))
        yield ""
    for problem in status.problems:
        yield f"Problem{f' with {problem.account}' if problem.account else ''}: {problem.cause}"
        yield f"  {problem.remedy}"
    if not status.problems:
        has_warnings = any(account.record.warnings or account.record.failure for account in status.accounts)
        yield "Nothing needs you yet." if has_warnings else "Nothing is wrong."


def _rows(account: "AccountStatus", status: "Status") -> Iterator[tuple[str, str]]:
    from spamnb.accounts.records import RECENT_DAYS

    record = account.record
    unwatched = "; no watch covers it" if status.is_running() and not account.is_watched else ""
    yield "Last swept", ("never" if record.swept is None else _ago(record.swept)) + unwatched
    if record.swept is not None:
        to_junk, to_unsure = record.recently_moved()
        unsure = f" and {to_unsure:,} to the unsure folder" if to_unsure else ""
        yield "Moved", f"{to_junk:,} to Junk{unsure} in the last {RECENT_DAYS} days"
        waiting = [counted(record.to_review, "unsure message")] if record.to_review else []
        waiting += [f"{record.perhaps_wanted:,} in Junk that may be wanted"] if record.perhaps_wanted else []
        yield "To review", ", and ".join(waiting) or "nothing"
    if account.ham is not None:
        yield "Model", f"{account.ham:,} ham and {account.spam:,} spam, in {account.model}"
    if not any(problem.account == account.name for problem in status.problems):
        yield from (("Warning", warning) for warning in record.warnings)
        if record.failure:
            yield "Warning", f"{record.failure.cause}; the watch is trying again"


def _ago(then: float) -> str:
    seconds = time.time() - then
    for length, unit in _UNITS:
        if seconds >= length:
            return f"{counted(int(seconds // length), unit)} ago"
    return "less than a minute ago"


def _as_json(status: "Status") -> dict[str, Any]:
    return {
        "running": status.is_running(),
        "service": status.service,
        "accounts": list(map(_account_as_json, status.accounts)),
        "problems": [problem._asdict() for problem in status.problems],
    }


def _account_as_json(account: "AccountStatus") -> dict[str, Any]:
    record = account.record
    to_junk, to_unsure = record.recently_moved()
    swept = None if record.swept is None else datetime.fromtimestamp(record.swept).astimezone()
    return {
        **{key: getattr(account, key) for key in ("name", "kind", "mailbox", "model", "ham", "spam")},
        "watched": account.is_watched,
        "last_swept": swept and swept.isoformat(timespec="seconds"),
        "moved_to_junk": to_junk,
        "moved_to_unsure": to_unsure,
        "to_review": record.to_review,
        "perhaps_wanted": record.perhaps_wanted,
        "warnings": [*record.warnings],
        "last_error": record.failure and record.failure.cause,
    }
