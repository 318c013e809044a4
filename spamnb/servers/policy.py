"""What the admin has chosen, and the ways in which a request can be refused."""

from collections.abc import Sequence
from enum import Enum, auto
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from typing import NamedTuple

from spamnb.errors import LimitError, ModelError, SourceError, SpamnbError, UnreachableError, UserNameError, describe
from spamnb.items import user_name

PROTOCOLS = ("milter", "http", "spamd")
Network = IPv4Network | IPv6Network


class Policy(NamedTuple):
    """The options of `serve` that govern how requests are handled."""

    allowed: Sequence[Network]
    allow_tell: bool
    max_bytes: int
    timeout: float
    max_connections: int
    token: str
    reject_above: float | None
    quarantine_above: float | None
    observe: bool
    judge_authenticated: bool
    local_part_users: bool
    judge_at_delivery: bool
    aliases: Path | None
    fingerprint: str
    """The fingerprint of the settings file in force; empty if a change in it needs a restart."""

    def user_name(self, written: str) -> str:
        """Return the one name of the user that an address or another name belongs to."""
        return user_name(written, local_part=self.local_part_users)


class Cause(Enum):
    """The kinds of reason for which a request is refused."""

    FORBIDDEN = auto()
    BUSY = auto()
    SLOW = auto()
    TOO_LARGE = auto()
    MALFORMED = auto()
    UNREADABLE = auto()
    NO_MODEL = auto()
    FAILED = auto()


class Refusal(SpamnbError):
    """A request that is not carried out. Its text is logged, so it never quotes the request."""

    def __init__(self, cause: Cause, text: str) -> None:
        super().__init__(cause, text)
        self.cause, self.text = cause, text

    def __str__(self) -> str:
        return self.text


def refusal_for(error: Exception) -> Refusal:
    """Convert any exception from the engine to a Refusal."""
    match error:
        case Refusal():
            return error
        case UserNameError():
            return Refusal(Cause.FORBIDDEN, str(error))
        case LimitError():
            return Refusal(Cause.TOO_LARGE, str(error))
        case SourceError():
            return Refusal(Cause.UNREADABLE, str(error))
        case ModelError() | UnreachableError():
            return Refusal(Cause.NO_MODEL, str(error))
        case SpamnbError() | OSError():
            return Refusal(Cause.FAILED, describe(error))
    return Refusal(Cause.FAILED, type(error).__name__)
