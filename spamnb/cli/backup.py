"""spamnb backup and spamnb restore"""

from pathlib import Path

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.util.display import counted


@click.command("backup", cls=Command, epilog="spamnb backup spamnb-backup.zip")
@click.argument("file", type=click.Path(dir_okay=False, readable=False, path_type=Path))
@options.model_alone
def backup_command(file: Path, model: str | None) -> None:
    """Save the settings, models, sweep state and history in one file.

    Sweeps and servers may go on running. The file holds no password, and only you can read it.
    It replaces an earlier backup of that name, but no other file.
    """
    from spamnb.backups import companions, saving
    from spamnb.config import Config

    if str(file) == "-":
        raise click.UsageError("a backup is read back to verify it, so it cannot go to standard output: name a file.")
    manifest, warnings = saving.back_up(Config(), model, file)
    suffixes = [suffix for saved in manifest.models for suffix in saved.suffixes]
    parts = ["the settings"] if manifest.has_settings else []
    parts += [counted(suffixes.count(""), "model"), counted(sum(map(companions.is_state, suffixes)), "sweep state")]
    parts += ["the history"] if companions.HISTORY in suffixes else []
    common.say(f"Saved {', '.join(parts[:-1])} and {parts[-1]} to {file}")
    for sentence in manifest.left_out:
        common.say(f"Left out: {sentence}")
    for warning in warnings:
        warn(f"warning: {warning}")


@click.command(
    "restore",
    cls=Command,
    epilog="spamnb restore spamnb-backup.zip\nspamnb restore spamnb-backup.zip --model ~/mail/model.joblib",
)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.model_alone
@click.option("--replace", is_flag=True, help="Replace models, state and history that differ, and keep each as a .bak.")
@click.option("--trust-paths", is_flag=True, help="Also write where the backup says, outside your folders or in Redis.")
def restore_command(file: Path, model: str | None, replace: bool, trust_paths: bool) -> None:
    """Put back what 'backup' saved, here or in another home folder.

    It checks the whole file before it changes anything, and is safe to repeat. A settings file that is
    there already stays, and says where each model goes.
    """
    from spamnb.backups import restoring
    from spamnb.config import Config

    choices = restoring.Choices(model, replace, trust_paths)
    for warning in restoring.restore(Config(may_be_new=True), file, choices, common.say):
        warn(f"warning: {warning}")
