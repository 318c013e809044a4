"""Gmail shows one message in the folder of each of its labels, and in All Mail, whether it was received or sent."""

from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.mailbox import INBOX, Fetched, Mailbox
from spamnb.mailboxes.roles import Roles


class OtherLabels:
    """Finds the mail that another of its labels rules out as ham, by the newest `limit` headers under each label."""

    def __init__(self, mailbox: Mailbox, roles: Roles, limit: int) -> None:
        self._mailbox, self._roles, self._limit = mailbox, roles, limit
        self._has_labels = any(map(roles.is_all_mail, roles.found))
        self._ruled_out: set[bytes] | None = None

    def rule_out(self, mail: Mail) -> bool:
        """Return whether a message of the open folder is also sent, skipped, unsure or unread in the inbox."""
        if not self._has_labels:
            return False
        if self._ruled_out is None:
            self._ruled_out = self._headers(INBOX, only_unread=True).union(*map(self._headers, self._roles.not_ham()))
            self._mailbox.open(mail.folder)
        return copies.header_digest(mail.raw) in self._ruled_out

    def _headers(self, name: str, *, only_unread: bool = False) -> set[bytes]:
        self._mailbox.open(name)
        contents = self._mailbox.contents()
        uids = sorted(contents.unread if only_unread else contents.present)[-self._limit :]
        headers = self._mailbox.fetch(uids, header_only=True)
        return {copies.header_digest(header.raw) for header in headers if isinstance(header, Fetched)}
