"""Restores a backup. It verifies the file, then compares each part with what is there, and only then writes."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import tomlkit

from spamnb.backups import archive, companions, settings
from spamnb.backups.manifest import REPORTS, SETTINGS, Manifest, member_of
from spamnb.backups.placing import Place, Placing
from spamnb.config import Config, is_url
from spamnb.engine import Engine
from spamnb.errors import SpamnbError, describe
from spamnb.util import files

_MOST_LISTED = 5
_STATE = "a mailbox's sweep state"


class Choices(NamedTuple):
    """What the user's flags say."""

    model: str | None
    replace: bool
    trust_paths: bool
    user_models: str | None = None


class _Step(NamedTuple):
    """One part of the backup, and its place."""

    what: str
    name: str
    is_there: bool | None
    """True if the place holds just this already, False if it holds something else, and None if it is free."""
    write: Callable[[], list[str]]
    """Returns where it kept what it replaced."""
    is_spare: bool = False
    """Whether it is a second copy under a Maildir's old name. The user is told only of the first."""


def restore(config: Config, path: Path, choices: Choices, say: Callable[[str], None]) -> list[str]:
    """Put back all that a backup holds, and say each step. Returns the warnings for the user."""
    with TemporaryDirectory(prefix="spamnb-") as scratch:
        folder = Path(scratch)
        manifest = archive.unpack(path, folder)
        values = _verified_settings(config, manifest, folder, path)
        placing = Placing(config, choices.model, choices.user_models, manifest, values)
        if not choices.trust_paths:
            _refuse_untrusted(manifest, placing)
        warnings: list[str] = []
        steps = list(_steps(manifest, placing, folder, warnings))
        if not choices.replace:
            _refuse_replacing(steps)
        due = [step for step in steps if not step.is_there]
        with companions.between_sweeps(Path(step.name) for step in due if step.what == _STATE):
            say(f"Restoring the backup of {manifest.time}")
            _write(due, say)
    parts = [step for step in steps if not step.is_spare]
    if in_place := sum(bool(step.is_there) for step in parts):
        say(f"{in_place:,} of its {len(parts):,} parts were in place already")
    if (users := placing.users()) and not is_url(users.location):
        files.make_folder(Path(users.location))
    # The settings come last, so that no account is swept before its state is back.
    if manifest.has_settings:
        warnings += _restore_settings(config, values, manifest.left_out, say)
    return [*warnings, *_maildir_warnings(manifest, placing)]


def _verified_settings(config: Config, manifest: Manifest, folder: Path, path: Path) -> settings.Values:
    """Read every part as this release would use it, and return the settings."""
    try:
        for number, saved in enumerate(manifest.models):
            engine = Engine.open(folder / member_of(number))
            engine.admin.copying.verify()
            for suffix in set(saved.suffixes) - {"", REPORTS}:
                companions.verify(engine.admin.companion(suffix), engine)
        values = settings.parsed(config, (folder / SETTINGS).read_text("utf-8")) if manifest.has_settings else {}
        # A backup from someone else must not bring a command that the next sweep would run.
        settings.remove_secrets(values)
    except (SpamnbError, ValueError) as error:
        cause = str(error).replace(f"{folder}{os.sep}", "").replace(str(config.path), SETTINGS)
        raise SpamnbError(f"the backup {path} cannot be used, so nothing was changed: {cause}") from None
    return values


def _refuse_untrusted(manifest: Manifest, placing: Placing) -> None:
    users = placing.users()
    places: list[Place] = [users] if users else []
    for saved, its_places in zip(manifest.models, placing.models, strict=True):
        # A base that is there stays as it is.
        places += [place for place in its_places if not (saved.is_only_a_base() and os.path.isfile(place.location))]
    if names := [place.name() for place in places if not place.is_trusted]:
        raise SpamnbError(
            f"nothing was changed, because the backup names places outside your own folders: {_listed(names)}. "
            "To write there, give --trust-paths. Or name other places with --model, --user-models or a settings file"
        )


def _steps(manifest: Manifest, placing: Placing, folder: Path, warnings: list[str]) -> Iterator[_Step]:
    for number, (saved, places) in enumerate(zip(manifest.models, placing.models, strict=True)):
        source = Engine.open(folder / member_of(number)).admin
        base = "" if saved.base is None else placing.models[saved.base][0].public_location()
        for place in places:
            target, name = Engine.open(place.location).admin, place.name()
            is_there = target.copying.holds_model_of(source.copying, base) if "" in saved.suffixes else None
            if saved.is_only_a_base() and is_there is False and (not place.is_trusted or _is_sound(place)):
                warnings.append(
                    f"the base model {name} differs from the backup. Others may use it, so it is left as it is"
                )
                continue
            # The files beside a shared base model may not even be readable.
            if saved.is_only_a_base() and is_there and (not place.is_trusted or saved.suffixes == [""]):
                continue
            # A state goes first: a model without it would learn spamnb's own verdicts at the next training.
            suffixes = placing.suffixes(saved)
            renamed = {old for new, old in suffixes.items() if new != old}
            for suffix, old_suffix in suffixes.items():
                original, path = source.companion(old_suffix), target.companion(suffix)
                write = partial(companions.put, original, path, target.companion(""))
                is_spare = suffix == old_suffix and suffix in renamed
                yield _Step(_kind_of(suffix), str(path), companions.holds(path, original), write, is_spare)
            has_reports = target.copying.holds_reports_of(source.copying)
            if REPORTS in saved.suffixes or not has_reports:
                write = partial(target.copying.take_reports, source.copying)
                yield _Step("the site's reports", name, has_reports, write)
            if "" in saved.suffixes:
                what = "the model of {:,} ham and {:,} spam".format(*source.sizes())
                yield _Step(what, name, is_there, partial(target.copying.take_model, source.copying, base))


def _is_sound(place: Place) -> bool:
    return not Engine.open(place.location).admin.check(repair=False).damage


def _kind_of(suffix: str) -> str:
    if suffix == companions.HISTORY:
        return "the history"
    return _STATE if companions.is_state(suffix) else f"a mailbox's record for 'spamnb {suffix.split('.')[-2]}'"


def _refuse_replacing(steps: list[_Step]) -> None:
    if names := list(dict.fromkeys(step.name for step in steps if step.is_there is False)):
        raise SpamnbError(
            f"nothing was changed, because these exist already and differ from the backup: {_listed(names[::-1])}. "
            "To replace them, give --replace. Each is then kept as a .bak file"
        )


def _write(steps: list[_Step], say: Callable[[str], None]) -> None:
    for step in steps:
        try:
            kept = step.write()
        except (OSError, SpamnbError) as error:
            raise SpamnbError(
                f"cannot restore {step.name}: {describe(error)}. Fix that, and run the same command again"
            ) from None
        if kept or not step.is_spare:
            say(f"Restored {step.what} to {step.name}")
        for name in kept:
            say(f"  What was there before is kept as {name}")


def _restore_settings(
    config: Config, values: settings.Values, left_out: list[str], say: Callable[[str], None]
) -> list[str]:
    """Settings that are there stay, since they may hold what the backup left out."""
    warnings, text = [], tomlkit.dumps(values).encode()
    with files.locked(config.path):
        if (own := settings.of(config)) is None:
            with files.replacing(config.path) as stream:
                stream.write(text)
            say(f"Restored the settings to {config.path}")
        else:
            given = settings.remove_secrets(own)
            left_out = [sentence for sentence in left_out if sentence not in given]
            if own != values:
                path = Path(f"{config.path}.restored")
                if not (path.exists() and path.read_bytes() == text):
                    with files.replacing(path := companions.unused(path)) as stream:
                        stream.write(text)
                warnings.append(
                    f"your settings in {config.path} were kept, and the settings from the backup are in {path}. "
                    "To use those instead, move your own file away and restore again"
                )
    if left_out:
        say("These are not in the backup, so you must provide them again:")
    for sentence in left_out:
        say(f"  {sentence}")
    return warnings


def _maildir_warnings(manifest: Manifest, placing: Placing) -> Iterator[str]:
    for path in map(placing.maildir_path, manifest.maildirs):
        if not os.path.isdir(path):
            yield f"there is no Maildir at {path}. Copy your mail there, and sweeps will go on from the backup"


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return ", ".join(names[:_MOST_LISTED]) + more
