"""spamnb doctor"""

import re
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

import click

from spamnb.cli.shared import common, options, serve_options
from spamnb.cli.shared.base import Command
from spamnb.items import user_name

# Safe in a header, in SMTP and as another program's argument.
_NAME = re.compile(r"\w[\w.+@-]*", re.ASCII)


@click.command(
    "doctor",
    cls=Command,
    epilog="""
    spamnb doctor ada@example.org
    spamnb doctor ada@example.org --user ada --junk Spam
    """,
)
@click.argument("address")
@click.option(
    "--user", metavar="NAME", help="The user's login name in Dovecot.  [default: the name that spamnb gives ADDRESS]"
)
@click.option("--junk", default="Junk", metavar="FOLDER", show_default=True, help="The folder for spam.")
@click.option(
    "--smtp",
    type=serve_options.Address(or_path=False),
    default="127.0.0.1:25",
    metavar="HOST:PORT",
    show_default=True,
    help="Where Postfix accepts mail.",
)
@click.option(
    "--lmtp",
    type=click.Path(readable=False, path_type=Path),
    default="/var/spool/postfix/private/dovecot-lmtp",
    show_default=True,
    help="Dovecot's LMTP socket.",
)
@click.option(
    "--wait",
    type=options.Number(0, 120),
    default=30,
    metavar="SECONDS",
    show_default=True,
    help="How long to wait for each delivery.",
)
def doctor_command(address: str, user: str | None, junk: str, smtp: tuple[str, int], lmtp: Path, wait: float) -> None:
    """Test a Postfix and Dovecot set-up, step by step.

    Run this on the mail server, as root. It checks the settings and the order of the milters. Then it
    sends three test messages to ADDRESS, and checks that spam reaches Junk and that moving a message
    trains the user's model. Afterwards it deletes and unlearns the test messages.

    If a step fails, it prints BROKEN and what to look at, and exits with 1.
    """
    from spamnb.config import Config
    from spamnb.servers.doctor.links import Result, Site, examine

    if "@" not in address or not _NAME.fullmatch(address) or not _NAME.fullmatch(user or address):
        raise click.UsageError("give the address of a mailbox on this server, such as ada@example.org.")
    if not re.fullmatch(r"[ !#-\[\]-~]+", junk):
        raise click.UsageError("give --junk as IMAP spells it, in ASCII and without quotes.")
    config = Config()
    settings = serve_options.from_settings(config)
    user = user or user_name(address, local_part=settings.get("local_part_users", False))
    is_broken = False

    def background_work() -> Iterator[Result]:
        problems = common.open_engine(None, config=config, users=settings.get("user_models")).health.problems()
        yield from (Result("background work", problem.cause, problem.remedy) for problem in problems)
        if not (problems or is_broken):
            yield Result("background work", "nothing is failing")

    site = Site(address, user, config.path, settings, config.fingerprint(), smtp, lmtp, junk, wait)
    for link, text, remedy in chain(examine(site), background_work()):
        common.say(f"{'BROKEN' if remedy else 'ok':<8}{link}: {text}")
        if remedy:
            is_broken = True
            common.say(f"{'':<8}{remedy}")
    click.get_current_context().exit(int(is_broken))
