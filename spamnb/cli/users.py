"""spamnb users and spamnb forget"""

import json
import time
from datetime import datetime
from typing import TYPE_CHECKING

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.cli.shared.site import Users
from spamnb.errors import SpamnbError
from spamnb.util.display import counted, file_size

if TYPE_CHECKING:
    from spamnb.engine import UserSummary


@click.command("users", cls=Command, epilog="spamnb users\nspamnb users --format json")
@options.model
@options.user_models
@options.output_format("json")
def users_command(model: str | None, output: str) -> None:
    """List a server's users and the sizes of their models.

    A user gets a model when they first make a correction or send mail. The command exits with 1 if a
    user's model is missing or cannot be read.
    """
    users = Users.of_site()
    found = list(common.open_engine(model, **users.engine_options()).site.users())
    width = max(len(name) for name in ["user", *(one.name for one in found)])
    if found and output == "text":
        print(f"{'user':<{width}}{'ham':>8}{'spam':>8}{'size':>11}  last change")
    for one in found:
        common.say(json.dumps(_record(one)) if output == "json" else f"{one.name:<{width}}{_columns(one)}")
        if (name := users.name_of(one.name)) != one.name:
            warn(f"{one.name} is another name of {name}. When the server starts, it merges the two models if it can.")
        elif "@" not in name and not users.local_part and any("@" in other.name for other in found):
            warn(f"{name} is not an address, so no recipient's mail uses this model unless you set 'local_part_users'.")
    if not found:
        warn("no user has a model of their own yet")
    click.get_current_context().exit(any(one.fault for one in found))


@click.command("forget", cls=Command, epilog="spamnb forget --user ada@example.org")
@click.option("--user", metavar="NAME", required=True, help="The user to forget.")
@options.model
@options.user_models
def forget_command(user: str, model: str | None) -> None:
    """Delete everything that a server has stored about one user.

    This deletes their model and its backups, their entries in the history, and their spam reports.
    The server can keep running. This cannot be undone.
    """
    users = Users.of_site()
    name = users.checked_name(user)
    forgotten = common.open_engine(model, **users.engine_options()).site.forget(name, users.name_of)
    if not any(forgotten):
        raise SpamnbError(f"nothing is stored about {name}: 'spamnb users' lists the users")
    models, reports, rows, ended = forgotten
    common.say(
        f"Forgot {name}: deleted {counted(models, 'model')}, {counted(reports, 'spam report')} "
        f"and {counted(rows, 'row')} of the history"
    )
    if ended:
        common.say(f"This ended {counted(ended, 'site rule')}, because too few other users had reported that spam")


def _record(user: "UserSummary") -> dict[str, object]:
    if user.fault:
        return {"user": user.name, "error": user.fault}
    changed = datetime.fromtimestamp(user.modified).astimezone().isoformat(timespec="seconds")
    return {"user": user.name, "ham": user.ham, "spam": user.spam, "bytes": user.size, "changed": changed}


def _columns(user: "UserSummary") -> str:
    if user.fault:
        return f"  {user.fault}"
    changed = time.strftime("%Y-%m-%d %H:%M", time.localtime(user.modified))
    return f"{user.ham:>8,}{user.spam:>8,}{file_size(user.size):>11}  {changed}"
