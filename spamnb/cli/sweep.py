"""spamnb sweep"""

import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from functools import partial
from typing import TYPE_CHECKING

import click

from spamnb.cli.shared import common, mailbox_options, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SignInError, SpamnbError
from spamnb.util.display import printable

if TYPE_CHECKING:
    from spamnb.accounts.workers import Worker

_OUTPUT_LOCK = threading.Lock()


class _Sweep(Command):
    """Keeps its arguments, to pass them on to the workers."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["arguments"] = list(args)
        return super().parse_args(ctx, args)


@click.command(
    "sweep",
    cls=_Sweep,
    epilog="""
    spamnb sweep --dry-run
    spamnb sweep --watch
    spamnb sweep --account work
    """,
)
@click.option("--account", "names", metavar="NAME", multiple=True, help="Sweep only this account. May be repeated.")
@mailbox_options.sweep
@click.option(
    "--timeout",
    type=options.Number(0.1, 86_400),
    default=1_800,
    metavar="SECONDS",
    show_default=True,
    help="Give up on an account's sweep after this many seconds.",
)
@options.cutoffs
@click.option("--worker", type=(int, str), hidden=True, help="The parent's process ID, and the account to sweep.")
def sweep_command(
    names: Sequence[str],
    flags: mailbox_options.SweepFlags,
    timeout: float,
    cutoffs: common.CutoffFlags,
    worker: tuple[int, str] | None,
) -> None:
    """Move new spam to Junk, in every saved account.

    A sweep is one pass over a mailbox. It first learns from the mail that you have moved into or
    out of Junk, and then classifies the new mail. It never deletes mail or marks it as read.

    If one account fails, the others are still swept, and the exit code is 1. With --watch, this
    command also delivers the weekly digest to each account that has it switched on.
    """
    # SIGTERM ends a sweep as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if worker:
        _work(*worker, flags, timeout, cutoffs)
    elif flags.watch:
        with suppress(KeyboardInterrupt):
            _watch(names)
    else:
        _sweep_once(names)


def _sweep_once(names: Sequence[str]) -> None:
    from spamnb.accounts.workers import crew
    from spamnb.cli.shared.account_runs import chosen_accounts

    _, accounts = chosen_accounts(names)
    with crew() as workers:
        workers.extend(_worker(account.name, len(accounts)) for account in accounts)
        failed = [account.name for account, worker in zip(accounts, workers, strict=True) if not worker.wait()]
    if failed and len(accounts) > 1:
        warn(f"{len(failed)} of {len(accounts)} accounts failed: {', '.join(failed)}")
    click.get_current_context().exit(int(bool(failed)))


def _watch(names: Sequence[str]) -> None:
    """Keep a worker running for each account, and restart the workers when the settings change."""
    from spamnb.accounts.watching import Watch
    from spamnb.accounts.workers import POLL_SECONDS
    from spamnb.cli.shared.account_runs import chosen_accounts, hold_watch_lock

    seen = _version_of_settings()
    with closing(Watch(_worker, hold_watch_lock, warn)) as watch:
        watch.use(*chosen_accounts(names))
        while True:
            time.sleep(POLL_SECONDS)
            watch.keep_running()
            if (version := _version_of_settings()) != seen:
                seen = version
                try:
                    chosen = chosen_accounts(names, may_be_none=True)
                except SpamnbError as error:
                    warn(f"{error}; continuing with the previous settings")
                else:
                    watch.use(*chosen)


def _version_of_settings() -> tuple[int, int] | None:
    from spamnb.config import Config

    with suppress(OSError):
        found = Config(reads_file=False).path.stat()
        return found.st_ino, found.st_mtime_ns
    return None


def _worker(name: str, accounts: int) -> "Worker":
    from spamnb.accounts.workers import Worker

    prefix = f"{name}: " if accounts > 1 else ""

    def say(line: str) -> None:
        # The sweeps go on when nobody reads of them.
        with _OUTPUT_LOCK, suppress(OSError):
            print(printable(prefix + line), flush=True)

    def warn_of(line: str) -> None:
        with _OUTPUT_LOCK:
            warn(prefix + line.removeprefix("spamnb: "))

    command = [sys.executable, "-P", "-u", "-m", "spamnb", "sweep", "--worker", str(os.getpid()), name]
    return Worker([*command, *click.get_current_context().meta["arguments"]], say, warn_of)


def _work(
    parent: int, name: str, flags: mailbox_options.SweepFlags, timeout: float, cutoffs: common.CutoffFlags
) -> None:
    from spamnb.accounts.saved import choices_of, password_from_environment
    from spamnb.accounts.workers import REFUSED_EXIT, end_with
    from spamnb.cli.shared import account_runs, missed_mail

    end_with(parent)
    config, (account,) = account_runs.chosen_accounts([name])

    password = partial(password_from_environment, config)
    engine = common.open_engine(str(account.model(config)), cutoffs, config=config, keeps_history=not flags.no_history)
    job = account_runs.Job(account.place(config), choices_of(account.settings), engine, password, is_saved=True)
    if flags.watch and not flags.dry_run and account.settings.get("weekly_digest"):
        job = job._replace(after_sweep=account_runs.WeeklyDigest(config, account).deliver_if_due)
    try:
        account_runs.sweep(job, flags, "spamnb setup", timeout)
    except SignInError as error:
        warn(str(error))
        click.get_current_context().exit(REFUSED_EXIT)
    if not flags.watch:
        missed_mail.fail_if_any()
