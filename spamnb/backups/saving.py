"""Makes a backup."""

import os
import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tomlkit

from spamnb.backups import archive, companions, maildirs, settings
from spamnb.backups.manifest import (
    DEFAULT,
    GIVEN,
    GIVEN_BASE,
    REPORTS,
    SETTINGS,
    USER,
    USERS,
    Manifest,
    SavedModel,
    member_of,
)
from spamnb.backups.relocating import present_folders
from spamnb.config import Config, is_url
from spamnb.engine import Engine
from spamnb.errors import SpamnbError


class Written(NamedTuple):
    """What a backup holds, and what its owner should know."""

    manifest: Manifest
    warnings: list[str]
    is_complete: bool


class _UserModels(NamedTuple):
    saved: str
    """The folder or URL of those to save, or ''."""
    warnings: list[str]
    """One for each other place that is known to hold user models."""


@dataclass
class _Source:
    engine: Engine
    roles: list[str] = field(default_factory=list)
    base: str | None = None
    """The identity of its base model."""


def back_up(config: Config, model: str | None, path: Path, user_models: str | None = None) -> Written:
    """Write a backup of all that the settings name, and of the models that flags or the environment name."""
    is_replacing = path.is_file() and path.stat().st_size > 0
    if is_replacing and not archive.is_backup(path):
        raise SpamnbError(f"{path} exists and is not a backup, so it is left as it is: name another file")
    values = settings.of(config)
    named = _named(config, values or {}, model)
    users = _user_models(named, user_models)
    sources = _sources(named, users.saved)
    gaps = _gaps(sources, has_base=bool(config.base_path(None))) + ([] if users.saved else users.warnings)
    if gaps and is_replacing:
        raise SpamnbError(f"{gaps[0]}. The earlier backup {path} may hold what is missing, so it was not replaced")
    with TemporaryDirectory(prefix="spamnb-") as scratch:
        folder, left_out = Path(scratch), []
        models = _copy_all(sources, folder, with_history=config.history_days() > 0)
        if values is None and not models:
            raise SpamnbError(f"there is nothing to back up: no settings at {config.path}, and no model")
        if values is not None:
            left_out = settings.remove_secrets(values)
            (folder / SETTINGS).write_text(tomlkit.dumps(values), "utf-8")
        states = {end for one in models for end in one.suffixes if end.startswith(".maildir-") and ".sqlite" in end}
        folders = present_folders(config)
        found = maildirs.located({end.split(".")[1] for end in states}, _maildir_paths(config), folders.home)
        manifest = Manifest(time.strftime("%Y-%m-%d %H:%M %z"), folders, values is not None, left_out, models, found)
        archive.pack(manifest, folder, path)
    return Written(manifest, gaps + (users.warnings if users.saved else []), is_complete=not gaps)


def _named(config: Config, values: settings.Values, model: str | None) -> dict[str, str]:
    """Return the location of the model of each role."""
    named = settings.locations(values, config.path.parent)
    if model or os.environ.get("SPAMNB_MODEL"):
        named[GIVEN] = settings.resolved(str(config.model_path(model)), Path())
    if os.environ.get("SPAMNB_BASE"):
        named[GIVEN_BASE] = settings.resolved(str(config.base_path(None)), Path())
    for role, location in named.items():
        settings.without_password(location, f"the location of a model ({role})")
    return named


def _user_models(named: dict[str, str], given: str | None) -> _UserModels:
    """Choose the user models to save: those of the flag, else of the settings, else of the last server that ran."""
    noted, note = Engine.open(named.get(GIVEN, named[DEFAULT])).admin.noted_user_models()
    in_settings = named.get(USERS, "")
    # The note holds no password, so it is not enough to reach a Redis server.
    saved = settings.resolved(given, Path()) if given else in_settings or (noted if os.path.isdir(noted) else "")
    if saved and not (is_url(saved) or os.path.isdir(saved)):
        raise SpamnbError(f"the user models should be in {saved}, but that is not a folder")
    remedies = {in_settings: "change 'user_models' in the settings", noted: f"delete {note}"}
    warnings = [
        f"the user models in {settings.identity(other)} are left out: to save them, name that place with "
        f"--user-models. If they are no longer used, {remedy}"
        for other, remedy in remedies.items()
        if other and not (saved and settings.identity(other) == settings.identity(saved))
    ]
    return _UserModels(saved, warnings)


