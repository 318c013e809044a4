"""What a user means by moving a message between folders. The folders are known by the same names as in sweeps."""

import re
from typing import NamedTuple

from spamnb.engine import Entry
from spamnb.items import Label
from spamnb.mail.headers import block_end
from spamnb.sources.kinds import HAM_KINDS, SPECIAL_USES, Kind, Listed, kinds_of
from spamnb.sources.names import folder_name

_STAMPED_SPAM = re.compile(rb"(?im)^x-spamnb:[ \t]*spam\b")


class Move(NamedTuple):
    """Each folder is given by its name, or by its special use, such as '\\Trash'."""

    source: str
    """Empty for an upload, which is how mbsync and Outlook move a message."""
    target: str

    def label(self, raw: bytes, learned: Entry | None) -> Label | None:
        """Return the label that the move gives a message, if any. `learned` is the user's label of it so far."""
        source, target = _kind(self.source) if self.source else "upload", _kind(self.target)
        is_spam_so_far = learned.label == "spam" if learned else bool(_STAMPED_SPAM.search(raw, 0, block_end(raw)))
        if target == "junk":
            return None if source == "junk" or (source == "upload" and is_spam_so_far) else "spam"
        if source == "junk":
            return "ham" if target in HAM_KINDS else None
        # Spam may come back by way of Trash. Elsewhere than in the inbox, an upload of it may be only a backup.
        return "ham" if is_spam_so_far and source not in HAM_KINDS and self.target.upper() == "INBOX" else None


def _kind(folder: str) -> Kind | None:
    # Dovecot separates the levels with a dot or a slash, as the admin has chosen.
    levels = tuple(re.split(r"[./]", folder_name(folder)))
    return kinds_of({folder: Listed(levels, SPECIAL_USES.get(folder.lower()))})[folder]
