"""Decides which account is being set up, what it is called, and which model it uses."""

import os
import re
import shlex
from collections.abc import Callable, Iterable
from itertools import chain, count
from typing import Any

import click

from spamnb.accounts.places import MaildirPlace, require_imap
from spamnb.accounts.saved import SavedAccount, overruled, saved_accounts, saved_at
from spamnb.accounts.service import holds_password
from spamnb.cli.setup_steps.questions import Questions
from spamnb.config import Config, data_folder, is_url
from spamnb.errors import SpamnbError
from spamnb.mailboxes.imap import providers
from spamnb.mailboxes.imap.account import Account
from spamnb.util.display import counted

_FLAGS = "--maildir PATH or --imap ADDRESS"


def first_draft(
    config: Config, ask: Questions, name: str | None, address: str | None, maildir: str | None, given: dict[str, Any]
) -> SavedAccount:
    """Return the account as the flags, the settings and one question describe it. It may have no name yet."""
    accounts = saved_accounts(config)
    saved = next((account for account in accounts if account.name == name), None)
    if not (saved or address or maildir or given.get("user")):
        saved, address, maildir = _ask_which(ask, [] if name else accounts)
    kind = "maildir" if maildir else "imap" if address or given else saved.kind if saved else "imap"
    if saved and saved.kind != kind:
        raise click.UsageError(
            f"'{saved.name}' is already the name of an account in [{saved.kind}]: choose another name."
        )
    draft = saved or SavedAccount(kind, name or "", {})
    if kind == "maildir":
        return _with_path(config, ask, draft, maildir)
    require_imap()
    if address:
        given = {"user": address} | given
    if "ca_file" in given:
        given["ca_file"] = _absolute(given["ca_file"])
    if not saved and not name:
        draft = next((account for account in accounts if _fits(account, given)), draft)
    elif not _fits(draft, given):
        # One mailbox's password must not go to another.
        draft = draft._replace(settings=_without(draft.settings, Account._fields if address else ("keyring",)))
    settings = overruled(draft.settings, given)
    if "host" not in draft.settings:
        settings = providers.filled_in(settings, providers.by_address(address or settings.get("user", "")))
    return draft._replace(settings=settings)


def named(config: Config, account: SavedAccount, folders: dict[str, Any]) -> SavedAccount:
    """Give the account its name and the folders from the flags. A mailbox that is saved already stays that account."""
    place, taken = account.place(config), [other.name for other in saved_accounts(config)]
    if (same := saved_at(config, place)) and same.name != account.name:
        if account.name:
            raise SpamnbError(f"{place} is saved already, as '{same.name}': give that name to --account")
        account = same._replace(settings=_without(same.settings, Account._fields) | account.settings)
    if not account.name:
        name = os.path.basename(place.path) if isinstance(place, MaildirPlace) else place.account.user
        account = account._replace(name=_free(name.lstrip(".") or "mail", lambda name: name not in taken))
    return account._replace(settings=overruled(account.settings, folders))


def with_model(
    config: Config, ask: Questions, account: SavedAccount, model: str | None, own_model: bool | None
) -> SavedAccount:
    """Choose the account's model. A model trained from this mailbox is kept, unless a flag says otherwise."""
    variable = os.environ.get("SPAMNB_MODEL")
    if model and holds_password(model):
        raise SpamnbError("--model contains a password, which spamnb will not save: use SPAMNB_REDIS_PASSWORD_FILE")
    if variable and (own_model or (model and _absolute(model) != _absolute(variable))):
        raise SpamnbError("SPAMNB_MODEL is set, and would overrule this account's model in every sweep: unset it")
    if not (model or variable) and own_model is None:
        own_model = _wants_own_model(config, ask, account) or None
    if own_model and "model" not in account.settings:
        stem = re.sub(r"[^\w@+-]", "_", account.name)[:100]
        in_use = {str(config.model_path(None, other.settings)) for other in [account, *saved_accounts(config)]}
        stem = _free(stem, lambda stem: str(data_folder() / f"{stem}.joblib") not in in_use)
        model = str(data_folder() / f"{stem}.joblib")
    if model:
        return account._replace(settings=account.settings | {"model": _absolute(model)})
    return account._replace(settings=_without(account.settings, ["model"])) if own_model is False else account


def _ask_which(ask: Questions, accounts: list[SavedAccount]) -> tuple[SavedAccount | None, str | None, str | None]:
    """Return a saved account, an address or a path."""
    if accounts and not ask.has_terminal:
        raise click.UsageError(f"give --account NAME to change a saved account, or {_FLAGS} to add one.")
    if accounts:
        ask.tell(f"Your saved accounts: {', '.join(account.name for account in accounts)}")
        ask.tell("Type an account's name to change it, or an address or path to add a new account.")
    while True:
        answer = ask.text("Your email address, or the path of a Maildir", _FLAGS)
        if saved := next((account for account in accounts if account.name == answer), None):
            return saved, None, None
        if re.fullmatch(r"[^\s/@]+@[^\s/@]+", answer):
            return None, answer, None
        try:
            MaildirPlace(path := _typed_path(answer)).check()
        except SpamnbError as error:
            ask.try_again(error)
        else:
            return None, None, path


def _with_path(config: Config, ask: Questions, account: SavedAccount, path: str | None) -> SavedAccount:
    while True:
        draft = account._replace(settings=account.settings | {"path": _absolute(path)}) if path else account
        try:
            draft.place(config).check()
        except SpamnbError as error:
            ask.try_again(error)
            path = _typed_path(ask.text("The path of the Maildir", "--maildir PATH"))
            continue
        same = saved_at(config, draft.place(config))
        # The path stays as the user wrote it.
        return same if same and account.name in ("", same.name) else draft


def _typed_path(answer: str) -> str:
    """A path that was pasted or dragged into a terminal has a shell's quotes or backslashes."""
    try:
        (unquoted,) = shlex.split(answer)
    except ValueError:
        return answer
    return answer if os.path.exists(os.path.expanduser(answer)) else unquoted


def _wants_own_model(config: Config, ask: Questions, account: SavedAccount) -> bool:
    engine = account.engine(config)
    is_saved = any(other.name == account.name for other in saved_accounts(config))
    has_state = engine.admin.companion(f".{account.place(config).state_name()}.sqlite").exists()
    if is_saved or has_state or not engine.admin.exists():
        return False
    ham, spam = engine.admin.sizes()
    ask.tell(f"The model at {engine.name} has learned {counted(ham + spam, 'message')} of other mail.")
    return not ask.confirm("Share it with this account? If not, the account gets a new model")


def _fits(account: SavedAccount, given: dict[str, Any]) -> bool:
    """Return whether a saved account has the user and the host that were given."""
    keys = given.keys() & {"user", "host"}
    return account.kind == "imap" and all(account.settings.get(key, "").lower() == given[key].lower() for key in keys)


def _free(name: str, is_free: Callable[[str], bool]) -> str:
    return next(filter(is_free, chain([name], (f"{name}-{number}" for number in count(2)))))


def _without(settings: dict[str, Any], keys: Iterable[str]) -> dict[str, Any]:
    dropped = set(keys)
    return {key: value for key, value in settings.items() if key not in dropped}


def _absolute(location: str) -> str:
    return location if is_url(location) else os.path.abspath(os.path.expanduser(location))
