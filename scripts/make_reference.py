"""Prints docs/reference/options.md, from each command's --help."""

from collections.abc import Iterator

import click

from spamnb.cli import bogofilter, main


def sections(command: click.Command, name: str, parent: click.Context | None = None) -> Iterator[str]:
    context = click.Context(command, parent, name, terminal_width=100, **command.context_settings)
    yield f"## {context.command_path}\n\n```text\n{command.get_help(context)}\n```"
    if isinstance(command, click.Group):
        for child in command.list_commands(context):
            yield from sections(command.get_command(context, child), child, context)


if __name__ == "__main__":
    print("# Reference\n\nEach command's `--help`, from `make reference`. [Commands](commands.md) has the rest.\n")
    print(*sections(main.main, "spamnb"), *sections(bogofilter.main, "spamnb-bogofilter"), sep="\n\n")
