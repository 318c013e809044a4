"""Decides where each part of a backup goes. Nothing here writes."""

import os
from pathlib import Path
from typing import NamedTuple

from spamnb.backups import maildirs, settings
from spamnb.backups.manifest import (
    BASE,
    DEFAULT,
    GIVEN,
    GIVEN_BASE,
    REPORTS,
    USER,
    USERS,
    Manifest,
    SavedMaildir,
    SavedModel,
)
from spamnb.backups.relocating import Relocation, present_folders
from spamnb.config import Config, is_url
from spamnb.engine import Engine
from spamnb.errors import SpamnbError


class Place(NamedTuple):
    """Where a model goes."""

    location: str
    is_trusted: bool
    """False if only the backup names it, and it is a server or lies outside the user's folders."""

    def name(self) -> str:
        """Return the place as it is shown to people."""
        return Engine.open(self.location).name

    def public_location(self) -> str:
        """Return the place without any password, which is how a model records its base."""
        return Engine.open(self.location).admin.copying.location()


class Placing:
    """The places for a backup's parts: those that the user's own settings name, or else those that the backup's do.

    `values` are the backup's settings. They are changed to name the new places.
    """

    def __init__(
        self, config: Config, model: str | None, users: str | None, manifest: Manifest, values: settings.Values
    ) -> None:
        self._manifest, self._folder = manifest, config.path.parent
        self._relocation = Relocation(manifest.folders, present_folders(config))
        self._relocation.apply(values)
        own = settings.of(config)
        self._own_values, self._values = own or {}, values
        self._given: dict[int, str] = {}
        if model or os.environ.get("SPAMNB_MODEL"):
            self._give(str(config.model_path(model)), GIVEN, DEFAULT)
        if os.environ.get("SPAMNB_BASE"):
            self._give(str(config.base_path(None)), GIVEN_BASE, BASE)
        self._own = {} if own is None else settings.locations(own, self._folder)
        if users:
            self._own[USERS] = settings.resolved(users, Path())
            if "user_models" in values.get("serve", {}):
                values["serve"]["user_models"] = settings.without_password(self._own[USERS], "--user-models")
        self._theirs = settings.locations(values, self._folder)
        self.models = [self._places_of(number, saved) for number, saved in enumerate(manifest.models)]
        """For each of the backup's models, its places. The user's settings may give its accounts different ones."""
        self._refuse_shared_places()

    def users(self) -> Place | None:
        """Return where the user models go, if the backup has any use for them and a flag or a setting says so."""
        is_needed = USERS in self._theirs or any(saved.is_user_model() for saved in self._manifest.models)
        if is_needed and USERS in self._own:
            return Place(self._own[USERS], True)
        return self._from_backup(self._theirs[USERS]) if USERS in self._theirs else None

    def maildir_path(self, maildir: SavedMaildir) -> str:
        """Return where a Maildir is now."""
        for values in (self._own_values, self._values):
            if written := values.get("maildir", {}).get(maildir.account, {}).get("path"):
                return settings.resolved(written, self._folder)
        return self._relocation.of_file(maildir.path)

    def suffixes(self, saved: SavedModel) -> dict[str, str]:
        """Return the suffix of each file that belongs beside a model, with the one that it has in the backup."""
        suffixes = [suffix for suffix in saved.suffixes if suffix not in ("", REPORTS)]
        renamed: dict[str, str] = {}
        outdated: set[str] = set()
        for maildir in self._manifest.maildirs:
            path = self.maildir_path(maildir)
            moves = {old: new for old, new in maildirs.new_suffixes(maildir, path).items() if old in suffixes}
            renamed |= {new: old for old, new in moves.items()}
            # If the mail is not at its new path, it may never move, and then its state needs the old name.
            outdated |= moves.keys() if os.path.isdir(path) else set()
        return {suffix: suffix for suffix in suffixes if suffix not in outdated} | renamed

    def _give(self, location: str, *roles: str) -> None:
        """Send the model of the first of these roles to a place that a flag or the environment names."""
        models = self._manifest.models
        numbers = [number for role in roles for number, saved in enumerate(models) if role in saved.roles]
        if not numbers:
            return
        location = self._given[numbers[0]] = settings.resolved(location, Path())
        for role, (table, key) in settings.naming(self._values).items():
            is_named = role in models[numbers[0]].roles and (key in table or role == DEFAULT)
            if is_named or (role == DEFAULT and GIVEN in roles and not self._has_default()):
                table[key] = settings.without_password(location, "the model's place")

    def _places_of(self, number: int, saved: SavedModel) -> list[Place]:
        if number in self._given:
            return [Place(self._given[number], True)]
        if own := {settings.identity(self._own[role]): self._own[role] for role in saved.roles if role in self._own}:
            return [Place(location, True) for location in own.values()]
        for role in saved.roles:
            if role in self._theirs and role != USERS:
                return [self._from_backup(self._theirs[role])]
            if role.startswith(USER) and (users := self.users()):
                site = Engine.open(self._theirs[DEFAULT], users=users.location).admin.copying
                return [users._replace(location=site.user_location(role.removeprefix(USER)))]
        if GIVEN in saved.roles and not self._has_default():
            return self._places_of(number, saved._replace(roles=[DEFAULT]))
        return [self._from_backup(settings.resolved(self._relocation.of_model(saved.location), self._folder))]

    def _has_default(self) -> bool:
        return any(DEFAULT in saved.roles for saved in self._manifest.models)

    def _from_backup(self, location: str) -> Place:
        return Place(location, not is_url(location) and self._relocation.is_inside(location))

    def _refuse_shared_places(self) -> None:
        taken: dict[str, SavedModel] = {}
        for saved, places in zip(self._manifest.models, self.models, strict=True):
            for identity in (settings.identity(place.location) for place in places):
                if (other := taken.setdefault(identity, saved)) is not saved:
                    raise SpamnbError(
                        f"the models from {other.location} and {saved.location} would both go to {identity}, "
                        "so nothing was changed: give each a place of its own"
                    )
