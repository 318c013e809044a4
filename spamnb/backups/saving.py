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


@dataclass
class _Source:
    engine: Engine
    roles: list[str] = field(default_factory=list)
    base: str | None = None
    """The identity of the model that it lies over."""


def back_up(config: Config, model: str | None, path: Path) -> Written:
    """Write a backup of all that the settings name, and of the model that a flag or the environment does."""
    is_replacing = path.is_file() and path.stat().st_size > 0
    if is_replacing and not archive.is_backup(path):
        raise SpamnbError(f"{path} exists and is not a backup, so it is left as it is: name another file")
    values = settings.of(config)
    sources = _sources(config, values or {}, model)
    gaps = _gaps(sources, has_base=bool(config.base_path(None)))
    if gaps and is_replacing:
        raise SpamnbError(f"{gaps[0]}. The backup {path} may hold it, so it is left as it is: name another file")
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
    return Written(manifest, gaps)


def _sources(config: Config, values: settings.Values, model: str | None) -> dict[str, _Source]:
    """Return the models by their identities. A base comes before its layers."""
    named = settings.locations(values, config.path.parent)
    if model or os.environ.get("SPAMNB_MODEL"):
        named[GIVEN] = settings.resolved(str(config.model_path(model)), Path())
    if os.environ.get("SPAMNB_BASE"):
        named[GIVEN_BASE] = settings.resolved(str(config.base_path(None)), Path())
    for role, location in named.items():
        settings.without_password(location, f"the place of the model ({role})")
    if users := named.pop(USERS, None):
        if not (is_url(users) or os.path.isdir(users)):
            raise SpamnbError(f"the users' models should be in {users}, but that is not a folder")
        site = Engine.open(config.model_path(model), users=users).admin.copying
        named |= {USER + name: site.user_location(name) for name in site.user_names()}
    sources: dict[str, _Source] = {}
    for role, location in named.items():
        sources[_add(sources, location, ())].roles.append(role)
    return sources


def _add(sources: dict[str, _Source], location: str, layers: tuple[str, ...]) -> str:
    """Add a model after the one that it lies over, and return its identity."""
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
            gaps.append(f"there is no model at {source.engine.name}, although another lies over it")
        elif not has_base and any(map(companions.is_state, companions.suffixes_of(source.engine))):
            gaps.append(f"there is no model at {source.engine.name}, although a mailbox was swept with it")
    return gaps


def _copy_all(sources: dict[str, _Source], folder: Path, *, with_history: bool) -> list[SavedModel]:
    models: list[SavedModel] = []
    numbers: dict[str | None, int] = {}
    bases = {source.base for source in sources.values()}
    for identity, source in sources.items():
        saved = SavedModel(source.engine.admin.copying.location(), source.roles, numbers.get(source.base), [])
        # What lies beside someone else's base is theirs.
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
