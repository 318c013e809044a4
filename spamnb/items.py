"""What flows from a source to a model: messages, and notes of what could not be read."""

import re
from typing import Literal, NamedTuple

Label = Literal["ham", "spam"]
LABELS: tuple[Label, Label] = ("ham", "spam")

# Where a label came from: a folder, as in `train`; a person, about that one message; or spamnb's own verdict.
Origin = Literal["training", "person", "automatic"]
ORIGINS: tuple[Origin, ...] = ("training", "person", "automatic")
# A user's name has no slash and no leading dot, so that their model cannot lie outside the users' folder.
USER_NAME = re.compile(r"[A-Za-z0-9_][A-Za-z0-9_.@+-]{0,127}")
# The domain that `spamnb digest` writes from. Mail can never be sent to it (RFC 2606).
DIGEST_DOMAIN = "spamnb.invalid"


class Envelope(NamedTuple):
    """What a front end knows of a message beyond its bytes."""

    user: str = ""
    """The user whose own model judges it."""
    sender: str = ""
    recipients: tuple[str, ...] = ()
    authenticated_as: str = ""
    """Who signed in to the mail server to send it."""
    copies: tuple[bytes, ...] = ()
    """The digests of the message's copies in a mailbox. The first is the one that the mailbox knows it by."""
    via: str = ""
    """The name of the front end. If it is given, and a history is kept, the verdict or training is recorded."""
    source: str = ""
    """Where the message is, such as a file's name or a queue ID."""
    delivery: str = ""
    """Names one delivery, so that a run that is repeated replaces its rows in the history."""
    milter_of: str | None = None
    """From a milter, its mail server's name, or '' if it was told none. That server has yet to add its Received."""


NO_ENVELOPE = Envelope()


class Item(NamedTuple):
    """A message as a source gives it: where it is, its bytes, and its label if the source has one."""

    source: str
    raw: bytes
    label: Label | None = None


class Skip(NamedTuple):
    """Something in a source that was not read, and why."""

    source: str
    reason: str
    is_error: bool = False
    """False for something that is not a message, or is skipped on purpose."""


def user_name(written: str, *, local_part: bool) -> str:
    """Return the one name of the user that an address or another name belongs to.

    Ada+news@Example.org gives ada@example.org, or with `local_part` just ada. Without `local_part`, a name that is
    not an address stays as it is: it may be an application's ID, in which letter case and '+' matter.
    """
    if not (local_part or "@" in written):
        return written
    local, at, domain = written.lower().rstrip(".").partition("@")
    # An empty name would stand for the site itself.
    return local.partition("+")[0] + ("" if local_part else at + domain) or written


def size_of(item: Item | Skip) -> int:
    """The size of the message in bytes."""
    return len(item.raw) if isinstance(item, Item) else 0
