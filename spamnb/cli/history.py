"""spamnb history and spamnb stats"""

import json
import time
from collections.abc import Sequence
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.shared import common, options, serve_options
from spamnb.cli.shared.base import Command, warn
from spamnb.history import Row
from spamnb.history.search import Search
from spamnb.history.weeks import Week, by_week
from spamnb.items import user_name
from spamnb.util.display import bar

if TYPE_CHECKING:
    from spamnb.engine import Engine

_SHOWN_AS_TEXT = 50
_DAY_SECONDS = 86_400
# With a full history, fewer than one ID in 40,000 needs more digits than these.
_ID_DIGITS = 8
_SENDER_WIDTH, _SUBJECT_CHARACTERS, _CHART_WIDTH = 28, 60, 30
_MARKS = {"caught": "█", "missed": "░", "rescued": "x"}

_user = click.option("--user", metavar="NAME", help="On a server, show only this user's mail.")


@click.command(
    "history",
    cls=Command,
    epilog="""
    spamnb history
    spamnb history invoice example.org --days 7
    spamnb history --format json
    """,
)
@click.argument("words", nargs=-1, metavar="[WORD]...")
@click.option("--days", type=options.Number(0, min_open=True), metavar="N", help="Show only the last N days.")
@click.option(
    "--limit", type=click.IntRange(1), metavar="N", help="Show only the last N lines.  [default: 50; all for JSON]"
)
@_user
@click.option("--clear", is_flag=True, help="Delete the whole history.")
@options.output_format("json")
@options.model
def history_command(
    words: Sequence[str],
    days: float | None,
    limit: int | None,
    user: str | None,
    clear: bool,
    output: str,
    model: str | None,
) -> None:
    """List recent verdicts, moves and corrections.

    Sweeps write to the history. 'filter', 'learn' and 'serve' write to it only with --history.

    Each line starts with the time and the message's ID, which you can give to 'explain --id' or
    'learn --id'. To search, give one or more WORDs: a line is shown if its sender, subject, reason
    or action contains them all. To see what happened to one message, give its ID as the only WORD.
    """
    common.mention_other_models(model)
    engine = common.open_engine(model, keeps_history=True)
    if clear:
        if words or days or limit or user:
            raise click.UsageError("--clear deletes the whole history. Leave out WORD, --days, --limit and --user.")
        engine.admin.clear_history()
        common.say(f"Cleared {engine.admin.history_path()}")
        return
    oldest = time.time() - days * _DAY_SECONDS if days else 0
    search = Search(words)
    recorded = _rows(engine, user)
    rows = [row for row in recorded if row.time >= oldest and _matches(row, search)]
    if recorded and not rows:
        warn("nothing in the history matches")
    most = limit or (_SHOWN_AS_TEXT if output == "text" else len(rows))
    shown = rows[-most:]
    for row in shown:
        common.say(json.dumps(_record(row)) if output == "json" else _line(row))
    if len(shown) < len(rows) and not limit:
        warn(f"these are the last {len(shown)} of {len(rows):,} lines. Use --limit to see more")


@click.command(
    "stats",
    cls=Command,
    epilog="""
    spamnb stats
    spamnb stats --format json
    """,
)
@_user
@options.output_format("json")
@options.model
def stats_command(user: str | None, output: str, model: str | None) -> None:
    """Show how much spam was caught and missed, by week.

    \b
    judged   All the messages that spamnb classified.
    caught   spamnb called it spam, and you did not correct that.
    unsure   spamnb was unsure, and you have not marked it yet.
    missed   You marked it as spam, but spamnb had not called it spam.
    rescued  You marked it as ham, but spamnb had not called it ham.

    The numbers come from the history. spamnb cannot count a mistake that you have not corrected.
    """
    common.mention_other_models(model)
    weeks = by_week(_rows(common.open_engine(model, keeps_history=True), user))
    if output == "json":
        for week in weeks:
            counts = week._asdict()
            print(json.dumps({"week": counts.pop("monday").isoformat(), **counts}))
    elif weeks:
        _chart(weeks)


def _rows(engine: "Engine", user: str | None) -> list[Row]:
    from spamnb.config import Config

    rows, config = engine.admin.history_rows(), Config()
    if config.history_days() == 0:
        warn(f"the history is switched off by 'history_days = 0' in {config.path}. Remove that line to keep a history")
    elif not rows:
        warn(
            f"nothing is recorded in {engine.admin.history_path()} yet. Sweeps write to the history; "
            "'filter', 'learn' and 'serve' write to it only with --history"
        )
    if user is None:
        return rows
    name_of = partial(user_name, local_part=serve_options.from_settings(config).get("local_part_users", False))
    theirs = [row for row in rows if name_of(row.user) == name_of(user)]
    if rows and not theirs:
        warn(
            f"nothing is recorded for {user} in {engine.admin.history_path()}. "
            "If that is not the server's history, set SPAMNB_CONFIG to the server's settings file"
        )
    return theirs


def _matches(row: Row, search: Search) -> bool:
    text = "\n".join((row.event, _what(row), row.sender, row.from_field, row.subject, row.reason, row.source))
    return search.names(row.digest) or search.finds(text)


def _what(row: Row) -> str:
    if row.event == "verdict":
        return f"{row.label:<6} {row.probability:.4f}"
    if row.event == "move":
        return f"moved to {row.folder}"
    return f"learned as {row.label}" if row.label else "unlearned"


def _line(row: Row) -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(row.time))
    user, reason = f"{row.user}  " if row.user else "", f"  ({row.reason})" if row.reason else ""
    message = f"{row.sender:<{_SENDER_WIDTH}}  {row.subject[:_SUBJECT_CHARACTERS]}"
    return f"{when}  {row.digest.hex()[:_ID_DIGITS]}  {user}{_what(row):<15}  {message}{reason}"


def _record(row: Row) -> dict[str, Any]:
    details: dict[str, dict[str, Any]] = {
        "verdict": {"verdict": row.label, "probability": row.probability},
        "move": {"folder": row.folder},
        "lesson": {"label": row.label, "origin": row.origin},
    }
    return {
        "time": datetime.fromtimestamp(row.time).astimezone().isoformat(timespec="seconds"),
        "event": row.event,
        **details[row.event],
        **{name: getattr(row, name) for name in ("sender", "subject", "reason", "via", "user", "source")},
        "message": row.digest.hex(),
    }


def _chart(weeks: list[Week]) -> None:
    def line(first: object, cells: Sequence[str], drawn: str = "") -> None:
        print(f"{first!s:<10}{''.join(f'{cell:>9}' for cell in cells)}  {drawn}".rstrip())

    longest = max(week.caught + week.missed + week.rescued for week in weeks) or 1
    line("week of", weeks[0]._fields[1:], "  ".join(f"{mark} {name}" for name, mark in _MARKS.items()))
    for week in weeks:
        bars = (bar(getattr(week, name) / longest, _CHART_WIDTH, mark).rstrip() for name, mark in _MARKS.items())
        line(week.monday, [f"{count:,}" for count in week[1:]], "".join(bars))
    line("in all", [f"{sum(counts):,}" for counts in zip(*(week[1:] for week in weeks), strict=True)])
