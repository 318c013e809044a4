"""Counts the mail that waits for its owner to look at it."""

from spamnb.engine import Engine
from spamnb.mailboxes import copies
from spamnb.mailboxes.mailbox import INBOX
from spamnb.mailboxes.roles import Roles
from spamnb.mailboxes.state import Doubt, State


def unsure(state: State, engine: Engine, roles: Roles) -> int:
    """Return how many messages were judged unsure, and have been neither filed nor labelled since."""
    return _unlabelled(state, engine, Doubt.UNSURE, [INBOX, *state.targets() - {roles.junk}])


def perhaps_wanted(state: State, engine: Engine, roles: Roles) -> int:
    """Return how many messages in Junk look like ham, and have not been labelled since."""
    return _unlabelled(state, engine, Doubt.NOT_SPAM, [roles.junk])


def _unlabelled(state: State, engine: Engine, doubt: Doubt, folders: list[str]) -> int:
    doubted = {digest for name in folders for digest in state.doubted_in(name, doubt)}
    messages = {copy: digest for digest in doubted for copy in copies.digests(state, digest)}
    # The model may be on a network, so it is asked once for them all.
    entries = engine.entries(list(messages)) if messages else []
    labelled = {
        digest
        for digest, entry in zip(messages.values(), entries, strict=True)
        if entry and entry.origin != "automatic"
    }
    return len(doubted - labelled)
