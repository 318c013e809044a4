"""spamnb merge"""

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command


@click.command("merge", cls=Command, epilog="spamnb merge laptop.joblib server.joblib --model both.joblib")
@click.argument("models", nargs=-1, required=True, type=click.Path(readable=False), metavar="A B...")
@options.model
def merge_command(models: tuple[str, ...], model: str | None) -> None:
    """Combine models that were trained on different mail.

    The result is the same as training on all of that mail. It replaces the model that --model names,
    which is kept as a backup.

    Models that have learned the same message cannot be merged. To merge user models that have
    different base models, choose one with --base.
    """
    if len(models) < 2:
        raise click.UsageError("name at least two models to merge.")
    from spamnb.config import is_url

    # This refuses a mistyped URL before anything is made.
    for location in models:
        is_url(location)
    common.tell_saved(common.open_engine(model).admin.merge(models))
