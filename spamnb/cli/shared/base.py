"""The base classes of the commands, which handle errors, exit codes and the examples in --help."""

import os
import sys
from typing import Any

import click

from spamnb.errors import describe
from spamnb.util.display import printable

EXIT_CODES = {"spam": 0, "ham": 1, "unsure": 2}
ERROR_EXIT = 3


def warn(text: str) -> None:
    """Print a line to standard error, without the password of any URL in it."""
    # The command must go on even if standard error cannot be written.
    try:
        click.echo(f"spamnb: {_fit_to_show(text)}", err=True)
    except OSError:
        import atexit

        # Not before the exit, since a log on a full disk may take the next line.
        atexit.unregister(_discard_output)
        atexit.register(_discard_output, 2)


def _fit_to_show(text: str) -> str:
    if "@" in text or "password=" in text.lower():
        from spamnb.util.masking import masked

        text = masked(text)
    return printable(text)


def _discard_output(descriptor: int) -> None:
    # What could not be written would fail again at exit, and change the exit code.
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


class _WithExamples(click.Command):
    """A command whose epilog is printed as a list of examples."""

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples"):
            for line in (self.epilog or "").strip().splitlines():
                formatter.write(f"  {line.strip()}\n")


class Group(_WithExamples, click.Group):
    """A group of commands, with examples in its --help."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        try:
            return super().resolve_command(ctx, args)
        except click.UsageError as error:
            error.message = _fit_to_show(error.message)  # type: ignore[misc]
            raise


class Command(_WithExamples):
    """A command that reports any failure in one line, never with a traceback."""

    def exits_with_verdict(self, arguments: list[str]) -> bool:
        """Return whether the exit code is a verdict, in which case an error must not exit with 1 or 2."""
        return False

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        ctx.meta["exits_with_verdict"] = self.exits_with_verdict(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            self._adjust(ctx, error)
            raise

    def invoke(self, ctx: click.Context) -> Any:
        try:
            try:
                return super().invoke(ctx)
            finally:
                if sys.stdout:
                    sys.stdout.flush()
        except click.exceptions.Exit:
            raise
        except click.UsageError as error:
            self._adjust(ctx, error)
            raise
        except (KeyboardInterrupt, click.Abort):
            warn("interrupted")
        except BrokenPipeError:
            pass
        except Exception as error:
            warn(describe(error))
        _discard_output(1)
        ctx.exit(error_exit(ctx))

    def _adjust(self, ctx: click.Context, error: click.UsageError) -> None:
        error.message = _fit_to_show(error.message)  # type: ignore[misc]
        if ctx.meta["exits_with_verdict"]:
            error.exit_code = ERROR_EXIT  # type: ignore[misc]


def error_exit(ctx: click.Context) -> int:
    """Return the exit code for an error in the running command."""
    return ERROR_EXIT if ctx.meta["exits_with_verdict"] else 1
