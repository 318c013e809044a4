"""spamnb reports"""

import json
import time
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.util.display import counted

if TYPE_CHECKING:
    from spamnb.engine import SiteLesson

_SENDER_WIDTH, _SUBJECT_CHARACTERS = 28, 60


@click.command("reports", cls=Command, epilog="spamnb reports\nspamnb reports --undo 3fa9c1d2")
@click.option(
    "--undo", metavar="ID", multiple=True, help="Stop treating this mail as spam, and ignore further reports of it."
)
@options.model
@options.output_format("json")
def reports_command(undo: Sequence[str], model: str | None, output: str) -> None:
    """List or undo the rules made from users' spam reports.

    With 'serve --site-reports N', spamnb makes a site rule when N users have reported the same spam.
    The rule makes copies of that message spam for everyone. Each line shows one rule, with its ID.
    The JSON output also names the users. Undoing a rule does not change those users' own models.
    """
    engine = common.open_engine(model)
    if undo:
        for lesson in (engine.site.reports.undo(one.strip().lower()) for one in undo):
            said = "The rule was already undone" if lesson.is_undone else "Undid the rule"
            record = _record(lesson._replace(is_undone=True))
            common.say(json.dumps(record) if output == "json" else f"{said}: {_what(lesson)}")
        return
    if not (lessons := engine.site.reports.lessons()):
        warn("there are no site rules yet: no spam has been reported by enough users")
    for lesson in lessons:
        common.say(json.dumps(_record(lesson)) if output == "json" else _line(lesson))


def _what(lesson: "SiteLesson") -> str:
    return f"{lesson.sender:<{_SENDER_WIDTH}}  {lesson.subject[:_SUBJECT_CHARACTERS]}"


def _line(lesson: "SiteLesson") -> str:
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(lesson.time))
    state = "undone" if lesson.is_undone else counted(len(lesson.users), "user")
    rescued = f"  (rescued by {counted(len(lesson.rescuers), 'user')})" * bool(lesson.rescuers)
    return f"{when}  {lesson.id}  {state:<8}  {_what(lesson)}{rescued}"


def _record(lesson: "SiteLesson") -> dict[str, object]:
    when = datetime.fromtimestamp(lesson.time).astimezone().isoformat(timespec="seconds")
    details = {"users": lesson.users, "sender": lesson.sender, "subject": lesson.subject, "undone": lesson.is_undone}
    return {"id": lesson.id, "time": when, **details, "rescued_by": lesson.rescuers}
