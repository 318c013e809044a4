"""spamnb export and spamnb import"""

import io
import os
import sys
from contextlib import suppress
from typing import IO, TYPE_CHECKING

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn

if TYPE_CHECKING:
    from spamnb.engine import Engine


@click.command("export", cls=Command, epilog="spamnb export > model.txt\nspamnb export | gzip > model.txt.gz")
@options.model_alone
def export_command(model: str | None) -> None:
    """Print the whole model as sorted text."""
    engine = common.open_engine(model)
    sys.stdout.buffer.writelines(map(str.encode, engine.admin.export_lines()))
    _mention_sweep_state(engine)


@click.command("import", cls=Command, epilog="spamnb import model.txt\ngunzip < model.txt.gz | spamnb import")
@click.argument("export", type=click.File("rb"), default="-", metavar="[FILE]")
@options.model_alone
def import_command(export: IO[bytes], model: str | None) -> None:
    """Make a model from the output of 'spamnb export'.

    With no FILE, it reads standard input. This replaces the current model, and keeps it as a backup.
    """
    # A non-blocking pipe would seem to end early.
    os.set_blocking(export.fileno(), True)
    lines = io.TextIOWrapper(export, "utf-8-sig", "replace")
    engine = common.open_engine(model)
    common.tell_saved(engine.admin.import_lines(lines, export.name))
    _mention_sweep_state(engine)


def _mention_sweep_state(engine: "Engine") -> None:
    from spamnb.backups import companions

    # A user who cannot list the model's folder, or make a data folder, has swept nothing there.
    with suppress(OSError):
        if any(map(companions.is_state, companions.suffixes_of(engine))):
            warn(
                "an export leaves out the record of which messages spamnb has checked and moved in your mailboxes. "
                "To move that too, use 'spamnb backup' and 'spamnb restore'"
            )
