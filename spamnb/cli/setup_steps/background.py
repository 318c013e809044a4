"""Offers the weekly digest and, once the account is saved, the service that delivers it."""

import subprocess
import time
from contextlib import suppress
from pathlib import Path

from spamnb.accounts import service as services
from spamnb.accounts.records import Records
from spamnb.accounts.saved import SavedAccount, saved_accounts
from spamnb.cli.setup_steps.questions import Questions
from spamnb.cli.shared import common
from spamnb.cli.shared.base import warn
from spamnb.config import UNNAMED_ACCOUNT, Config
from spamnb.errors import AccessError, SpamnbError, describe
from spamnb.mailboxes.imap import passwords

_SECONDS_TO_START, _SECONDS_TO_TAKE_UP, _POLL_SECONDS = 30, 5, 0.1
_PASSWORD_SECONDS = 60
_BY_HAND = "Run 'spamnb sweep' to sort your new mail once, or 'spamnb sweep --watch' to keep sorting it."


def with_digest(ask: Questions, account: SavedAccount, wanted: bool | None, *, may_ask: bool) -> SavedAccount:
    """Decide whether the account gets a weekly digest. Without a flag or an answer, it stays as it was."""
    settings = dict(account.settings)
    if wanted is None:
        wanted = bool(settings.get("weekly_digest"))
        if may_ask:
            wanted = ask.confirm("Put a weekly digest of junked and unsure mail into the inbox?", default=wanted)
    if wanted or "weekly_digest" in settings:
        settings["weekly_digest"] = wanted
    return account._replace(settings=settings)


def confirm_if_running(config: Config, ask: Questions, account: SavedAccount) -> None:
    """A running watch starts to sweep an account as soon as it is saved, so the user must agree to that first."""
    is_new = all(other.name != account.name for other in saved_accounts(config))
    if is_new and _is_running(config):
        ask.tell("spamnb is running, and will sweep this account as soon as it is saved.")
        if not ask.confirm("Save it?"):
            raise SpamnbError("the account was not saved")


def tell_saved(before: Config, account: SavedAccount) -> None:
    """Say where the account is saved, given the settings as they were before."""
    print()
    common.say(f"Saved the account '{account.name}' in {before.path}")
    others = before.accounts("imap")
    if account.kind == "imap" and len(others) == 1 and not others.keys() & {account.name, UNNAMED_ACCOUNT}:
        common.say("You now have two IMAP accounts, so every 'spamnb imap' command needs --account.")


def offer_service(config: Config, ask: Questions, account: SavedAccount, wants_service: bool | None) -> None:
    """Install the service if the user wants it, and say what happens from now on."""
    records = _records(config, account)
    # Whatever made the last sweep fail, the account works now.
    records.note_failure(None)
    service, is_running = services.available(), _is_running(config)
    if wants_service and not service:
        raise SpamnbError(f"a service needs systemd or launchd, and this computer has neither. {_BY_HAND}")
    if service and wants_service is None:
        is_wanted_already = is_running and service.is_installed()
        wants_service = is_wanted_already or ask.confirm(f"Keep sweeping in the background, with a {service.kind}?")
    if service and wants_service:
        _install(config, service)
        if not _becomes_watched(records, _SECONDS_TO_START):
            raise SpamnbError(f"the service has not started. Its log may say why: {service.how_to_read_log}")
    elif not (is_running and _becomes_watched(records, _SECONDS_TO_TAKE_UP)):
        common.say(f"No mail has been moved. {_BY_HAND}")
        if account.settings.get("weekly_digest"):
            common.say("The weekly digest is delivered only while 'spamnb sweep --watch' is running.")
        return
    common.say("spamnb is running. To correct it, move mail into or out of Junk. Check on it with 'spamnb status'.")


def _install(config: Config, service: services.Service) -> None:
    try:
        for account in saved_accounts(config):
            _warn_if_no_password(account)
        service.install()
    except (SpamnbError, OSError) as error:
        raise SpamnbError(
            f"the account is saved, but the service is not installed: {describe(error)}. {_BY_HAND}"
        ) from None
    common.say(f"Installed {service.path}")
    if command := service.how_to_stop_older():
        warn(f"warning: an older spamnb service is installed too. Set up its mailbox, then stop it with: {command}")


def _becomes_watched(records: Records, seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not records.is_watched():
        if time.monotonic() > deadline:
            return False
        time.sleep(_POLL_SECONDS)
    return True


def _warn_if_no_password(account: SavedAccount) -> None:
    """Try the account's command as the service will run it: from the home folder, and without this shell."""
    cause = ""
    if command := account.settings.get("token_command") or account.settings.get("password_command"):
        try:
            passwords.output_of(
                command,
                env=services.likely_environment(),
                cwd=Path.home(),
                stdin=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
                timeout=_PASSWORD_SECONDS,
            )
        except (AccessError, subprocess.TimeoutExpired):
            cause = "its command fails without this shell's working folder, variables and terminal"
    elif account.kind == "imap" and not account.settings.get("keyring"):
        cause = "no password is saved"
    if cause:
        warn(
            f"warning: the service may not get the password of '{account.name}', because {cause}. "
            "Run 'spamnb setup' again for that account, with --keyring or --password-command"
        )


def _is_running(config: Config) -> bool:
    for account in saved_accounts(config):
        with suppress(SpamnbError, OSError):
            if _records(config, account).is_watched():
                return True
    return False


def _records(config: Config, account: SavedAccount) -> Records:
    return Records(account.engine(config), account.place(config))
