"""Finds the state of a Maildir that has moved.

A state is named after the inbox's real path. That changes when the Maildir is moved, or is replaced by a symbolic
link. With a new state, training would learn the mail that spamnb itself moved to Junk.
"""

from contextlib import suppress

from spamnb.errors import SpamnbError
from spamnb.mail.canonical import canonical, digest
from spamnb.mailboxes.mailbox import Fetched
from spamnb.mailboxes.maildir.mailbox import OWN_MARK, Maildir, read_file
from spamnb.mailboxes.state import State

_MOST_COMPARED = 10


def take_over_state(maildir: Maildir, state: State) -> None:
    """If the state is blank, fill it with a copy of the model's other state that knows these files best, if any."""
    if not state.is_blank() or not (others := state.other_maildirs()):
        return
    files, best, most = maildir.all_files(), None, 0
    for read_other in others:
        # Another mailbox's damaged state must not stop this run.
        with suppress(SpamnbError), read_other() as other:
            if (number := _files_in_common(files, other)) > most:
                best, most = read_other, number
    if best:
        with best() as other:
            state.replace_with(other)


def _files_in_common(files: dict[bytes, str], other: State) -> int:
    """Return how many of the files the other state has examined, or 0 if it seems to belong to another Maildir."""
    examined = other.examined_files()
    common = sorted(examined & files.keys())
    # The owner may have carried a few files over from another Maildir. A name that spamnb gave is reason enough,
    # because that file must not be learned.
    if 2 * len(common) < min(len(examined), len(files)) and not any(OWN_MARK in name for name in common):
        return 0
    # A script may give the files of every Maildir the same names, such as 1, 2 and 3.
    return len(common) if any(_is_known(files[name], other) for name in common[:_MOST_COMPARED]) else 0


def _is_known(path: str, other: State) -> bool:
    try:
        message = read_file(0, path, header_only=False)
    except Exception:  # Each decompressor raises its own kinds.
        return False
    return isinstance(message, Fetched) and other.has_copy(digest(canonical(message.raw)))
