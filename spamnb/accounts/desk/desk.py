"""The desk's calls, over all the saved accounts."""

import heapq
import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from spamnb.accounts.desk.account import FAILURES, DeskAccount, engine_for
from spamnb.accounts.desk.across import holders_of, known_to, noting, unknown
from spamnb.accounts.desk.changes import Changes
from spamnb.accounts.desk.entries import Entries, matches, name_of, on_record
from spamnb.accounts.desk.ranking import Fetch, Ranked, Ranking
from spamnb.accounts.desk.results import Counts, Entry, Labelled, Opened, Page
from spamnb.accounts.saved import saved_accounts
from spamnb.config import Config
from spamnb.engine import Engine
from spamnb.errors import SpamnbError
from spamnb.history.reader import digest_range
from spamnb.history.search import Search
from spamnb.history.weeks import Week, summed
from spamnb.items import LABELS, Envelope, Label
from spamnb.mail.email import Email
from spamnb.mailboxes import copies
from spamnb.mailboxes.mailbox import INBOX, Fetched
from spamnb.mailboxes.state import Status

_ID = re.compile(r"[0-9a-f]{1,32}")
_SEARCH_FRESH_SECONDS = 10


class Desk:
    """The mail of all the saved accounts. Threads may share a desk, and it holds no lock between calls.

    It takes up changes to the settings file by itself. `via` names the front end in the history.
    With `model`, it has only the accounts that use that model. `base` overrules that of the settings.
    """

    def __init__(
        self, config: Config, *, via: str = "review", model: str | None = None, base: str | None = None
    ) -> None:
        self._model, self._base = model, base
        self._loading, self._ranking_unsure = threading.Lock(), threading.Lock()
        self._known: list[DeskAccount] = []
        self._rankings: dict[DeskAccount, Ranking] = {}
        self._changes = Changes(self._accounts, self._rankings, via)
        self._load(config)

    # Lists

    def to_review(self, offset: int = 0, limit: int = 25) -> Page:
        """Unsure mail that nobody has labelled, the most useful to label first."""
        # A second caller waits for the work of the first, which it would otherwise repeat.
        with self._ranking_unsure:
            return self._page(Ranking.to_review, offset, limit)

    def junked(self, offset: int = 0, limit: int = 25, since: float = 0.0) -> Page:
        """The mail in Junk from the time `since` on that its owner has not labelled, the likeliest mistakes first."""
        return self._page(lambda ranking, fetch: ranking.junked(fetch, since), offset, limit)

    def doubtful(self, offset: int = 0, limit: int = 25) -> Page:
        """Learned messages that look mislabelled, and those that training left out as misfiled."""
        page = self._page(lambda ranking, _: ranking.doubtful(), offset, limit)
        # A model that has learned a message only repeats its label, for reasons that played no part in the doubt.
        return page._replace(entries=[one._replace(summary="") if one.learned_as else one for one in page.entries])

    def search(self, text: str, offset: int = 0, limit: int = 25) -> Page:
        """The history's messages that have each word of `text` in their sender or subject, or that ID; newest first.

        What another filter junked has no row in the history, so the newest of that is searched too.
        """
        accounts, problems, total, search = self._accounts(), dict[str, str](), 0, Search(text.split())
        found: list[tuple[float, bytes, Engine]] = []
        for engine in self._engines.values():
            with noting(problems, "The history"), engine.admin.history() as history:
                newest, count = history.search(search, offset + limit)
                found += [(time, digest, engine) for time, digest in newest]
                total += count
        for account in accounts:
            with noting(problems, account):
                junked = self._rankings[account].junked_off_record(partial(_fetch, account, problems))
                junked = [one for one in junked if matches(one.digest, account.raw(one.digest), search)]
                found += [(one.time, one.digest, account.engine) for one in junked]
                total += len(junked)
        shown = sorted(found, key=lambda one: one[0], reverse=True)[offset : offset + limit]
        entries: dict[tuple[bytes, Engine], Entry] = {}
        with noting(problems, "The history"):
            entries = {(digest, engine): on_record(engine, digest) for _, digest, engine in shown}
        for account in reversed(accounts):
            with noting(problems, account):
                its = known_to(account, [digest for digest, engine in entries if engine is account.engine])
                described = self._described(account, its, problems, _SEARCH_FRESH_SECONDS)
                entries |= {(digest, account.engine): entry for digest, entry in zip(its, described, strict=True)}
        return Page(list(entries.values()), total, list(problems.values()))

    def counts(self) -> Counts:
        """The length of each list, without asking any mail server. An account that fails counts for nothing."""
        counts = [Counts(0, 0, 0)]
        for account in self._accounts():
            with suppress(*FAILURES):
                counts.append(self._rankings[account].counts())
        return Counts(*map(sum, zip(*counts, strict=True)))

    def weeks(self) -> list[Week]:
        """What `stats` counts, summed over the accounts' models; the oldest week first."""
        self._accounts()
        weeks = []
        for engine in self._engines.values():
            with engine.admin.history() as history:
                weeks += history.weeks()
        return summed(weeks)

    # One message

    def find(self, start_of_id: str) -> str:
        """The whole ID that begins with these digits. Raises SpamnbError unless there is exactly one."""
        start, accounts, found = _checked(start_of_id), self._accounts(), set()
        for engine in self._engines.values():
            with engine.admin.history() as history:
                found.update(history.digests_starting(start, 2))
        for account in accounts:
            # What another filter junked has no row in the history.
            with suppress(*FAILURES), account.reading() as state:
                found.update(state.digests_between(*digest_range(start), 2))
        if not found:
            raise SpamnbError(f"no message has an ID that begins with {start}: 'spamnb history' lists the IDs")
        if len(found) > 1:
            raise SpamnbError(
                f"several messages have an ID that begins with {start}: give more of the ID. "
                "'spamnb history --format json' shows the whole ID, as 'message'"
            )
        return found.pop().hex()

    def entries(self, ids: Sequence[str]) -> list[Entry]:
        """Describe the messages that have these whole IDs, without asking any mail server."""
        holders = holders_of(self._accounts(), [bytes.fromhex(_checked(id)) for id in ids], {})
        return [entry for account, its in holders.items() for entry in self._entries.of(account, its, is_reached=True)]

    def open(self, id: str, *, top: int = 10) -> Opened:
        """Fetch and explain a message, which stays unread and goes on no record. Raises SpamnbError if it is gone."""
        digest = bytes.fromhex(self.find(id))
        problems: dict[str, str] = {}
        holders = holders_of(self._accounts(), [digest], problems)
        for account in holders:
            with noting(problems, account):
                (entry,) = self._described(account, [digest], problems, 0)
                if raw := account.raw(digest):
                    with account.reading() as state:
                        email = Email(raw, Envelope(copies=tuple(copies.digests(state, digest))))
                    return Opened(entry, raw, account.engine.explain(email, top=top))
        if problems or not holders:
            raise SpamnbError(" ".join(problems.values()) or unknown(digest))
        name = name_of(next(iter(holders)).engine, digest)
        raise SpamnbError(f"{name} is no longer in any folder that spamnb looks at.")

    # Changes

    def label(self, ids: Sequence[str], label: Label) -> Labelled:
        """Teach messages as their owner, move each to where it belongs, and judge the other unsure mail again."""
        if label not in LABELS:
            raise SpamnbError(f"{label!r} is not a label: give 'ham' or 'spam'")
        digests = list(
            dict.fromkeys(bytes.fromhex(id if len(id) == 32 else self.find(id)) for id in map(_checked, ids))
        )
        return self._changes.label(digests, label)

    def settle(self, entry: str) -> Labelled:
        """Judge again the unsure mail that a new entry of the allow or block list covers."""
        return self._changes.settle(entry)

    def undo(self, token: str) -> Labelled:
        """Undo one of this desk's latest changes. If an account fails, the result has a token for the rest."""
        return self._changes.undo(token)

    def deliver(self, raw: bytes, account: str | None = None) -> None:
        """Put spamnb's own message into an inbox, unread, so that it is never judged or learned.

        The inbox is that of the named account, or else of the first.
        """
        accounts = self._accounts()
        if not accounts:
            raise SpamnbError(f"no account is saved in {self._config.path}: run 'spamnb setup'")
        chosen = next((one for one in accounts if account in (None, one.name)), None)
        if chosen is None:
            names = ", ".join(one.name for one in accounts)
            raise SpamnbError(f"no account is called '{account}' in {self._config.path}: it has {names}")
        with chosen.changing() as (mailbox, state, _):
            # It is known by its whole content, so a sender gains nothing by imitating it.
            state.set_status(copies.recognise(state, INBOX, "", Fetched(0, raw, "")).digest, Status.OWN, "")
            state.commit()
            mailbox.deliver(raw)

    def _page(self, rank: Callable[[Ranking, Fetch], list[Ranked]], offset: int, limit: int) -> Page:
        problems: dict[str, str] = {}

        accounts, total = self._accounts(), 0
        first: list[tuple[Ranked, DeskAccount]] = []
        for account in accounts:
            with noting(problems, account):
                ranked = rank(self._rankings[account], partial(_fetch, account, problems))
                total += len(ranked)
                first += [(one, account) for one in heapq.nsmallest(offset + limit, ranked)]
        shown = sorted(first, key=lambda pair: pair[0])[offset : offset + limit]
        entries: dict[tuple[str, str], Entry] = {}
        for account in accounts:
            with noting(problems, account):
                its = [one.digest for one, its_account in shown if its_account is account]
                entries |= {(entry.id, account.name): entry for entry in self._described(account, its, problems)}
        found = ((entries.get((one.digest.hex(), account.name)), one.note) for one, account in shown)
        noted = [entry._replace(note=entry.note or note) for entry, note in found if entry]
        return Page(noted, total, list(problems.values()))

    def _described(
        self, account: DeskAccount, digests: list[bytes], problems: dict[str, str], fresh_seconds: float | None = None
    ) -> list[Entry]:
        _fetch(account, problems, digests, fresh_seconds)
        return self._entries.of(account, digests, is_reached=account.name not in problems)

    def _accounts(self) -> list[DeskAccount]:
        with self._loading:
            if _version_of(self._config.path) != self._settings_version:
                # As in a watch, settings that are broken leave the earlier ones in force. `status` reports them.
                with suppress(SpamnbError):
                    if (config := Config()).path == self._config.path:
                        self._load(config)
            return self._known

    def _load(self, config: Config) -> None:
        version, only = _version_of(config.path), self._model and _location(config.model_path(self._model))
        models = [(saved, _location(saved.model(config))) for saved in saved_accounts(config)]
        models = [(saved, model) for saved, model in models if not only or model == only]
        # The default model's history may know a message of a mailbox that is not saved.
        locations = dict.fromkeys([*(model for _, model in models), only or _location(config.model_path(None))])
        engines = {location: engine_for(location, self._base, config) for location in locations}
        accounts = []
        for saved, model in models:
            same = next((account for account in self._known if account.saved == saved), None)
            accounts.append(
                same.reconfigured(config, engines[model]) if same else DeskAccount(saved, config, engines[model])
            )
        # Another thread may still be at work on an account that is no longer saved.
        self._rankings |= {account: Ranking(account) for account in accounts}
        self._entries = Entries()
        self._config, self._settings_version, self._engines, self._known = config, version, engines, accounts


def _fetch(
    account: DeskAccount, problems: dict[str, str], digests: list[bytes], fresh_seconds: float | None = None
) -> None:
    if account.name not in problems:
        with noting(problems, account):
            account.fetch(digests, fresh_seconds=fresh_seconds)


def _checked(start_of_id: str) -> str:
    if not _ID.fullmatch(start := start_of_id.strip().lower()):
        raise SpamnbError(f"{start_of_id[:40]!r} is not a message's ID: 'spamnb history' lists IDs, such as 3fa9c1d2")
    return start


def _location(model: Path | str) -> str:
    return str(model.resolve()) if isinstance(model, Path) else model


def _version_of(path: Path) -> tuple[int, int, int] | None:
    with suppress(OSError):
        found = path.stat()
        return found.st_ino, found.st_mtime_ns, found.st_size
    return None
