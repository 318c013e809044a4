"""Writes an account into the settings file, and changes nothing else there."""

import re
from collections import Counter
from collections.abc import MutableMapping
from typing import Any

import tomlkit
from tomlkit import items
from tomlkit.exceptions import TOMLKitError

from spamnb.accounts.saved import SavedAccount
from spamnb.config import UNNAMED_ACCOUNT, Config, key_of
from spamnb.config_editing import editing
from spamnb.errors import SpamnbError

Table = MutableMapping[str, Any]

# Strings are matched too, so that a # in one is not taken for a comment.
_STRING_OR_COMMENT = re.compile(
    r"""(?s)"{3}(?:\\.|[^\\])*?"{3,5}|'{3}.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|(#[^\r\n]*)"""
)


def save(config: Config, account: SavedAccount) -> None:
    """Add the account, or make its table hold just these settings."""
    with editing(config) as document:
        expected = config.accounts_in(tomlkit.dumps(document))
        is_new = account.name not in expected[account.kind]
        expected[account.kind][account.name] = account.settings
        try:
            if is_new:
                _add(document, account)
            else:
                _change(document, account)
            # TOML has many ways to write one table, so the result is read back before it replaces the file.
            is_sound = config.accounts_in(tomlkit.dumps(document)) == expected
        except (TOMLKitError, ValueError):
            is_sound = False
        if not is_sound:
            raise SpamnbError(
                f"cannot add the account to {config.path}, which is unchanged: "
                f"write each account there as a table of its own, such as [{account.kind}.home]"
            )
    # A watch starts anew when the file changes. It must do so even if only a password has, which is kept elsewhere.
    config.path.touch()


def _add(document: tomlkit.TOMLDocument, account: SavedAccount) -> None:
    """Append the table as text, so that every comment above it stays with its own line."""
    text = tomlkit.dumps(document)
    kind = _spelling(document, account.kind)
    added = tomlkit.dumps({kind: {account.name: account.settings}})
    if text:
        added = ("\n" if text.endswith("\n") else "\n\n") + added
    # Parsing would gather the accounts of a kind in one place. Whitespace is written out as it is.
    document.add(tomlkit.ws(added.replace("\n", "\r\n") if "\r\n" in text else added))


def _table_of(document: Table, account: SavedAccount) -> Table:
    accounts = document[_spelling(document, account.kind)]
    is_unnamed = account.name == UNNAMED_ACCOUNT and account.name not in accounts
    table: Table = accounts if is_unnamed else accounts[account.name]
    return table


def _change(document: tomlkit.TOMLDocument, account: SavedAccount) -> None:
    table, settings, comments = _table_of(document, account), account.settings, _comments(document)
    for written, value in list(table.items()):
        if key_of(written) not in settings and not isinstance(value, dict):
            del table[written]
    for key, value in settings.items():
        if table.get(written := _spelling(table, key)) != value:
            table[written] = value
    # A value that goes takes the comment beside it along, so that is given a line of its own.
    for comment in (comments - _comments(document)).elements():
        (table if isinstance(table, items.Table) else document).add(tomlkit.ws(f"\n{comment}\n"))


def _comments(document: tomlkit.TOMLDocument) -> Counter[str]:
    return Counter(filter(None, _STRING_OR_COMMENT.findall(tomlkit.dumps(document))))


def _spelling(table: Table, key: str) -> str:
    return next((written for written in table if key_of(written) == key), key)
