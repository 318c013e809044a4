"""spamnb export and spamnb import"""

import io
import os
import sys
from typing import IO

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command


@click.command("export", cls=Command, epilog="spamnb export > model.txt\nspamnb export | gzip > model.txt.gz")
@options.model_alone
def export_command(model: str | None) -> None:
    """Print the whole model as sorted text."""
    sys.stdout.buffer.writelines(map(str.encode, common.open_engine(model).admin.export_lines()))


@click.command("import", cls=Command, epilog="spamnb import model.txt\ngunzip < model.txt.gz | spamnb import")
@click.argument("export", type=click.File("rb"), default="-", metavar="[FILE]")
@options.model_alone
def import_command(export: IO[bytes], model: str | None) -> None:
    """Make a model from the text that 'export' printed.

    With no FILE, reads standard input. A model that is replaced is kept as a backup.
    """
    # A non-blocking pipe would seem to end early.
    os.set_blocking(export.fileno(), True)
    lines = io.TextIOWrapper(export, "utf-8-sig", "replace")
    common.tell_saved(common.open_engine(model).admin.import_lines(lines, export.name))