def _sources(named: dict[str, str], users: str) -> dict[str, _Source]:
    """Return the models by their identities. A base comes before the models that use it."""
    named = {role: location for role, location in named.items() if role != USERS}
    if users:
        site = Engine.open(named.get(GIVEN, named[DEFAULT]), users=users).admin.copying
        named |= {USER + name: site.user_location(name) for name in site.user_names()}
    sources: dict[str, _Source] = {}
    for role, location in named.items():
        sources[_add(sources, location, ())].roles.append(role)
    return sources


def _add(sources: dict[str, _Source], location: str, layers: tuple[str, ...]) -> str:
    """Add a model after its base, and return its identity."""
    if (identity := settings.identity(location)) not in sources:
        source, above = _Source(Engine.open(location)), (*layers, identity)
        if (base := source.engine.admin.copying.base_location()) and settings.identity(base) not in above:
            source.base = _add(sources, base, above)
        sources[identity] = source
    return identity


def _gaps(sources: dict[str, _Source], *, has_base: bool) -> list[str]:
    """Name each model that is missing, although something shows that it was there."""
    gaps, bases = [], {source.base for source in sources.values()}
    for identity, source in sources.items():
        if source.engine.admin.exists():
            continue
        if identity in bases:
            gaps.append(f"there is no model at {source.engine.name}, although another model uses it as its base")
        elif any(role.startswith(USER) for role in source.roles):
            gaps.append(f"the user model {source.engine.name} is missing (if that user has left, run 'spamnb forget')")
        elif not has_base and any(map(companions.is_state, companions.suffixes_of(source.engine))):
            gaps.append(f"there is no model at {source.engine.name}, although a mailbox was swept with it")
    return gaps


def _copy_all(sources: dict[str, _Source], folder: Path, *, with_history: bool) -> list[SavedModel]:
    models: list[SavedModel] = []
    numbers: dict[str | None, int] = {}
    bases = {source.base for source in sources.values()}
    for identity, source in sources.items():
        saved = SavedModel(source.engine.admin.copying.location(), source.roles, numbers.get(source.base), [])
        # The files beside someone else's base model belong to them.
        is_ours = not saved.is_only_a_base() or os.access(source.engine.admin.companion("").parent, os.W_OK)
        beside = companions.suffixes_of(source.engine) if is_ours else []
        wanted = [suffix for suffix in beside if with_history or suffix != companions.HISTORY]
        saved.suffixes.extend(_copy(source.engine, wanted, folder / member_of(len(models)), with_reports=is_ours))
        if saved.suffixes or identity in bases:
            numbers[identity] = len(models)
            models.append(saved)
    return models


def _copy(engine: Engine, suffixes: list[str], target: Path, *, with_reports: bool) -> list[str]:
    """Copy a model and these files beside it. Returns the suffixes of all the files that this made."""
    target.parent.mkdir(parents=True, exist_ok=True)
    paths = {suffix: engine.admin.companion(suffix) for suffix in suffixes}
    with companions.between_sweeps(paths.values()):
        # A sweep saves its lessons before its state. So a state must never be newer than the model that it goes with.
        for suffix, path in paths.items():
            companions.copy(path, Path(f"{target}{suffix}"))
        engine.admin.copying.copy_to(Engine.open(target).admin.copying, with_reports=with_reports)
    return [suffix for suffix in ("", REPORTS, *suffixes) if os.path.exists(f"{target}{suffix}")]


def _maildir_paths(config: Config) -> dict[str, str]:
    paths = {name: table.get("path") for name, table in config.accounts("maildir").items()}
    return {name: settings.resolved(path, config.path.parent) for name, path in paths.items() if path}
