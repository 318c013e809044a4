"""--files-from: the messages that a command is given by paths, by a list of paths, or on standard input."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

import click

from spamnb.cli.shared import common, options
from spamnb.items import Item, Label, Skip
from spamnb.sources.request import STDIN, Source

files_from = click.option(
    "--files-from",
    type=options.ANY_PATH,
    metavar="FILE",
    help="Also read the paths that FILE lists, one a line or NUL-separated; - is standard input.",
)


def read(
    paths: Sequence[str], listing: str | None, table: dict[str, Any], label: Label | None = None, *, labelled: bool
) -> Iterator[Item | Skip] | None:
    """None if all that was given is an empty list, as a search with no result gives."""
    if listing is None:
        return common.read(common.sources_or_stdin(paths, label), table, labelled=labelled)
    from spamnb.sources.pipes import listed

    if listing == STDIN and STDIN in paths:
        raise click.UsageError("standard input cannot be both a message and the list for --files-from.")
    sources, skips = listed(listing, label)
    if not (paths or sources or skips):
        return None
    return chain(skips, common.read([*(Source(path, label) for path in paths), *sources], table, labelled=labelled))
