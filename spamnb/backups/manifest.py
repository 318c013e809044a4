"""A backup's table of contents. Every name in it is checked here, before any path is made from it."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from spamnb.backups import companions
from spamnb.errors import refuse_if_newer
from spamnb.items import USER_NAME

VERSION = 1
SETTINGS = "settings.toml"
REPORTS = ".reports.sqlite"

# A model's roles say which settings name it. Restoring looks up the same settings in the new place.
DEFAULT, BASE, USERS = "default", "base", "users"
GIVEN, GIVEN_BASE = "given", "given base"
"""Named by a flag or by the environment."""
ACCOUNT, USER = "account:", "user:"
"""Each is followed by a name."""


class SavedModel(NamedTuple):
    """One model, with the files that go with it."""

    location: str
    """Where it was, without any password."""
    roles: list[str]
    base: int | None
    """The number of its base model, which comes before it."""
    suffixes: list[str]
    """What each of its files adds to the model's name. The model's own is ''."""

    def is_user_model(self) -> bool:
        """Return whether the model belongs to one user of a server."""
        return any(role.startswith(USER) for role in self.roles)

    def is_only_a_base(self) -> bool:
        """Return whether the model serves only as a base, which other people may share."""
        return set(self.roles) <= {BASE, GIVEN_BASE}


class SavedMaildir(NamedTuple):
    """Where a Maildir was, since its state is named after that."""

    account: str
    """Empty if the settings do not name it."""
    path: str
    inbox: str
    """The inbox's folder in `path`, or '' if that is the inbox."""
    state_name: str
    key: str


class Folders(NamedTuple):
    """The folders that differ from one user or machine to the next."""

    home: str
    real_home: str
    settings: str
    data: str


class Manifest(NamedTuple):
    """All that a backup holds."""

    time: str
    folders: Folders
    has_settings: bool
    left_out: list[str]
    """What the user must give again, in sentences."""
    models: list[SavedModel]
    maildirs: list[SavedMaildir]

    def members(self) -> list[str]:
        """Return the names of the backup's other files."""
        names = [f"{member_of(number)}{end}" for number, model in enumerate(self.models) for end in model.suffixes]
        return [SETTINGS, *names] if self.has_settings else names


def member_of(number: int) -> Path:
    """Return the name that a model has in the backup."""
    return Path("models", str(number), "model.joblib")


def encoded(manifest: Manifest, checksums: dict[str, str]) -> str:
    """Return the manifest, with each member's SHA-256, as JSON."""
    record = manifest._asdict() | {
        "folders": manifest.folders._asdict(),
        "models": [model._asdict() for model in manifest.models],
        "maildirs": [maildir._asdict() for maildir in manifest.maildirs],
    }
    return json.dumps({"version": VERSION, **record, "checksums": checksums}, indent=1)


def decoded(text: bytes, name: object) -> tuple[Manifest, dict[str, str]]:
    """Return the manifest and the checksums. Raises ValueError unless spamnb could have written them."""
    try:
        record = json.loads(text)
        refuse_if_newer(name, "backup format", record["version"], VERSION)
        manifest = Manifest(
            _text(record["time"]),
            Folders(*(_text(record["folders"][field]) for field in Folders._fields)),
            bool(record["has_settings"]),
            list(map(_text, record["left_out"])),
            [_model(number, model) for number, model in enumerate(record["models"])],
            [SavedMaildir(*(_text(one[field]) for field in SavedMaildir._fields)) for one in record["maildirs"]],
        )
        return manifest, {member: _text(record["checksums"][member]) for member in manifest.members()}
    except (KeyError, RecursionError, TypeError, ValueError):
        raise ValueError("its table of contents is not valid") from None


def _model(number: int, record: Any) -> SavedModel:
    roles, suffixes = (list(map(_text, record[field])) for field in ("roles", "suffixes"))
    users = [role.removeprefix(USER) for role in roles if role.startswith(USER)]
    if not all(map(USER_NAME.fullmatch, users)):
        raise ValueError
    if not all(suffix in ("", REPORTS) or re.fullmatch(companions.SUFFIX, suffix) for suffix in suffixes):
        raise ValueError
    if (base := record["base"]) is not None and not (type(base) is int and 0 <= base < number):
        raise ValueError
    return SavedModel(_text(record["location"]), roles, base, suffixes)


def _text(value: Any) -> str:
    if not isinstance(value, str) or "\0" in value:
        raise ValueError
    return value
