"""spamnb filter"""

import os
from collections.abc import Callable
from typing import IO

import click

from spamnb import limits
from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SpamnbError, describe
from spamnb.items import Envelope
from spamnb.mail.stamp import HEADER, stamp
from spamnb.sources.streams import open_standard_input

Edit = Callable[[bytes], bytes]


class _FilterCommand(Command):
    """A command that still copies the message through when its options are mistyped."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        defers = any(argument.lower() in ("defer", "--on-error=defer") for argument in args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            if ctx.resilient_parsing or os.isatty(0):
                raise
            mistake = SpamnbError(f"{error.format_message()} See 'spamnb filter --help'.")

        # A mistyped recipe must not cost a message.
        def refuse(raw: bytes) -> str:
            raise mistake

        ctx.exit(_filter(refuse, defers))


@click.command(
    "filter",
    cls=_FilterCommand,
    epilog="""
    spamnb filter < mail.txt
    spamnb filter --on-error defer < mail.txt
    """,
)
@options.model
@options.cutoffs
@options.input_kind
@click.option(
    "--on-error",
    type=click.Choice(("pass", "defer"), case_sensitive=False),
    default="pass",
    show_default=True,
    help="After an error, 'pass' exits with 0, and 'defer' exits with 75 so that the mail server tries again later.",
)
@click.option("--history", is_flag=True, help="Record the verdict for 'spamnb history'.")
def filter_command(
    model: str | None, cutoffs: common.CutoffFlags, input: str | None, on_error: str, history: bool
) -> None:
    """Add an X-Spamnb header with the verdict to a message.

    It reads one message from standard input and writes it to standard output. An X-Spamnb header
    that the message already has is removed. Nothing else is changed.

    If the message cannot be classified, it is still written in full, with 'X-Spamnb: error'.
    """

    def judge(raw: bytes) -> str:
        # Imported here so that the message is passed on even if a library fails to load.
        from spamnb.mail.bare_text import read_as
        from spamnb.mail.email import Email

        engine = common.open_engine(model, cutoffs, keeps_history=history)
        return engine.classify(Email(read_as(raw, input or "auto"), Envelope(via="filter"))).header_value()

    click.get_current_context().exit(_filter(judge, on_error == "defer"))


def _filter(judge: Callable[[bytes], str], defers: bool) -> int:
    try:
        failure = pass_through(
            open_standard_input(),
            lambda raw: stamp(raw, [(HEADER, judge(raw))]),
            lambda raw: stamp(raw, [(HEADER, "error")]),
        )
    except (OSError, MemoryError) as error:
        warn(f"could not copy the message: {describe(error)}")
        return os.EX_TEMPFAIL
    if failure:
        warn(f"the message was passed on without a verdict: {describe(failure)}")
    return os.EX_TEMPFAIL if failure and defers else os.EX_OK


def pass_through(source: IO[bytes], edit: Edit, on_failure: Edit) -> Exception | None:
    """Copy a message to standard output, changed by `edit`, or by `on_failure` if that raises.

    Return the exception that `edit` raised, if any. A failed read or write is raised.
    """
    # One byte past the limit makes `edit` refuse the message, and the rest is only copied.
    chunk = source.read(limits.MESSAGE_BYTES + 1)
    failure = None
    try:
        chunk = edit(chunk)
    except Exception as error:
        failure = error
        chunk = on_failure(chunk)
    os.set_blocking(1, True)
    with open(1, "wb", closefd=False) as target:
        target.write(chunk)
        while chunk := source.read(limits.MB):
            target.write(chunk)
    return failure
