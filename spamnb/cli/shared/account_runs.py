"""Trains from and sweeps one mailbox, for every command that does, and records each sweep for `status`."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import TYPE_CHECKING, NamedTuple

from spamnb.accounts.places import Link, Place
from spamnb.accounts.records import Records
from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.accounts.time_limit import time_limit
from spamnb.cli.shared import mailbox_runs
from spamnb.cli.shared.base import warn
from spamnb.cli.shared.mailbox_options import SweepFlags
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.errors import SpamnbError, describe
from spamnb.mailboxes.away import TargetFolders
from spamnb.mailboxes.mailbox import Folder
from spamnb.mailboxes.retry import retry_forever
from spamnb.mailboxes.roles import Choices

if TYPE_CHECKING:
    from spamnb.accounts.digest.gathering import News

_DIGEST_RETRY_SECONDS = 3_600


class Job(NamedTuple):
    """A mailbox, with all that is needed to work on it."""

    place: Place
    choices: Choices
    engine: Engine
    password: Callable[[], str] = str
    """Gives the password of an IMAP account that has no way of its own to get one."""
    is_saved: bool = False
    after_sweep: Callable[[], None] = lambda: None
    """Is called once the mailbox's state is no longer locked."""


def chosen_accounts(names: Sequence[str], *, may_be_none: bool = False) -> tuple[Config, list[SavedAccount]]:
    """Return the settings, and the saved accounts of these names; with no names, all of them."""
    config = Config()
    accounts = saved_accounts(config)
    config.check()
    if not accounts and not may_be_none:
        raise SpamnbError(f"no account is saved in {config.path}: run 'spamnb setup'")
    known = [account.name for account in accounts]
    if not set(names) <= set(known):
        raise SpamnbError(f"give --account one of the accounts in {config.path}: {', '.join(known) or 'it has none'}")
    return config, [account for account in accounts if account.name in (names or known)]


def train(job: Job, limit: int, *, dry_run: bool) -> None:
    """Learn from the mailbox's folders."""
    with job.place.linked(job.password) as link, link.opened(job.engine, dry_run=dry_run) as (mailbox, state):
        mailbox_runs.train(mailbox, job.choices, state, job.engine, limit, dry_run=dry_run)


def sweep(job: Job, flags: SweepFlags, how_to_train: str, timeout: float | None = None) -> None:
    """Sweep the mailbox once, or in a watch, until the process is stopped."""
    recorder = _Recorder(job, flags.dry_run)
    if flags.watch and not flags.dry_run:
        job.engine.keep_in_use()
    with recorder.noting_failure():
        sweeper = mailbox_runs.Sweeper(job.engine, job.choices, flags, how_to_train)
    targets = TargetFolders(job.choices, dry_run=flags.dry_run)

    def sweep_once(link: Link) -> Folder:
        with link.opened(job.engine, dry_run=flags.dry_run) as (mailbox, state):
            with targets.required(mailbox, state) if flags.watch else nullcontext():
                inbox = sweeper.sweep(mailbox, state)
            recorder.note(sweeper.last)
        job.after_sweep()
        return inbox

    def sweeps() -> Iterator[None]:
        with time_limit(timeout) as allow, job.place.linked(job.password) as link:
            inbox = sweep_once(link)
            while flags.watch:
                yield
                allow(flags.interval)
                link.wait_for_change(inbox, flags.interval)
                inbox = sweep_once(link)

    if flags.watch:
        with mailbox_runs.until_stopped(), ExitStack() as held:
            hold_watch_lock(held, recorder.records)
            with recorder.noting_failure():
                retry_forever(sweeps, warn, recorder.note_failure)
    else:
        with recorder.noting_failure():
            list(sweeps())


def hold_watch_lock(held: ExitStack, records: Records) -> None:
    """Let `status` see that this process watches a mailbox, until `held` is closed."""
    try:
        held.enter_context(records.watching())
    except (OSError, SpamnbError) as error:
        warn(f"warning: 'spamnb status' will not show this watch: {describe(error)}")


class WeeklyDigest:
    """Delivers an account's digests during a watch. Mail goes on being sorted when that fails."""

    def __init__(self, config: Config, account: SavedAccount) -> None:
        from spamnb.accounts.digest.delivering import Digests

        self._digests, self._next_try = Digests(config, account), time.monotonic()

    def deliver_if_due(self) -> None:
        """Deliver the digest if its week is over, and print the result."""
        if time.monotonic() < self._next_try:
            return
        # This is set first, so that a digest which hangs or crashes cannot stop every sweep.
        self._next_try = time.monotonic() + _DIGEST_RETRY_SECONDS
        try:
            news = self._digests.deliver_if_due()
        except (SpamnbError, OSError) as error:
            warn(f"warning: the weekly digest failed, and will be tried again in an hour: {describe(error)}")
            return
        self._next_try = time.monotonic()
        if news:
            print(outcome_of_digest(news), flush=True)


def outcome_of_digest(news: "News") -> str:
    """Return the line that reports a delivery."""
    if news.is_empty():
        return "Nothing new was junked or left unsure, so no digest was delivered"
    return f"Delivered a digest of {news.all_junked:,} junked and {news.all_unsure:,} unsure messages"


class _Recorder:
    def __init__(self, job: Job, dry_run: bool) -> None:
        self.records = Records(job.engine, job.place)
        self._is_saved, self._dry_run = job.is_saved, dry_run
        self._has_swept = self._has_warned = False

    def note(self, swept: mailbox_runs.Swept) -> None:
        if self._dry_run:
            return
        self._has_swept = True
        with self._only_warning():
            self.records.note_sweep(
                to_junk=swept.moved_to_junk,
                to_unsure=swept.moved_to_unsure,
                to_review=swept.to_review,
                perhaps_wanted=swept.perhaps_wanted,
                warnings=swept.warnings,
            )
            self._has_warned = False

    def note_failure(self, error: Exception) -> None:
        # A mistyped host or path must not leave a file behind, and a folder that is away must not be made anew.
        may_create = os.path.isdir(self.records.path.parent) if self._has_swept else self._is_saved
        if not self._dry_run and (may_create or os.path.exists(self.records.path)):
            with self._only_warning():
                self.records.note_failure(error)

    @contextmanager
    def noting_failure(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except Exception as error:
            self.note_failure(error)
            raise

    @contextmanager
    def _only_warning(self) -> Iterator[None]:
        """Mail goes on being sorted when the records cannot be written. A watch says so once."""
        try:
            yield
        except (OSError, SpamnbError) as error:
            if not self._has_warned:
                warn(f"warning: 'spamnb status' will not show this sweep: {describe(error)}")
            self._has_warned = True
