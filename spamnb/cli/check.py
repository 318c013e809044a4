"""spamnb check"""

import os
import shlex

import click

from spamnb.cli.shared import common, options, site
from spamnb.cli.shared.base import Command
from spamnb.errors import MissingModelError


@click.command("check", cls=Command, epilog="spamnb check\nspamnb check --repair")
@options.model
@options.user_models
@click.option("--repair", is_flag=True, help="Keep the damaged file aside, and save all of it that is whole.")
@click.option("--compact", is_flag=True, help="If it is sound, merge the latest lessons into the file's tables.")
def check_command(model: str | None, repair: bool, compact: bool) -> None:
    """Verify the whole model, and name any damage.

    It also checks the history, a layer's base and a server's users' models, and names any background
    work that is failing. Exits 0 if all is sound or was repaired, and otherwise 1.
    """
    of_site = site.options_for(model)
    engine = common.open_engine(model, **of_site)
    try:
        findings = engine.admin.check(repair=repair)
    except MissingModelError:
        raise MissingModelError(_missing(engine.name)) from None
    for note in findings.notes:
        common.say(f"Note: {note}")
    for damage in findings.damage:
        common.say(f"Damage: {damage}")
    for lost in findings.lost:
        common.say(f"{'Lost' if findings.kept_as else 'A repair would lose'}: {lost}")
    if findings.damage and not findings.kept_as:
        remedy = "restore its .bak file or an export, or train again"
        remedy = (
            f"run 'spamnb check --repair', or {remedy}" if findings.can_repair else f"it cannot be repaired: {remedy}"
        )
        common.say(f"{engine.name} is damaged; {remedy}")
        click.get_current_context().exit(1)
    if compact:
        engine.admin.compact()
    ham, spam = engine.admin.sizes()
    if findings.kept_as:
        common.say(
            f"Repaired{'' if findings.lost else ', with nothing lost'}; the damaged file is kept as {findings.kept_as}"
        )
    engine.health.examine()
    problems = engine.health.problems()
    for problem in problems:
        common.say(f"Problem: {problem.cause}")
        if problem.task != "model":
            common.say(f"  {problem.remedy}")
        elif problem.subject and not of_site["users"]:
            common.say("  To check whether that still holds, add --user-models.")
        elif problem.subject:
            layer = shlex.quote(engine.admin.name(problem.subject))
            common.say(f"  To repair it, run: spamnb check --repair --model {layer}")
    if problems:
        common.say(f"The {ham:,} ham and {spam:,} spam in {engine.name} are whole, but see above")
        click.get_current_context().exit(1)
    common.say(f"{engine.name} is sound: {ham:,} ham and {spam:,} spam")


def _missing(name: str) -> str:
    """Advise training last, since a new model has none of the old one's corrections."""
    earlier = f" An earlier version is kept as {name}.bak." if os.path.exists(f"{name}.bak") else ""
    return (
        f"there is no model at {name}. If there was one, put it back, or restore a backup with 'spamnb restore'."
        f"{earlier} If it is somewhere else, name it with --model. To make a new model, run 'spamnb train HAM SPAM'."
    )
