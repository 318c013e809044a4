"""One saved account at the desk: the ways into it, and the messages that are kept from call to call."""

import logging
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import NamedTuple

from spamnb import limits
from spamnb.accounts.places import Link
from spamnb.accounts.records import Records
from spamnb.accounts.saved import SavedAccount, choices_of, password_from_environment
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.errors import SignInError, SpamnbError, UnreachableError
from spamnb.history import HistorySettings
from spamnb.lists import Lists
from spamnb.mailboxes import finding, refiling, review, state_file
from spamnb.mailboxes.mailbox import FolderError, Mailbox
from spamnb.mailboxes.roles import Roles
from spamnb.mailboxes.state import State

FAILURES = (SpamnbError, OSError)
"""What one account may raise, while the others go on."""
_LOCK_SECONDS = 10
# Providers lock an account after a run of wrong passwords, and each try at a dead server makes a page wait.
_PAUSE_AFTER_REFUSAL, _PAUSE_AFTER_OUTAGE = 900, 15
_KEPT_BYTES = 128 * limits.MB
_FILE_TIME_SECONDS = 0.02


class Access(NamedTuple):
    """An open mailbox."""

    mailbox: Mailbox
    state: State
    roles: Roles


class Sighting(NamedTuple):
    """What was found when a message was last looked for."""

    raw: bytes
    """Empty if it was gone."""
    folder: str
    recorded: list[tuple[str, int]]
    """Where the state then placed it. Once that changes, the state is the newer of the two."""
    time: float


class DeskAccount:
    """A saved account. Threads may share it."""

    def __init__(self, saved: SavedAccount, config: Config, engine: Engine) -> None:
        self.name, self.engine = saved.name, engine
        self.saved, self._config = saved, config
        self._sightings: dict[bytes, Sighting] = {}
        self._failure: tuple[float, SpamnbError] | None = None
        self._fetching, self._changes = threading.Lock(), 0

    def reconfigured(self, config: Config, engine: Engine) -> "DeskAccount":
        """Take up other cut-offs and lists, and keep the messages that were fetched."""
        self._config, self.engine, self._failure = config, engine, None
        return self

    def lists(self) -> Lists:
        """Return the allow and block lists that apply to its mail."""
        return self._config.lists()

    def records(self) -> Records:
        """Return what `status` reads of this account."""
        return Records(self.engine, self.saved.place(self._config))

    def state_name(self) -> str:
        """Return what identifies the mailbox."""
        return self.saved.place(self._config).state_name()

    def reading(self) -> AbstractContextManager[State]:
        """Give the state to read, without its lock and without asking any server."""
        return state_file.reading(self.engine, self.state_name())

    @contextmanager
    def changing(self) -> Iterator[Access]:
        """Sign in, and then take the state's lock. Raises BusyError if a sweep keeps that for long."""
        # A person has asked for this, so a server that was down is tried again at once.
        if (failure := self._failure) and not isinstance(failure[1], SignInError):
            self._failure = None
        with self._linked() as link, link.opened(self.engine, dry_run=False, wait_seconds=_LOCK_SECONDS) as opened:
            refiling.finish_interrupted(*opened)
            try:
                access = self._access(*opened)
                yield access
            finally:
                self._changes += 1
            self.records().note_waiting(
                to_review=review.unsure(access.state, self.engine, access.roles),
                perhaps_wanted=review.perhaps_wanted(access.state, self.engine, access.roles),
            )

    def fetch(self, digests: Collection[bytes], *, fresh_seconds: float | None = None) -> None:
        """Look for the messages that are not kept, or that were last seen more than `fresh_seconds` ago."""
        with self._fetching:
            with self.reading() as saved:
                due = [digest for digest in digests if self._is_due(saved, digest, fresh_seconds)]
            if not due:
                return
            with self._linked() as link, link.opened(self.engine, dry_run=True) as opened:
                access, missing = self._access(*opened), set(due)
                recorded = {digest: finding.recorded_places(access.state, digest) for digest in due}
                for found in finding.find(*access, due):
                    if found.mail.digest in missing:
                        missing.remove(found.mail.digest)
                        self._keep(found.mail.digest, found.mail.raw, found.mail.folder, recorded[found.mail.digest])
                for digest in missing:
                    self._keep(digest, b"", "", recorded[digest])

    def raw(self, digest: bytes) -> bytes:
        """Return a message that is kept, or else b''."""
        sighting = self._sightings.get(digest)
        return sighting.raw if sighting else b""

    def folder(self, saved: State, digest: bytes) -> str:
        """Return where a message was last seen, by the desk or by a sweep; '' if it was gone."""
        sighting, recorded = self._sightings.get(digest), finding.recorded_places(saved, digest)
        if sighting and sighting.recorded == recorded:
            return sighting.folder
        return recorded[0][0] if recorded else ""

    def version(self) -> object:
        """Return a value that equals an earlier one only if the model, the state and the history are as they were."""
        paths = state_file.path_of(self.engine, self.state_name()), self.engine.admin.history_path()
        times = [path.stat().st_mtime if path.exists() else 0 for path in paths]
        # A file's time is too coarse to show a second change that comes at once.
        if max(times) > time.time() - _FILE_TIME_SECONDS:
            return object()
        return self.engine.admin.version(), times, self._changes

    def messages(self, digests: Collection[bytes]) -> dict[bytes, bytes]:
        """Return those of the messages that are kept, by digest."""
        return {digest: raw for digest in digests if (raw := self.raw(digest))}

    def _is_due(self, saved: State, digest: bytes, fresh_seconds: float | None) -> bool:
        sighting = self._sightings.get(digest)
        if sighting is None:
            # What a sweep found to be gone is looked for only on request.
            return fresh_seconds == 0 or bool(finding.recorded_places(saved, digest))
        if fresh_seconds is not None and time.monotonic() - sighting.time >= fresh_seconds:
            return True
        return not sighting.raw and bool(self.folder(saved, digest))

    def _keep(self, digest: bytes, raw: bytes, folder: str, recorded: list[tuple[str, int]]) -> None:
        self._sightings.pop(digest, None)
        self._sightings[digest] = Sighting(raw, folder, recorded, time.monotonic())
        size = sum(len(sighting.raw) for sighting in self._sightings.values())
        while size > _KEPT_BYTES and len(self._sightings) > 1:
            size -= len(self._sightings.pop(next(iter(self._sightings))).raw)

    def _access(self, mailbox: Mailbox, saved: State) -> Access:
        return Access(mailbox, saved, Roles(mailbox, choices_of(self.saved.settings), saved.targets()))

    @contextmanager
    def _linked(self) -> Iterator[Link]:
        if (failure := self._failure) and time.monotonic() < failure[0]:
            raise failure[1].with_traceback(None)
        place = self.saved.place(self._config)
        place.check()
        try:
            with place.linked(lambda: password_from_environment(self._config)) as link:
                yield link
        except (SignInError, UnreachableError) as error:
            if not isinstance(error, FolderError):
                pause = _PAUSE_AFTER_REFUSAL if isinstance(error, SignInError) else _PAUSE_AFTER_OUTAGE
                self._failure = time.monotonic() + pause, error
            raise


def engine_for(model: str, base: str | None, config: Config) -> Engine:
    """Return an engine that judges and records as a sweep's does."""
    return Engine.open(
        model,
        base=config.base_path(base),
        cutoffs=config.cutoffs(),
        lists=config.lists(),
        history=HistorySettings(config.history_days(), is_chosen=config.sets("history_days")),
        warn=lambda text: logging.getLogger("spamnb").warning("spamnb: warning: %s", text),
    )
