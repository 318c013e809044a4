"""Self-training (--quiet-learning): learns from the mail that its owner leaves alone.

Mail that is read and kept for some days is ham, and mail that stays in Junk for as long is spam.
"""

import time
from collections.abc import Iterator

from spamnb.items import Label
from spamnb.mailboxes import junk_keywords
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.lessons import Lesson
from spamnb.mailboxes.session import FolderScan, Session
from spamnb.mailboxes.state import Doubt

# A week lets those who look through Junk at weekends rescue what they want first.
DAYS = 7
_DAY_SECONDS = 86_400


class SelfTraining:
    """Keeps a timer for each message, and gives lessons when the timers run out.

    A timer starts when a sweep first sees the message read or in Junk, since its own dates do not say when that was.
    """

    def __init__(self, session: Session, days: float | None) -> None:
        """Self-training is off if `days` is None."""
        self._session, self._execute, self._days = session, session.state.execute, days

    def expect(self, mail: Mail, label: Label) -> None:
        """Record the label that a message will be learned with if it is left alone."""
        if self._days is not None:
            self._execute("UPDATE examined SET awaits = ? WHERE folder = ? AND uid = ?", [label, mail.folder, mail.uid])

    def update_timers(self, scan: FolderScan) -> None:
        """Start the timers of spam and of read ham, and clear those of ham that is unread again."""
        query = "SELECT uid, awaits, since FROM examined WHERE folder = ? AND awaits IS NOT NULL"
        for uid, label, since in self._execute(query, [scan.folder.name]).fetchall():
            runs = label == "spam" or uid not in scan.contents.unread
            if runs != (since is not None):
                values = [time.time() if runs else None, scan.folder.name, uid]
                self._execute("UPDATE examined SET since = ? WHERE folder = ? AND uid = ?", values)

    def due(self, folder: str) -> dict[int, Label]:
        """Return the label of each message whose timer has run out, by UID."""
        if self._days is None:
            return {}
        query = "SELECT uid, awaits FROM examined WHERE folder = ? AND awaits IS NOT NULL AND since <= ?"
        return dict(self._execute(query, [folder, time.time() - self._days * _DAY_SECONDS]))

    def lessons(self, scan: FolderScan) -> Iterator[Lesson]:
        """Yield the lessons that are due in the open folder."""
        name, due = scan.folder.name, self.due(scan.folder.name)
        against = {label: junk_keywords.against(scan.contents.keywords, label) for label in set(due.values())}
        for mail in self._session.read(name, due):
            label = due[mail.uid]
            self._session.state.mark_examined(name, mail.uid, mail.digest)
            is_in_doubt = mail.uid in against[label] or self._session.state.has_doubt(mail.digest, Doubt.about(label))
            if is_in_doubt or self._session.lessons.learned_as(mail.digest):
                continue
            # Owners mostly overlook spam that was 'unsure', and learning that as ham would let much more through.
            if self._session.opinion(mail) == label:
                how = "read and kept" if label == "ham" else f"left in {name}"
                yield Lesson(mail, label, "automatic", f"{how} for {self._days:g} days")
