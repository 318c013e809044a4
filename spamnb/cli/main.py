"""The `spamnb` command."""

from importlib import import_module

import click

from spamnb import __version__
from spamnb.cli.shared.base import Group

# Each command's module, by the task under which --help lists it.
_TASKS = {
    "Classify mail": {"classify": "classify", "explain": "explain", "filter": "filter"},
    "Train and correct": {
        "train": "train",
        "learn": "learn",
        "unlearn": "learn",
        "allow": "senders",
        "block": "senders",
    },
    "Filter a mailbox": {
        "setup": "setup",
        "sweep": "sweep",
        "status": "status",
        "review": "review",
        "digest": "digest",
        "imap": "imap",
        "maildir": "maildir",
    },
    "Run a server": {"serve": "serve", "doctor": "doctor", "users": "users", "forget": "users", "reports": "reports"},
    "See results and accuracy": {"history": "history", "stats": "history", "info": "info", "eval": "evaluate"},
    "Back up and maintain the model": {
        "backup": "backup",
        "restore": "backup",
        "check": "check",
        "export": "export",
        "import": "export",
        "merge": "merge",
        "prune": "prune",
    },
}
_MODULES = {name: module for commands in _TASKS.values() for name, module in commands.items()}


class _LazyGroup(Group):
    """A group that imports a command's module only when that command is needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _MODULES))
        for task, names in _TASKS.items():
            with formatter.section(task):
                formatter.write_dl([(name.ljust(width), _command(name).get_short_help_str(80)) for name in names])

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in _MODULES else None


def _command(name: str) -> click.Command:
    command: click.Command = getattr(import_module(f"spamnb.cli.{_MODULES[name]}"), f"{name}_command")
    return command


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="""
    spamnb train ham/ spam/
    spamnb classify mail.txt
    spamnb explain mail.txt
    spamnb filter < mail.txt
    spamnb learn --spam missed.eml
    """,
)
@click.version_option(__version__, prog_name="spamnb", message="%(prog)s %(version)s")
def main() -> None:
    """A spam filter that you train on your own mail.

    spamnb classifies each message as spam, ham (wanted mail) or unsure. What it learns from your
    mail is saved as a model.

    To start with files of mail, run 'spamnb train'. To filter an IMAP account or a Maildir, run
    'spamnb setup'. For help with a command, run 'spamnb COMMAND --help'.
    """
