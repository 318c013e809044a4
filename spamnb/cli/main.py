"""The `spamnb` command."""

from importlib import import_module

import click

from spamnb import __version__
from spamnb.cli.base import Group

# Each command's module, in the order that --help lists them.
_MODULES = {
    "train": "train",
    "classify": "classify",
    "explain": "explain",
    "filter": "filter",
    "eval": "evaluate",
    "learn": "learn",
    "unlearn": "learn",
    "info": "info",
    "check": "check",
    "export": "export",
    "import": "export",
    "merge": "merge",
    "prune": "prune",
    "serve": "serve",
    "imap": "imap",
}


class _LazyGroup(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"spamnb.cli.{_MODULES[cmd_name]}"), f"{cmd_name}_command")
        return command


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="""
    spamnb train ham/ spam/
    spamnb explain mail.txt
    spamnb filter < mail.txt
    spamnb learn --spam missed.eml
    """,
)
@click.version_option(__version__, prog_name="spamnb", message="%(prog)s %(version)s")
def main() -> None:
    """A spam filter that you train on your own mail."""
