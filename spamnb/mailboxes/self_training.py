"""Quiet learning: mail that the owner has read and kept for some days is ham, and what lies in Junk as long is spam."""

import time
from collections.abc import Iterator

from spamnb.errors import LimitError
from spamnb.items import Label
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.session import FolderScan, Session

# A week lets those who look through Junk at weekends rescue what they want first.
DAYS = 7
_DAY_SECONDS = 86_400


class SelfTraining:
    """Days are counted from when a sweep first saw the message read, or in Junk: its own dates say nothing of that."""

    def __init__(self, session: Session, days: float | None) -> None:
        """With `days` of None, it is switched off."""
        self._session, self._execute, self._days = session, session.state.execute, days

    def expect(self, mail: Mail, label: Label) -> None:
        if self._days is not None:
            self._execute("UPDATE examined SET awaits = ? WHERE folder = ? AND uid = ?", [label, mail.folder, mail.uid])

    def update_timers(self, scan: FolderScan) -> None:
        query = "SELECT uid, awaits, since FROM examined WHERE folder = ? AND awaits IS NOT NULL"
        for uid, label, since in self._execute(query, [scan.folder.name]).fetchall():
            runs = label == "spam" or uid not in scan.contents.unread
            if runs != (since is not None):
                values = [time.time() if runs else None, scan.folder.name, uid]
                self._execute("UPDATE examined SET since = ? WHERE folder = ? AND uid = ?", values)

    def due(self, folder: str) -> dict[int, Label]:
        if self._days is None:
            return {}
        query = "SELECT uid, awaits FROM examined WHERE folder = ? AND awaits IS NOT NULL AND since <= ?"
        return dict(self._execute(query, [folder, time.time() - self._days * _DAY_SECONDS]))

    def lessons(self, scan: FolderScan) -> Iterator[Lesson]:
        """Those that are due in the open folder."""
        name, due = scan.folder.name, self.due(scan.folder.name)
        for mail in self._session.read(name, due):
            label = due[mail.uid]
            self._session.state.mark_examined(name, mail.uid, mail.digest)
            is_unlabelled = not (self._session.lessons.learned_as(mail.digest) or mail.uid in scan.contents.not_junk)
            if is_unlabelled and self._agrees(mail, label):
                how = "read and kept" if label == "ham" else f"left in {name}"
                yield Lesson(mail, label, "automatic", f"{how} for {self._days:g} days")

    def _agrees(self, mail: Mail, label: Label) -> bool:
        """What an owner overlooks is mostly spam that was 'unsure'. Learned as ham, it lets much more through."""
        try:
            return self._session.engine.classify(mail.raw).label == label
        except LimitError:
            return False
