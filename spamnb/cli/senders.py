"""spamnb allow and spamnb block"""

import json
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from spamnb.cli.shared import common, options
from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SpamnbError
from spamnb.lists import parse_entry
from spamnb.util.display import counted

if TYPE_CHECKING:
    from spamnb.config import Config

_OTHER = {"allow": "block", "block": "allow"}
_entries = click.argument("entries", nargs=-1, metavar="[ADDRESS|DOMAIN]...")


@click.command(
    "allow",
    cls=Command,
    epilog="""
    spamnb allow
    spamnb allow bo@example.net example.edu
    spamnb allow --remove bo@example.net
    """,
)
@_entries
@click.option("--remove", is_flag=True, help="Remove the senders from the allow list and from the rescued senders.")
@options.model
@options.output_format("json")
def allow_command(entries: Sequence[str], remove: bool, model: str | None, output: str) -> None:
    """Add senders to the allow list, or show the list.

    Mail from these addresses and domains is classified as ham. A domain includes its subdomains.

    With no argument, it prints the allow list and the rescued senders. Their mail is protected
    because you corrected one of their messages to ham.

    The list is in the settings file. After a change, reload any running server.
    """
    _run("allow", entries, remove, model, output)


@click.command(
    "block",
    cls=Command,
    epilog="""
    spamnb block
    spamnb block offers.example.com
    spamnb block --remove offers.example.com
    """,
)
@_entries
@click.option("--remove", is_flag=True, help="Remove the senders from the block list.")
@options.output_format("json")
def block_command(entries: Sequence[str], remove: bool, output: str) -> None:
    """Add senders to the block list, or show the list.

    Mail from these addresses and domains is classified as spam. A domain includes its subdomains.
    With no argument, it prints the block list.

    The list is in the settings file. After a change, reload any running server.
    """
    _run("block", entries, remove, None, output)


def _run(key: str, typed: Sequence[str], remove: bool, model: str | None, output: str) -> None:
    from spamnb.config import Config

    if remove and not typed:
        raise click.UsageError("name the address or domain to remove.")
    if typed and output != "text":
        raise click.UsageError("--format is only for showing the list, so it cannot go with an address or a domain.")
    config = Config(reads_file=False)
    if config.path.exists() or not typed:
        config = Config()
    if remove:
        _remove(config, key, typed, model)
    elif typed:
        _add(config, key, list(dict.fromkeys(_checked(key, written) for written in typed)))
    else:
        _show(config, key, model, output)


def _checked(key: str, written: str) -> str:
    try:
        entry = parse_entry(written)
    except SpamnbError:
        raise click.UsageError(
            f"{written!r} is neither one address, such as ada@example.org, nor one domain."
        ) from None
    if "@" not in written and os.path.isfile(written):
        raise click.UsageError(f"{written} is a file: give its sender's address, or for a domain write @{entry}.")
    if written.strip().isalnum():
        raise click.UsageError(
            f"{written!r} is not an address or a domain. To see the list, run 'spamnb {key}' alone. "
            f"For a whole top-level domain, write .{entry}."
        )
    return entry


def _add(config: "Config", key: str, entries: list[str]) -> None:
    from spamnb.config_editing import add_entry, editing, remove_entries

    with editing(config, needs_list=key) as document:
        moved = remove_entries(document, _OTHER[key], entries)
        added = [entry for entry in entries if add_entry(document, key, entry)]
    for entry in entries:
        if entry in moved:
            common.say(f"Moved {entry} from the {_OTHER[key]} list to the {key} list in {config.path}")
        elif entry in added:
            common.say(f"Added {entry} to the {key} list in {config.path}")
        else:
            common.say(f"{entry} is on the {key} list already")


def _remove(config: "Config", key: str, typed: Sequence[str], model: str | None) -> None:
    from spamnb.config_editing import editing, meaning, remove_entries

    entries = list(dict.fromkeys(map(meaning, typed)))
    with editing(config) as document:
        removed = remove_entries(document, key, entries)
    for entry in filter(removed.__contains__, entries):
        common.say(f"Removed {entry} from the {key} list in {config.path}")
    if key == "allow":
        removed |= _end_protection(config, model, entries)
    missing = [entry for entry in entries if entry not in removed]
    for entry in missing:
        warn(f"{entry} is not on the {key} list{', and is not protected' * (key == 'allow')}: see 'spamnb {key}'")
    if missing:
        click.get_current_context().exit(1)


def _end_protection(config: "Config", model: str | None, entries: list[str]) -> set[str]:
    """End the protection of these addresses, under every name. Returns those that had any."""
    from spamnb.config_editing import meaning

    common.mention_other_models(model)
    engine = common.open_engine(model, config=config)
    senders = [sender for sender in engine.admin.protected_senders() if meaning(sender.address) in entries]
    engine.admin.end_protection(senders)
    for sender in senders:
        common.say(f"No longer protected: {sender} (saved to {engine.name})")
    return {meaning(sender.address) for sender in senders}


def _show(config: "Config", key: str, model: str | None, output: str) -> None:
    lists = config.lists()
    entries = sorted(lists.allow if key == "allow" else lists.block)
    protected = {}
    if key == "allow":
        common.mention_other_models(model)
        protected = common.open_engine(model, config=config).admin.protected_senders()
    if output == "json":
        for entry in entries:
            print(json.dumps({"list": key, "entry": entry}))
        for sender, rescued in protected.items():
            print(json.dumps({"list": "protected", "entry": sender.address, "name": sender.name, "rescued": rescued}))
        return
    common.say(f"On the {key} list in {config.path}:" if entries else f"The {key} list is empty")
    for entry in entries:
        common.say(f"  {entry}")
    if protected:
        common.say("Rescued senders (protected because you corrected their mail to ham):")
    for sender, rescued in protected.items():
        is_blocked = any(entry not in lists.allow for entry in lists.entries_for(sender.address)[:1])
        common.say(f"  {sender} ({counted(rescued, 'message')}{'; but the block list comes first' * is_blocked})")
