"""Gets an account's password or token from a command or from the system's keyring, and puts a password there."""

import subprocess
from collections.abc import Callable
from contextlib import ExitStack, suppress
from typing import Any

from spamnb.errors import AccessError, describe, how_to_install
from spamnb.mailboxes.imap.account import Account

VARIABLE = "SPAMNB_IMAP_PASSWORD"
_SERVICE = "spamnb"
_OTHER_WAY = "use --password-command, with a command that prints the password"


def secret_of(account: Account, otherwise: Callable[[], str]) -> str:
    """Return the password or token from where the account keeps it, or else from `otherwise`."""
    if command := account.token_command or account.password_command:
        return output_of(command)
    if not account.keyring:
        return otherwise()
    if password := _in_keyring("get_password", account):
        return password
    raise AccessError(f"the keyring holds no password for {_entry(account)}", "run 'spamnb setup' to put it there")


def output_of(command: str, **surroundings: Any) -> str:
    """Return the first line that a command prints. The options go to `subprocess.run`."""
    # The command itself may hold the secret, so it is never shown.
    done = subprocess.run(command, shell=True, stdout=subprocess.PIPE, check=False, **surroundings)
    lines = done.stdout.decode(errors="replace").splitlines()
    if done.returncode or not lines or not lines[0]:
        fault = f"exited with {done.returncode}" if done.returncode else "printed nothing"
        raise AccessError(f"the password or token command {fault}", "run it by hand to see why")
    return str(lines[0])


def require_keyring(account: Account) -> None:
    """Raise AccessError unless there is a keyring that answers."""
    _in_keyring("get_password", account)


def store(account: Account, password: str, undo: ExitStack) -> None:
    """Put a password in the keyring. Closing `undo` gives the keyring back what it had."""
    undo.callback(_restore, account, _in_keyring("get_password", account))
    _in_keyring("set_password", account, password)
    # The null backend takes anything, and keeps nothing.
    if _in_keyring("get_password", account) != password:
        raise AccessError("the keyring does not keep passwords", _OTHER_WAY)


def _restore(account: Account, password: str | None) -> None:
    with suppress(AccessError):
        if password:
            _in_keyring("set_password", account, password)
        else:
            _in_keyring("delete_password", account)


def _in_keyring(function: str, account: Account, *password: str) -> str | None:
    try:
        import keyring.errors
    except ImportError:
        raise AccessError("the keyring library is not installed", f"run {how_to_install('imap')}") from None
    try:
        answer: str | None = getattr(keyring, function)(_SERVICE, _entry(account), *password)
    except keyring.errors.NoKeyringError:
        raise AccessError("no keyring is running here", _OTHER_WAY) from None
    except Exception as error:  # Each backend raises its own kinds.
        said = describe(error).replace(password[0], "***") if password else describe(error)
        raise AccessError(f"the keyring cannot be used ({said})", f"unlock it, or {_OTHER_WAY}") from None
    return answer


def _entry(account: Account) -> str:
    # With the host in it, no password can go to another server than its own.
    return f"{account.user}@{account.host}".lower()
