"""spamnb export and spamnb import"""

import io
import sys
from typing import IO

import click

from spamnb.cli import common, options
from spamnb.cli.base import Command


@click.command("export", cls=Command, epilog="spamnb export > model.txt\nspamnb export | gzip > model.txt.gz")
@options.model
def export_command(model: str | None) -> None:
    """Print the whole model as sorted text."""
    from spamnb.model import exchange, file

    sys.stdout.buffer.writelines(map(str.encode, exchange.export_lines(file.load(common.model_path(model)))))


@click.command("import", cls=Command, epilog="spamnb import model.txt\ngunzip < model.txt.gz | spamnb import")
@click.argument("export", type=click.File("rb"), default="-", metavar="[FILE]")
@options.model
def import_command(export: IO[bytes], model: str | None) -> None:
    """Make a model from the text that 'export' printed.

    With no FILE, reads standard input. A model that is replaced is kept as a backup.
    """
    from spamnb.model.exchange import import_lines

    path = common.model_path(model)
    imported = import_lines(io.TextIOWrapper(export, "utf-8-sig", "replace"), export.name)
    common.replace_model(path, lambda: imported)
