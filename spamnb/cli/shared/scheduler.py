"""--scheduler, for the commands that work in batches."""

import functools
from typing import Any

import click

from spamnb.cli.shared.options import Function


def option(command: Function) -> Function:
    """Goes with `options.jobs`. The command need not know of it."""

    @functools.wraps(command)
    def on_cluster(scheduler: str | None, **values: Any) -> Any:
        if not scheduler:
            return command(**values)
        if values["jobs"]:
            raise click.UsageError("--jobs is for this machine's cores, so it cannot go with --scheduler.")
        from spamnb.util.cluster import connected

        with connected(scheduler):
            return command(**values)

    return click.option("--scheduler", metavar="ADDRESS", help="Extract features on this Dask cluster.")(on_cluster)
