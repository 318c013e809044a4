"""Errors whose text is meant for the user: each names a cause and, where there is one, a remedy."""

import os
import shlex
import sys


class SpamnbError(Exception):
    """The base of every error that spamnb raises on purpose."""


class LimitError(SpamnbError):
    """Input is past one of the limits in `spamnb.limits`."""


class ModelError(SpamnbError):
    """A model cannot be read, written or used as asked."""


class MissingModelError(ModelError):
    """There is no file where the model should be."""


class DamagedModelError(ModelError):
    """A model does not match its checksums, or contradicts itself."""

    def __init__(self, name: object, damage: str) -> None:
        super().__init__(name, damage)
        self.name, self.damage = name, damage

    def __str__(self) -> str:
        return f"the model {self.name} is damaged ({self.damage}): run 'spamnb check --repair', or restore a backup"


class UnreachableError(SpamnbError):
    """A model's or a mailbox's server does not answer for now.

    This is not a ModelError, because a copy of the model that was loaded earlier cannot stand in for the server.
    """


class LostModelError(UnreachableError):
    """A model that was in use has gone. It may be put back, so no lesson may start a new one in its place."""

    def __init__(self, name: object) -> None:
        super().__init__(name)
        self.name = name

    def __str__(self) -> str:
        return (
            f"the model {self.name} has gone while spamnb was using it, so nothing can be learned: "
            "put it back, restore a backup or train it again"
        )


class LostUserModelError(LostModelError):
    """A user's model has gone, and not through `spamnb forget`."""

    def __init__(self, name: object, user: str) -> None:
        super().__init__(name)
        self.args, self.user = (name, user), user

    def __str__(self) -> str:
        return (
            f"{self.name} is missing, so this user's corrections are refused: "
            f"put it back, or let them start again with 'spamnb forget --user {self.user}'"
        )


class AccessError(SpamnbError):
    """An account cannot be entered until its owner does something. The cause and the remedy are kept apart."""

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause, self.remedy = cause, remedy

    def __str__(self) -> str:
        return f"{self.cause}: {self.remedy}"


class SignInError(AccessError):
    """A server has refused the user's name, password or token."""


class CertificateError(AccessError):
    """A server's certificate cannot be verified."""


class UserNameError(SpamnbError):
    """A user's name cannot be used as a model's name."""


class SourceError(SpamnbError):
    """A file, folder or table cannot be read as messages."""


def refuse_if_newer(name: object, kind: str, version: object, newest: int) -> None:
    """Raise ModelError if something stored has a later version than this release can read."""
    if isinstance(version, int) and version > newest:
        raise ModelError(
            f"{name} was written by a newer spamnb ({kind} version {version}; this one reads up to {newest}): "
            "upgrade spamnb"
        )


def how_to_install(extra: str) -> str:
    """Return the command that adds an extra to this installation. A bare `pip` may belong to another one."""
    is_pipx = os.path.exists(os.path.join(sys.prefix, "pipx_metadata.json"))
    pip = "pipx runpip spamnb" if is_pipx else f"{shlex.quote(sys.executable)} -m pip"
    return f"{pip} install 'spamnb[{extra}]'"


def describe(error: BaseException) -> str:
    """Describe any exception in one line for the user."""
    if isinstance(error, SpamnbError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return f"{type(error).__name__}: {error}"
