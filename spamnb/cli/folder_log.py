"""Tells how `train` used each folder within a mailbox, and gathers the sent mail that it left out."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain

from spamnb.cli.shared import common
from spamnb.cli.shared.base import warn
from spamnb.engine import Engine
from spamnb.items import DIGEST_DOMAIN, Item, Label, Skip
from spamnb.mail.email import Email
from spamnb.mail.headers import block_end
from spamnb.sources import names
from spamnb.sources.containers import Missed
from spamnb.sources.request import Source
from spamnb.sources.takeout import SentSkip
from spamnb.util.display import counted


class FolderLog:
    """Counts the messages of each Maildir folder as they go by, and notes the sent mail that was left out."""

    def __init__(self) -> None:
        self._read: Counter[tuple[str, Label | None]] = Counter()
        self._sent_files: list[Source] = []
        self._sent_headers: list[bytes] = []
        self._ham_among_spam = ""
        self.has_missed_mail = False
        """Whether a folder or file could not be opened, or is stored in a form that cannot be read."""

    def watch(self, items: Iterable[Item | Skip]) -> Iterator[Item | Skip]:
        """Yield the items, and count them. spamnb's own digests are left out of the ham."""
        for item in items:
            if isinstance(item, Item) and item.label == "ham" and _is_digest(item.raw):
                # A digest quotes spam. Forging one gains nothing: the message is merely not learned as ham.
                item = Skip(item.source, "a digest from spamnb")
            if isinstance(item, Item):
                parent = item.source.rpartition("/")[0]
                if parent.endswith(("/cur", "/new")):
                    self._read[parent.rpartition("/")[0], item.label] += 1
            elif isinstance(item, Missed):
                self.has_missed_mail = True
            elif item.reason == names.NOT_SPAM:
                self._ham_among_spam = self._ham_among_spam or item.source
            elif isinstance(item, SentSkip):
                self._sent_headers.append(item.header)
            elif item.reason.endswith(names.NOT_HAM["sent"]) and os.path.isfile(item.source):
                self._sent_files.append(Source(item.source))
            yield item

    def tell(self) -> None:
        """Print each folder's label and number of messages, and warn of any ham that was given as spam."""
        if self._ham_among_spam:
            warn(
                f"warning: a path that is given as spam holds ham, such as {self._ham_among_spam}. That ham was "
                "left out. To learn it too, give each ham folder with --ham and each spam folder with --spam"
            )
        for (folder, label), number in self._read.items():
            common.say(f"{names.folder_name(folder)}: used as {label} ({counted(number, 'message')})")

    def record_sent(self, engine: Engine) -> None:
        """Record the recipients of the sent mail as correspondents."""
        engine.record_sent(map(Email, chain(self._sent_headers, self._read_sent_files())))

    def _read_sent_files(self) -> Iterator[bytes]:
        for source in self._sent_files:
            for item in common.read([source], {}, labelled=False):
                if isinstance(item, Item):
                    yield item.raw
                elif item.is_error:
                    self.has_missed_mail |= isinstance(item, Missed)
                    warn(f"{item.source}: {item.reason}")


def _is_digest(raw: bytes) -> bool:
    return f"<digest@{DIGEST_DOMAIN}>".encode() in raw[: block_end(raw)]
