"""Asks Postfix's own programs about its milters and its queue."""

import json
import re
import subprocess
from contextlib import suppress
from itertools import chain
from pathlib import Path

from spamnb.errors import SpamnbError
from spamnb.servers.doctor.clients import Probe
from spamnb.servers.listening import Address

_TIMEOUT_SECONDS = 30
# In the order in which they must run, each with its usual TCP port.
_CHECKERS = {"OpenDKIM": "8891", "OpenDMARC": "8893"}
_ORDER = [*_CHECKERS, "spamnb"]


def check_order(ours: Address) -> str:
    """Raise SpamnbError if the milters are in a wrong order. Returns a line about the order that they have."""
    try:
        lists = {name: _milters(name, ours) for name in ("smtpd_milters", "non_smtpd_milters")}
    except FileNotFoundError:
        return "skipped, because postconf is not installed"
    for name, milters in lists.items():
        if milters.count("spamnb") > 1:
            raise SpamnbError(f"{name} names spamnb twice")
        if milters != sorted(milters, key=_ORDER.index):
            raise SpamnbError(f"{name} is in the wrong order: {', then '.join(milters)}")
    for_smtp = lists["smtpd_milters"]
    if dropped := [name for name in _CHECKERS if name in lists["non_smtpd_milters"] and name not in for_smtp]:
        raise SpamnbError(f"{dropped[0]} is in non_smtpd_milters, but is missing from smtpd_milters")
    if len(for_smtp) > 1 and for_smtp[-1] == "spamnb":
        return f"spamnb comes after {' and '.join(for_smtp[:-1])}"
    return "no milter is out of order"


def release(probe: Probe) -> bool:
    """Have a test message delivered if it is in the hold queue, and return whether it was."""
    for message in map(json.loads, _run("postqueue", "-j").splitlines()):
        # Test messages have no envelope sender, which spares most held mail from being opened.
        if message["queue_name"] == "hold" and message["sender"] in ("", "MAILER-DAEMON"):
            queue_id = message["queue_id"]
            if probe.message_id in _run("postcat", "-hq", queue_id):
                _run("postsuper", "-H", queue_id)
                _run("postqueue", "-i", queue_id)
                return True
    return False


def _milters(parameter: str, ours: Address) -> list[str]:
    """Return those of OpenDKIM, OpenDMARC and spamnb that a list names, in its order."""
    # An entry in braces has settings after its address.
    entries = re.findall(r"(?:inet|unix|local):[^\s,}]+", _run("postconf", "-hx", parameter))
    ends = {"spamnb": [_end_of(ours)]} | {name: _ends_of(name) for name in _CHECKERS}

    def name_of(entry: str) -> str | None:
        by_socket = (name for name in ends if entry.endswith(tuple(ends[name])))
        return next(chain(by_socket, (name for name in _CHECKERS if name.lower() in entry.lower())), None)

    return list(filter(None, map(name_of, entries)))


def _ends_of(checker: str) -> list[str]:
    """Return how a checker's address may end, by its own settings file or else by its usual port."""
    with suppress(OSError):
        settings = Path(f"/etc/{checker.lower()}.conf").read_text(errors="replace")
        if sockets := re.findall(r"(?im)^\s*Socket\s+(?:inet6?:(\d+)|(?:local|unix):(\S+))", settings):
            return [_end_of(("", int(port)) if port else Path(path)) for port, path in sockets]
    return [f":{_CHECKERS[checker]}"]


def _end_of(address: Address) -> str:
    # Postfix may give a path from inside its chroot, so only the last two names are sure to be the same.
    return "/".join(address.parts[-2:]) if isinstance(address, Path) else f":{address[1]}"


def _run(*command: str) -> str:
    try:
        done = subprocess.run(command, capture_output=True, timeout=_TIMEOUT_SECONDS, text=True, errors="replace")
    except subprocess.TimeoutExpired:
        raise SpamnbError(f"{command[0]} did not finish in time") from None
    if done.returncode:
        raise SpamnbError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout
