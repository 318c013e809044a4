"""spamnb backup and spamnb restore"""

from pathlib import Path
from typing import Any

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import ModelError, SpamnbError
from spamnb.util.display import counted


class _BackupFile(click.Path):
    """A file's name. A URL is refused, because a file of that name would give its password away."""

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        from spamnb.config import is_url
        from spamnb.util.masking import masked

        remedy = "Name a file, such as spamnb-backup.zip, and give a Redis URL with --model."
        try:
            if is_url(value):
                self.fail(f"{masked(value)} is a URL. {remedy}", param, ctx)
        except ModelError:
            # In a mistyped URL, the password may be anywhere.
            self.fail(f"it looks like a URL, and is not shown because it may hold a password. {remedy}", param, ctx)
        return super().convert(value, param, ctx)


@click.command(
    "backup",
    cls=Command,
    epilog="spamnb backup spamnb-backup.zip\nspamnb backup site.zip --user-models /var/lib/spamnb/users",
)
@click.argument("file", type=_BackupFile(dir_okay=False, readable=False, path_type=Path))
@options.model_alone
@options.user_models
def backup_command(file: Path, model: str | None) -> None:
    """Save the settings, models, sweep state and history in one file.

    You do not need to stop sweeps or servers first. FILE holds no passwords, and only you can read it.
    If FILE exists, it is replaced only if it is an earlier backup.
    """
    from spamnb.backups import companions, saving
    from spamnb.config import Config

    if str(file) == "-":
        raise click.UsageError("a backup is read back to verify it, so it cannot go to standard output: name a file.")
    manifest, warnings, is_complete = saving.back_up(Config(), model, file, _user_models())
    suffixes = [suffix for saved in manifest.models for suffix in saved.suffixes]
    users = sum(saved.is_user_model() and "" in saved.suffixes for saved in manifest.models)
    parts = ["the settings"] if manifest.has_settings else []
    parts += [counted(suffixes.count("") - users, "model")]
    parts += [counted(users, "user model")] if users else []
    parts += [counted(sum(map(companions.is_state, suffixes)), "sweep state")]
    parts += ["the history"] if companions.HISTORY in suffixes else []
    common.say(f"Saved {', '.join(parts[:-1])} and {parts[-1]} to {file}")
    for sentence in manifest.left_out:
        common.say(f"Left out: {sentence}")
    for warning in warnings:
        warn(f"warning: {warning}")
    if not is_complete:
        raise SpamnbError(f"the backup {file} was saved, but it is incomplete")


@click.command(
    "restore",
    cls=Command,
    epilog="spamnb restore spamnb-backup.zip\nspamnb restore spamnb-backup.zip --model ~/mail/model.joblib",
)
@click.argument("file", type=_BackupFile(exists=True, dir_okay=False, path_type=Path))
@options.model_alone
@options.user_models
@click.option(
    "--replace",
    is_flag=True,
    help="Replace any model, sweep state or history that differs from the backup. Each is kept as a .bak file.",
)
@click.option(
    "--trust-paths",
    is_flag=True,
    help="Allow the backup to name a Redis server, or a path outside your home, settings and data folders.",
)
def restore_command(file: Path, model: str | None, replace: bool, trust_paths: bool) -> None:
    """Restore a backup, on this machine or on another.

    The whole file is checked before anything is changed, and it is safe to run the command again.
    If you already have a settings file, it is kept, and it decides where each model goes.
    """
    from spamnb.backups import restoring
    from spamnb.config import Config

    choices = restoring.Choices(model, replace, trust_paths, _user_models())
    for warning in restoring.restore(Config(may_be_new=True), file, choices, common.say):
        warn(f"warning: {warning}")


def _user_models() -> str | None:
    return click.get_current_context().meta.get("user_models")
