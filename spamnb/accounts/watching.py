"""Keeps one worker running for each account of `spamnb sweep --watch`, and restarts them for new settings."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import NamedTuple

from spamnb.accounts.records import Records
from spamnb.accounts.saved import SavedAccount
from spamnb.accounts.workers import Output, Worker, end_all
from spamnb.config import Config
from spamnb.errors import SpamnbError

_SECONDS_BETWEEN_CHECKS = 2


class _Watched(NamedTuple):
    """A worker, with the settings that it was started for."""

    config: Config
    account: SavedAccount
    worker: Worker
    lock: ExitStack


class Watch:
    """The workers of a watch. `start` starts an account's worker, and is told how many accounts there are.

    If a model's file is removed, a running worker still has it open, and stops `learn` from starting a new
    model in its place. A restart would lose both, so that worker keeps its settings until the model can be read again.
    """

    def __init__(
        self, start: Callable[[str, int], Worker], hold_lock: Callable[[ExitStack, Records], None], warn: Output
    ) -> None:
        self._start, self._hold_lock, self._warn = start, hold_lock, warn
        self._watched: list[_Watched] = []
        self._next_check = 0.0

    def use(self, config: Config, accounts: Sequence[SavedAccount]) -> None:
        """Restart the workers with these settings, except those that would lose their model."""
        self._config, self._accounts = config, accounts
        self._restart([one for one in self._watched if not self._must_be_kept(one)])
        for one in self._outdated():
            self._warn(
                f"the account '{one.account.name}' keeps its previous settings for now, because its model "
                f"{one.account.engine(one.config).name} is missing or cannot be read. "
                "The new settings will apply when the model is back"
            )

    def keep_running(self) -> None:
        """Restart the workers that have ended, and those that were waiting for a model that is now back."""
        if time.monotonic() >= self._next_check:
            self._next_check = time.monotonic() + _SECONDS_BETWEEN_CHECKS
            if ready := [one for one in self._outdated() if not self._must_be_kept(one)]:
                self._restart(ready)
                for one in ready:
                    self._warn(f"the account '{one.account.name}' now uses the new settings")
        for one in self._watched:
            if one.config is self._config:
                one.worker.keep_running()

    def close(self) -> None:
        """End all the workers."""
        self._stop(self._watched)

    def _outdated(self) -> list[_Watched]:
        return [one for one in self._watched if one.config is not self._config]

    def _must_be_kept(self, one: _Watched) -> bool:
        """Return whether a worker that is still wanted has a model that a new worker could not read."""
        account = next((account for account in self._accounts if self._is_for(one, account)), None)
        if not (account and one.worker.is_running()):
            return False
        try:
            engine = account.engine(self._config)
            engine.require_model()
            # With a base model, that succeeds even if the account's own model is missing.
            return engine.admin.is_lost()
        except (SpamnbError, OSError):
            return True

    def _is_for(self, one: _Watched, account: SavedAccount) -> bool:
        """Return whether a worker sweeps this account's mailbox with this account's model, under any name."""
        with suppress(SpamnbError):
            is_same_mailbox = one.account.place(one.config).key() == account.place(self._config).key()
            return is_same_mailbox and one.account.model(one.config) == account.model(self._config)
        return False

    def _restart(self, old: list[_Watched]) -> None:
        """Stop these workers, and start one for each account that then has none."""
        self._stop(old)
        config, kept = self._config, list(self._watched)
        for account in self._accounts:
            if not any(one.account is account or self._is_for(one, account) for one in kept):
                lock = ExitStack()
                # The account's own worker reports what is wrong with its settings.
                with suppress(SpamnbError):
                    self._hold_lock(lock, Records(account.engine(config), account.place(config)))
                self._watched.append(_Watched(config, account, self._start(account.name, len(self._accounts)), lock))

    def _stop(self, old: list[_Watched]) -> None:
        end_all([one.worker for one in old])
        for one in old:
            one.lock.close()
        self._watched = [one for one in self._watched if one not in old]
