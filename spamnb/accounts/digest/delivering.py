"""Delivers an account's digest, and remembers when. The record is a file beside the model, and holds two times."""

import json
import time
from typing import NamedTuple

from spamnb.accounts.digest.gathering import News, desk_of, gather
from spamnb.accounts.digest.writing import digest_of
from spamnb.accounts.records import Records
from spamnb.accounts.saved import SavedAccount
from spamnb.config import Config
from spamnb.util import files

_DAY = 86_400
_WEEK = 7 * _DAY


class _Record(NamedTuple):
    week_began: float
    covered_until: float
    """The next digest lists the mail from this time on."""


class Digests:
    """The digests of one saved account."""

    def __init__(self, config: Config, account: SavedAccount) -> None:
        self._config, self._account = config, account
        engine, place = account.engine(config), account.place(config)
        self._sweeps, self._model = Records(engine, place), engine.admin.companion("")
        self._work = engine.health.record
        self._path = engine.admin.companion(f".{place.key()}.digest.json")

    def news(self, days: float | None = None) -> News:
        """Return what has happened since the last delivered digest, or in the last `days`. It changes nothing."""
        return gather(desk_of(self._config, self._account), self._account.name, self._since(days))

    def deliver(self, days: float | None = None) -> News:
        """Put the digest into the inbox, unless it has nothing to report, and return its news."""
        with self._work.doing("digest", self._account.name), files.locked(self._path):
            return self._deliver(days)

    def deliver_if_due(self) -> News | None:
        """The same, if a week has passed since the last delivery or, before any, since the first call."""
        with files.locked(self._path):
            now, record = time.time(), self._read()
            # A time in the future comes from a clock that was wrong, and must not hold up the digests.
            if record is None or record.week_began > now + _DAY:
                self._write(_Record(now, now - _WEEK))
            elif now - record.week_began >= _WEEK:
                with self._work.doing("digest", self._account.name):
                    return self._deliver(None)
        return None

    def _deliver(self, days: float | None) -> News:
        now, since, due_from = time.time(), self._since(days), self._since(None)
        # Another filter's junk is dated by its arrival, and is not known until a sweep has seen it.
        known_until = min(self._sweeps.read().swept or now, now)
        desk = desk_of(self._config, self._account)
        news = gather(desk, self._account.name, since)
        if not news.is_empty():
            desk.deliver(digest_of([news], self._account.settings.get("user", "")), self._account.name)
        # A digest of fewer days leaves the mail before them for the next one.
        self._write(_Record(now, max(known_until, due_from) if since <= due_from else due_from))
        return news

    def _since(self, days: float | None) -> float:
        now, record = time.time(), self._read()
        if days is not None:
            return now - days * _DAY
        return record.covered_until if record and record.covered_until <= now else now - _WEEK

    def _read(self) -> _Record | None:
        """A damaged record counts as none."""
        try:
            stored = json.loads(self._path.read_bytes())
            record = _Record(*(float(stored[name]) for name in _Record._fields))
        except (FileNotFoundError, NotADirectoryError, ValueError, LookupError, TypeError):
            return None
        return record if all(value >= 0 for value in record) else None

    def _write(self, record: _Record) -> None:
        with files.replacing(self._path, like=self._model) as stream:
            stream.write(json.dumps(record._asdict()).encode())
