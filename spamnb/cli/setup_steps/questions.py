"""Asks on the terminal. With --yes, takes the default answers."""

import os
import sys

import click

from spamnb.errors import SpamnbError
from spamnb.util.display import printable


class Questions:
    """Asks the user, where there is one to ask."""

    def __init__(self, *, yes: bool) -> None:
        self._yes, self.has_terminal = yes, os.isatty(0)
        if not (yes or self.has_terminal):
            raise click.UsageError(
                "there is no terminal for questions: give --yes, with --maildir PATH or --imap ADDRESS."
            )

    def confirm(self, question: str, *, default: bool = True) -> bool:
        """Ask a question whose answer is yes or no."""
        sys.stdout.flush()
        return default if self._yes else click.confirm(printable(question), default=default, err=True)

    def text(self, question: str, flag: str, default: str | None = None) -> str:
        """Ask for a line of text. `flag` tells how to give it without a terminal."""
        self._require_terminal(flag)
        while True:
            answer: str = click.prompt(printable(question), default, show_default=bool(default), err=True).strip()
            if answer or default == "":
                return answer

    def password(self, question: str, flag: str) -> str:
        """Ask for text that is not shown."""
        self._require_terminal(flag)
        return str(click.prompt(printable(question), hide_input=True, err=True))

    def try_again(self, error: SpamnbError) -> None:
        """Show what was wrong with an answer, so that it can be asked again. Without a terminal, raise it."""
        if not self.has_terminal:
            raise error
        self.tell(f"That did not work: {error}")

    def tell(self, text: str) -> None:
        """Show what the user needs to know for the next question."""
        sys.stdout.flush()
        click.echo(printable(text), err=True)

    def _require_terminal(self, flag: str) -> None:
        if not self.has_terminal:
            raise click.UsageError(f"an answer is missing, and there is no terminal for questions: give {flag}.")
        sys.stdout.flush()
