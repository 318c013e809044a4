"""Finds messages in a mailbox by their digests, even if they have been moved since the last sweep."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from spamnb.mailboxes import copies
from spamnb.mailboxes.copies import Mail
from spamnb.mailboxes.mailbox import INBOX, Contents, Fetched, Folder, FolderError, Mailbox
from spamnb.mailboxes.roles import Roles
from spamnb.mailboxes.state import State

# Somebody is waiting, so only this many of a folder's new messages are looked through. A sweep reads the rest.
_MOST_ARRIVALS = 300


class Found(NamedTuple):
    """One copy of a message, where it is now."""

    mail: Mail
    is_unread: bool
    is_on_record: bool
    """False if it has been moved here since the last sweep."""


def recorded_places(state: State, digest: bytes) -> list[tuple[str, int]]:
    """Return the folder and UID of each copy of a message, as the last sweep saw them; the likeliest first."""
    # A sweep looks at its targets again after its moves, and at the inbox only the next time.
    order = "folder NOT IN targets, folder != 'INBOX', folder LIKE '[%', folder, uid"
    return state.execute(f"SELECT folder, uid FROM examined WHERE digest = ? ORDER BY {order}", [digest]).fetchall()


def forget_copy(state: State, folder: str, uid: int) -> None:
    """Take a copy off the record. If it is still there, the next sweep meets it as new."""
    state.execute("DELETE FROM examined WHERE folder = ? AND uid = ?", [folder, uid])
    state.mark_up_to_date(folder, b"")


def find(mailbox: Mailbox, state: State, roles: Roles, digests: Collection[bytes]) -> Iterator[Found]:
    """Yield the copies of these messages. It marks nothing as examined, so the next sweep misses nothing."""
    recorded: defaultdict[str, set[int]] = defaultdict(set)
    for digest in digests:
        for name, uid in recorded_places(state, digest):
            recorded[name].add(uid)
    searched = dict.fromkeys([INBOX, roles.junk, roles.unsure or INBOX, *roles.spam, *roles.ham])
    wanted, missing = set(digests), set(digests)
    for name in searched | recorded:
        if name in recorded and name in roles.found:
            mailbox.open(name)
            contents = mailbox.contents()
            for uid in recorded[name] - contents.present:
                forget_copy(state, name, uid)
            for mail in read(mailbox, state, name, recorded[name] & contents.present):
                if mail.digest in wanted:
                    # A message that stays in All Mail may have been given another label.
                    if not roles.is_all_mail(name):
                        missing.discard(mail.digest)
                    yield Found(mail, mail.uid in contents.unread, True)
    for name in filter(roles.found.__contains__, searched):
        if not missing:
            return
        with suppress(FolderError):
            folder, contents = mailbox.open(name), mailbox.contents()
            for mail in read(mailbox, state, name, _arrivals(state, folder, contents)):
                if mail.digest in missing:
                    missing.remove(mail.digest)
                    yield Found(mail, mail.uid in contents.unread, False)


def read(mailbox: Mailbox, state: State, folder: str, uids: Iterable[int]) -> Iterator[Mail]:
    """Yield those of the open folder's messages that can be fetched."""
    for result in mailbox.fetch(uids):
        if isinstance(result, Fetched):
            yield copies.recognise(state, folder, mailbox.source(folder, result.uid), result)


def _arrivals(state: State, folder: Folder, contents: Contents) -> list[int]:
    known = state.execute("SELECT first_new FROM folders WHERE name = ? AND validity = ?", folder[:2]).fetchone()
    if not known:
        return sorted(contents.present)[-_MOST_ARRIVALS:]
    examined = {uid for (uid,) in state.execute("SELECT uid FROM examined WHERE folder = ?", [folder.name])}
    return sorted(uid for uid in contents.present - examined if uid >= known[0])[-_MOST_ARRIVALS:]
