"""spamnb status"""

import json
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command

if TYPE_CHECKING:
    from spamnb.accounts.status import AccountStatus, Status


@click.command("status", cls=Command, epilog="spamnb status\nspamnb status --format json")
@options.output_format("json")
def status_command(output: str) -> None:
    """Show whether your mail is being filtered, and any problems.

    Each problem comes with advice on how to fix it. The exit code is 1 if there is a problem.
    This command contacts no server and changes nothing.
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
    from spamnb.accounts import status_wording as wording

    if status.accounts:
        yield wording.running(status)
        yield ""
    for account in status.accounts:
        yield account.name + (f" ({account.mailbox})" if account.mailbox else "")
        if account.mailbox:
            yield from (f"  {name + ':':<13}{text}" for name, text in wording.rows(account, status))
        yield ""
    for problem in status.problems:
        yield wording.headline(problem)
        yield f"  {problem.remedy}"
    if not status.problems:
        yield wording.all_clear(status)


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
