"""Stands in for systemctl and launchctl. It starts the service from its file, with no other environment but HOME."""

import os
import plistlib
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path


def words_of(value):
    def unescaped(word):
        return re.sub(r"\\x(..)|%(.)", lambda found: chr(int(found[1], 16)) if found[1] else {"%": "%"}[found[2]], word)

    return list(map(unescaped, re.findall(r'"([^"]*)"', value)))


def stop():
    with suppress(FileNotFoundError, ProcessLookupError):
        os.kill(int((home / "service.pid").read_text()), signal.SIGTERM)


def start(command, variables):
    with open(home / "service.log", "ab") as log:
        environment = {"HOME": str(home)} | variables
        process = subprocess.Popen(
            command, env=environment, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
    (home / "service.pid").write_text(str(process.pid))


home, words = Path.home(), [word for word in sys.argv[1:] if word != "--user"]
with open(home / "manager.log", "a") as calls:
    print(*sys.argv[1:], file=calls)
if (home / "manager.broken").exists():
    sys.exit("Failed to connect to bus: No medium found")
if words[0] in ("restart", "bootout", "disable"):
    stop()
if words[0] == "enable":
    (home / "enabled").write_text(words[1])
if words[0] == "restart":
    unit = Path((home / "enabled").read_text()).read_text()
    variables = dict(words_of(line)[0].split("=", 1) for line in re.findall(r"(?m)^Environment=(.*)", unit))
    start(words_of(re.search(r"(?m)^ExecStart=(.*)", unit)[1]), variables)
if words[0] == "bootstrap":
    agent = plistlib.loads(Path(words[2]).read_bytes())
    start(agent["ProgramArguments"], agent["EnvironmentVariables"])
