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
@click.option(
    "--repair", is_flag=True, help="Save the undamaged parts as the model, and keep a copy of the damaged file."
)
@click.option(
    "--compact", is_flag=True, help="If the model is not damaged, merge recent training into the file's tables."
)
def check_command(model: str | None, repair: bool, compact: bool) -> None:
    """Check the model for damage, or repair it.

    It also checks the history, any base model and a server's user models, and reports background
    work that is failing. It exits with 0 if there is no problem or the repair worked, and otherwise
    with 1.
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
        first = (
            "Run 'spamnb check --repair'. If that loses too much,"
            if findings.can_repair
            else "It cannot be repaired, so"
        )
        common.say(f"{engine.name} is damaged. {first} restore a backup (such as its .bak file) or train again.")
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
        if not problem.is_damage():
            common.say(f"  {problem.remedy}")
        elif problem.subject and not of_site["users"]:
            common.say("  To check this user model again, add --user-models.")
        elif problem.subject:
            layer = shlex.quote(engine.admin.name(problem.subject))
            common.say(f"  To repair it, run: spamnb check --repair --model {layer}")
    if problems:
        common.say(f"{engine.name} is not damaged ({ham:,} ham and {spam:,} spam), but see the problems above")
        click.get_current_context().exit(1)
    if findings.lost:
        common.say(f"{engine.name} can be used again ({ham:,} ham and {spam:,} spam), but lost what is listed above.")
        common.say("If it lost many features, its verdicts will be worse: restore a backup, or train again.")
    else:
        common.say(f"No problems found in {engine.name}: {ham:,} ham and {spam:,} spam")


def _missing(name: str) -> str:
    """Advise training last, since a new model has none of the old one's corrections."""
    earlier = f" An earlier version is kept as {name}.bak." if os.path.exists(f"{name}.bak") else ""
    return (
        f"there is no model at {name}. If there was one, put it back, or restore a backup with 'spamnb restore'."
        f"{earlier} If it is somewhere else, name it with --model. To make a new model, run 'spamnb train HAM SPAM'."
    )
