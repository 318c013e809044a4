"""Finds the mailboxes behind an address, from a file in the form of Postfix's virtual(5) or of aliases(5)."""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

Table = Mapping[str, list[str]]


def read(path: Path) -> Table:
    """Return the addresses that each entry of the file leads to. A file that has changed is read again."""
    status = path.stat()
    return _parsed(path, (status.st_ino, status.st_mtime_ns, status.st_size))


def expand(table: Table, recipients: Iterable[str]) -> list[str]:
    """Return the addresses at which mail to these recipients ends up."""
    pending, seen, final = [address.lower() for address in recipients], set(), []
    while pending:
        if (address := pending.pop()) not in seen:
            seen.add(address)
            targets = _targets(table, address)
            final += [address] * (address in targets)
            pending += targets
    # Aliases that only name each other lead nowhere.
    return final or sorted(seen)


def _targets(table: Table, address: str) -> list[str]:
    local, at, domain = address.partition("@")
    plain = local.partition("+")[0]
    targets = table.get(address) or table.get(plain + at + domain)
    if not targets and (by_name := table.get(local) or table.get(plain)):
        # Postfix applies a bare name only in its own domains, which we do not know, so both may get the mail.
        targets = [address, *by_name]
    targets = targets or table.get(at + domain) or [address]
    return [local + one if one.startswith("@") else one if "@" in one else one + at + domain for one in targets]


@lru_cache(maxsize=1)
def _parsed(path: Path, version: object) -> Table:
    lines = path.read_text("utf-8-sig", errors="replace").lower().splitlines()
    text = "\n".join(line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    table: dict[str, list[str]] = {}
    # A line that begins with white space continues the one before it.
    for entry in re.split(r"\n(?![ \t])", text):
        if words := re.findall(r'[^\s,:"<>\\]+', entry):
            table.setdefault(words[0], words[1:])
    return table
