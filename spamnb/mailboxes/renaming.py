"""Notices that Junk or the unsure folder has been renamed.

Its mail then turns up in a new folder of the owner's, and would all pass for rescued.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from spamnb.mailboxes import finding
from spamnb.mailboxes.mailbox import FolderError, Mailbox
from spamnb.mailboxes.roles import Roles
from spamnb.mailboxes.state import State

_MOST_READ = 20
# A server makes a new Junk at once, so there a rename looks like a move of all its mail. So few may be a rescue.
_FEWEST_IN_JUNK = 5


def renamed_targets(mailbox: Mailbox, state: State, roles: Roles, new: Collection[str]) -> Iterator[tuple[str, str]]:
    """Yield the old name and the new name of each such folder among the `new` ones."""
    candidates = [name for name in roles.ham if name in new]
    for target in sorted(state.targets()) if candidates else ():
        held = state.digests_in(target)
        if held and _has_gone(mailbox, state, roles, target, held):
            yield from ((target, name) for name in candidates if _holds_most(mailbox, state, name, held))


def _has_gone(mailbox: Mailbox, state: State, roles: Roles, target: str, held: set[bytes]) -> bool:
    if target not in roles.found:
        return True
    if target != roles.junk or len(held) < _FEWEST_IN_JUNK:
        return False
    mailbox.open(target)
    oldest = sorted(mailbox.contents().present)[:_MOST_READ]
    return not any(mail.digest in held for mail in finding.read(mailbox, state, target, oldest))


def _holds_most(mailbox: Mailbox, state: State, name: str, held: set[bytes]) -> bool:
    """Return whether a folder seems to hold most of these messages. Only its newest are read."""
    with suppress(FolderError):
        mailbox.open(name)
        uids = sorted(mailbox.contents().present)
        newest = uids[-_MOST_READ:]
        known = sum(mail.digest in held for mail in finding.read(mailbox, state, name, newest))
        return 2 * known * len(uids) > len(held) * len(newest)
    return False
