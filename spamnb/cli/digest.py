"""spamnb digest"""

import sys
from collections.abc import Sequence

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SpamnbError, describe


@click.command(
    "digest",
    cls=Command,
    epilog="""
    spamnb digest
    spamnb digest --deliver
    spamnb digest --account work --days 30
    """,
)
@click.option(
    "--account", "names", metavar="NAME", multiple=True, help="List only this account's mail. May be repeated."
)
@click.option("--deliver", is_flag=True, help="Put each account's digest into its inbox, instead of printing it.")
@click.option(
    "--days",
    type=options.Number(0, 3_650, min_open=True),
    metavar="DAYS",
    help="List the mail of the last DAYS days.  [default: since the last delivered digest, or 7]",
)
def digest_command(names: Sequence[str], deliver: bool, days: float | None) -> None:
    """Print a summary of junked and unsure mail, as an email.

    The digest covers the time since the last delivered digest, and lists the likeliest mistakes
    first. Printing it changes nothing. A digest with nothing to report is not delivered.
    """
    from spamnb.accounts.digest.delivering import Digests
    from spamnb.accounts.digest.writing import digest_of
    from spamnb.cli.shared.account_runs import chosen_accounts, outcome_of_digest

    config, accounts = chosen_accounts(names)
    gathered = []
    for account in accounts:
        prefix = f"{account.name}: " if len(accounts) > 1 else ""
        try:
            digests = Digests(config, account)
            gathered.append(digests.deliver(days) if deliver else digests.news(days))
        except (SpamnbError, OSError) as error:
            warn(f"{prefix}no digest was made: {describe(error)}")
            continue
        if deliver:
            common.say(prefix + outcome_of_digest(gathered[-1]))
    if gathered and not deliver:
        sys.stdout.buffer.write(digest_of(gathered, accounts[0].settings.get("user", "")))
    click.get_current_context().exit(int(len(gathered) < len(accounts)))
