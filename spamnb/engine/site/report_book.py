"""Stores the spam reports of a site's users, with the messages that the site may have to learn or unlearn."""

import json
import zlib
from collections.abc import Iterable
from typing import Literal, NamedTuple

from spamnb.store.records import Records

_REPORTS, _MESSAGES = "reports", "messages"


class SpamReport(NamedTuple):
    """One user's word that one message is spam."""

    user: str
    digest: bytes
    sketch: bytes
    time: float
    sender: str
    subject: str
    state: Literal["waiting", "learned", "undone"] = "waiting"
    lesson: str = ""
    """The ID of the site's lesson that it is part of, unless it is waiting."""

    def key(self) -> bytes:
        """Return what tells it from every other report."""
        return self.digest + self.user.encode()


class ReportBook:
    """The reports as they were when the book was opened, and the changes that `save` will store."""

    def __init__(self, records: Records) -> None:
        self._records = records
        self._reports = {report.key(): report for report in map(_decoded, records.table(_REPORTS).values())}
        self._changes: dict[tuple[str, bytes], bytes | None] = {}

    def all(self) -> list[SpamReport]:
        """Return the reports, oldest first."""
        return sorted(self._reports.values(), key=lambda report: report.time)

    def message(self, report: SpamReport) -> bytes | None:
        """Return the reported message, if it was kept."""
        place = _MESSAGES, report.key()
        stored = self._changes[place] if place in self._changes else self._records.get(*place)
        return zlib.decompress(stored) if stored else None

    def put(self, report: SpamReport, message: bytes | None = None) -> None:
        """Add or replace a report. An undone one keeps no message."""
        self._reports[report.key()] = report
        self._changes[_REPORTS, report.key()] = _encoded(report)
        if message or report.state == "undone":
            self._changes[_MESSAGES, report.key()] = zlib.compress(message) if message else None

    def delete(self, reports: Iterable[SpamReport]) -> None:
        """Delete these reports and their messages."""
        for key in [report.key() for report in reports]:
            self._reports.pop(key, None)
            self._changes |= {(_REPORTS, key): None, (_MESSAGES, key): None}

    def save(self) -> None:
        """Store all the changes as one step."""
        self._records.write(self._changes)
        self._changes = {}


def _encoded(report: SpamReport) -> bytes:
    return json.dumps(report._asdict(), default=bytes.hex).encode()


def _decoded(stored: bytes) -> SpamReport:
    fields = json.loads(stored)
    return SpamReport(**fields | {name: bytes.fromhex(fields[name]) for name in ("digest", "sketch")})
