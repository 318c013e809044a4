"""spamnb merge"""

from functools import reduce
from pathlib import Path

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command


@click.command("merge", cls=Command, epilog="spamnb merge laptop.joblib server.joblib --model both.joblib")
@click.argument("models", nargs=-1, required=True, type=click.Path(readable=False, path_type=Path), metavar="A B...")
@options.model
def merge_command(models: tuple[Path, ...], model: str | None) -> None:
    """Add up models that were trained on separate mail.

    The result is the model that all their mail would have given. Models that share a message are
    refused. A model that is replaced is kept as a backup.
    """
    from spamnb.model import file, upkeep

    if len(models) < 2:
        raise click.UsageError("name at least two models to merge.")
    common.replace_model(common.model_path(model), lambda: reduce(upkeep.merge, map(file.load, models)))
