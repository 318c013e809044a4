"""The settings as a backup holds them: their values alone, since a comment may hold an old password."""

import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from spamnb.backups.manifest import ACCOUNT, BASE, DEFAULT, USERS
from spamnb.config import TABLE_KEYS, UNNAMED_ACCOUNT, Config, data_folder, is_url, key_of
from spamnb.engine import Engine
from spamnb.errors import SpamnbError

Values = dict[str, Any]
LOCATION_KEYS = ("model", "base", "user_models")
_KINDS = ("imap", "maildir")
# Nothing tells a command that fetches a secret from one that spells it out, so no command is kept.
_COMMANDS = ("password_command", "token_command")
_OTHER_FILES = ("token_file", "aliases", "ca_file")
_LOGIN = re.compile(r"(?<=://)([^:/?#]*):[^/?#]*@")


def parsed(config: Config, text: str) -> Values:
    """Return the checked values of a settings file, with each key in its plain spelling and each account named."""
    accounts = config.accounts_in(text)
    values = {key_of(key): value for key, value in tomllib.loads(text).items() if key_of(key) not in _KINDS}
    for name in TABLE_KEYS.keys() & values.keys():
        values[name] = {key_of(key): value for key, value in values[name].items()}
    return values | {kind: named for kind, named in accounts.items() if named}


def of(config: Config) -> Values | None:
    """Return the values of the settings file, or None if there is no such file."""
    return parsed(config, config.path.read_text("utf-8-sig")) if config.path.exists() else None


def tables(values: Values) -> Iterator[tuple[str, Values]]:
    """Yield each table with its name. That of the top level is ''."""
    yield "", values
    yield from ((name, values[name]) for name in TABLE_KEYS if name in values)
    yield from ((f"{kind}.{name}", table) for kind in _KINDS for name, table in values.get(kind, {}).items())


def remove_secrets(values: Values) -> list[str]:
    """Take out all that may be a secret. Returns what the user must give again, in sentences."""
    left_out = []
    for name, table in tables(values):
        where = f"under [{name.removesuffix(f'.{UNNAMED_ACCOUNT}')}]" if name else "at the top of the settings"
        for key, value in list(table.items()):
            if key in _COMMANDS:
                del table[key]
                left_out.append(f"'{key}' {where}, because it may hold a secret. 'spamnb setup' asks for it.")
            elif name in TABLE_KEYS and key not in TABLE_KEYS[name]:
                del table[key]
                left_out.append(f"'{key}' {where}, which is not a key that spamnb knows.")
            elif key in LOCATION_KEYS and (public := without_password(value, f"'{key}' {where}")) != value:
                table[key] = public
                left_out.append(f"The Redis password in '{key}' {where}. Put it back, or set SPAMNB_REDIS_PASSWORD.")
            elif key in LOCATION_KEYS and is_url(value) and "_file=" in value:
                left_out.append(f"The files that the URL of '{key}' {where} names.")
            elif key in _OTHER_FILES:
                left_out.append(f"The file that '{key}' names {where}. Copy it yourself, if you need it.")
            elif key == "keyring" and value:
                left_out.append(f"The password in the keyring for the account {where}. 'spamnb setup' asks for it.")
    return left_out


def without_password(location: object, name: str) -> str:
    """Return a model's path as it is, or its URL without the password. `name` is for errors, which never quote it."""
    if not isinstance(location, str):
        raise SpamnbError(f"{name} must be text in quotes")
    if is_url(location):
        # This refuses a malformed URL, which may have its password anywhere.
        Engine.open(location)
        return _LOGIN.sub(lambda login: f"{login[1]}@" if login[1] else "", location, count=1)
    if re.search(r":.*@|password=", location):
        raise SpamnbError(f"{name} looks like a mistyped URL with a password: write it as redis://:PASSWORD@HOST")
    return location


def resolved(written: str, folder: Path) -> str:
    """Return the URL or the absolute path that a value means, in a settings file in this folder."""
    return written if is_url(written) else os.path.abspath(folder / os.path.expanduser(written))


def naming(values: Values) -> dict[str, tuple[Values, str]]:
    """Return the table and the key that name the model of each role, whether or not that key is there."""
    accounts = {ACCOUNT + name: table for kind in _KINDS for name, table in values.get(kind, {}).items()}
    keys = {DEFAULT: (values, "model"), BASE: (values, "base"), USERS: (values.get("serve", {}), "user_models")}
    return keys | {role: (table, "model") for role, table in accounts.items()}


def locations(values: Values, folder: Path) -> dict[str, str]:
    """Return where these settings alone put the model of each role. Flags and the environment do not count."""
    keys = naming(values)
    named = {role: resolved(table[key], folder) for role, (table, key) in keys.items() if table.get(key)}
    default = named.get(DEFAULT, os.path.abspath(data_folder() / "model.joblib"))
    return {role: named.get(role, default) for role in keys if role in named or role not in (BASE, USERS)}


def identity(location: str) -> str:
    """Return what is equal for two ways of naming one model."""
    return Engine.open(location).name if is_url(location) else os.path.realpath(location)
