"""Installs `spamnb sweep --watch` as a systemd user unit or a launchd agent."""

import os
import plistlib
import re
import shlex
import shutil
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path

from spamnb.config import is_url
from spamnb.errors import SpamnbError
from spamnb.util import files

# A service starts with almost no environment. These say where the settings, the model and the password are.
_PATH_VARIABLES = (
    *("SPAMNB_CONFIG", "SPAMNB_MODEL", "SPAMNB_BASE", "SPAMNB_REDIS_PASSWORD_FILE"),
    *("XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"),
    *("GNUPGHOME", "PASSWORD_STORE_DIR", "SSL_CERT_FILE", "SSL_CERT_DIR"),
)
_OTHER_VARIABLES = (
    *("SPAMNB_HAM_CUTOFF", "SPAMNB_SPAM_CUTOFF", "SPAMNB_FALSE_POSITIVE_RATE"),
    *("PYTHON_KEYRING_BACKEND", "PYTHONPATH"),
)
_SESSION_VARIABLES = (
    *("HOME", "USER", "LOGNAME", "LANG", "TMPDIR", "XDG_RUNTIME_DIR", "DBUS_SESSION_BUS_ADDRESS"),
    *("DISPLAY", "WAYLAND_DISPLAY", "XAUTHORITY", "SSH_AUTH_SOCK"),
)
_RESTART_SECONDS = 60
_COMMAND_SECONDS = 60
_BOOTSTRAP_PAUSES_SECONDS = (1, 2, 4)


class Service(ABC):
    """The background sweep, under one service manager."""

    program: str
    kind: str
    path: Path
    how_to_start: str
    how_to_read_log: str

    def is_installed(self) -> bool:
        """Return whether the service's file is there."""
        return os.path.exists(self.path)

    def install(self) -> None:
        """Write the service's file, and start or restart it. If that fails, the file is as it was before."""
        text, before = self._text(), self.path.read_bytes() if self.is_installed() else None
        try:
            self._write(text)
            self._start()
        except BaseException:
            if before is None:
                with suppress(SpamnbError):
                    self._stop()
                self.path.unlink(missing_ok=True)
            else:
                self._write(before)
            raise

    @abstractmethod
    def how_to_stop_older(self) -> str:
        """Return the command that stops a service copied from the guide of release 0.2.0, or '' if there is none."""

    @abstractmethod
    def _text(self) -> bytes: ...

    @abstractmethod
    def _start(self) -> None: ...

    @abstractmethod
    def _stop(self) -> None: ...

    def _write(self, text: bytes) -> None:
        with files.locked(self.path), files.replacing(self.path) as stream:
            stream.write(text)

    def _run(self, *words: str) -> None:
        command = [self.program, *words]
        try:
            done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, timeout=_COMMAND_SECONDS)
        except subprocess.TimeoutExpired:
            raise SpamnbError(f"'{shlex.join(command)}' did not answer") from None
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split()) or f"exit code {done.returncode}"
            raise SpamnbError(f"'{shlex.join(command)}' failed ({said})")


class Systemd(Service):
    """A unit of the user's own systemd."""

    program, kind = "systemctl", "systemd user unit"
    _UNIT = "spamnb-watch.service"
    how_to_start = f"systemctl --user restart {_UNIT}"
    how_to_read_log = f"journalctl --user -u {_UNIT}"

    def __init__(self) -> None:
        folder = os.path.abspath(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
        self.path = Path(folder, "systemd/user", self._UNIT)

    def how_to_stop_older(self) -> str:
        is_enabled = os.path.lexists(self.path.parent / "default.target.wants/spamnb-sweep.service")
        return "systemctl --user disable --now spamnb-sweep" if is_enabled else ""

    def _text(self) -> bytes:
        lines = [
            "# 'spamnb setup' overwrites this file. Keep your own changes in 'systemctl --user edit spamnb-watch'.",
            "[Unit]",
            "Description=spamnb, sweeping your mailboxes",
            "",
            "[Service]",
            # The colon stops systemd from expanding a $ in the command.
            f"ExecStart=:{' '.join(map(_quoted, command()))}",
            *(f"Environment={_quoted(f'{name}={value}')}" for name, value in variables().items()),
            "Restart=on-failure",
            f"RestartSec={_RESTART_SECONDS}",
            "",
            "[Install]",
            "WantedBy=default.target",
        ]
        return os.fsencode("\n".join(lines) + "\n")

    def _start(self) -> None:
        self._run("--user", "daemon-reload")
        # By its path, in case systemd has another XDG_CONFIG_HOME than this shell.
        self._run("--user", "enable", str(self.path))
        self._run("--user", "restart", self._UNIT)

    def _stop(self) -> None:
        self._run("--user", "disable", "--now", self._UNIT)


class Launchd(Service):
    """A launch agent on macOS."""

    program, kind = "launchctl", "launchd agent"
    _LABEL = "spamnb.watch"

    def __init__(self) -> None:
        self.path = Path.home() / f"Library/LaunchAgents/{self._LABEL}.plist"
        self._log = Path.home() / "Library/Logs/spamnb.log"
        self._domain = f"gui/{os.getuid()}"
        self.how_to_start = f"launchctl kickstart -k {self._domain}/{self._LABEL}"
        self.how_to_read_log = f"tail {shlex.quote(str(self._log))}"

    def how_to_stop_older(self) -> str:
        older = self.path.with_name("spamnb.sweep.plist")
        return f"launchctl bootout {self._domain}/spamnb.sweep; rm {shlex.quote(str(older))}" if older.exists() else ""

    def _text(self) -> bytes:
        agent = {
            "Label": self._LABEL,
            "ProgramArguments": command(),
            "EnvironmentVariables": variables(),
            "WorkingDirectory": str(Path.home()),
            "RunAtLoad": True,
            "KeepAlive": True,
            "ThrottleInterval": _RESTART_SECONDS,
            # Nothing trims this log, so it gets only errors. The history has the rest.
            "StandardErrorPath": str(self._log),
        }
        return plistlib.dumps(agent)

    def _start(self) -> None:
        files.make_folder(self._log.parent)
        with suppress(SpamnbError):
            self._stop()
        # launchd refuses an agent for as long as the one before it is still ending.
        for pause in _BOOTSTRAP_PAUSES_SECONDS:
            with suppress(SpamnbError):
                return self._run("bootstrap", self._domain, str(self.path))
            time.sleep(pause)
        self._run("bootstrap", self._domain, str(self.path))

    def _stop(self) -> None:
        self._run("bootout", f"{self._domain}/{self._LABEL}")


def available() -> Service | None:
    """Return the service that this system can run, if any."""
    return next((service for service in (Launchd(), Systemd()) if shutil.which(service.program)), None)


def installed() -> Service | None:
    """Return the service that is installed, if any."""
    return next((service for service in (Launchd(), Systemd()) if service.is_installed()), None)


def command() -> list[str]:
    """Return what the service runs: this installation, whatever is on its PATH."""
    return [sys.executable, "-P", "-m", "spamnb", "sweep", "--watch"]


def variables() -> dict[str, str]:
    """Return the variables that the service is given. None holds a password."""
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    chosen = {"PATH": os.pathsep.join(dict.fromkeys(folders))}
    for name in (*_PATH_VARIABLES, *_OTHER_VARIABLES):
        if not (value := os.environ.get(name)):
            continue
        if holds_password(value):
            raise SpamnbError(f"{name} contains a password, which spamnb will not save: use SPAMNB_REDIS_PASSWORD_FILE")
        is_path = name in _PATH_VARIABLES and not is_url(value)
        chosen[name] = os.path.abspath(os.path.expanduser(value)) if is_path else value
    return chosen


def likely_environment() -> dict[str, str]:
    """Return the environment that the service can expect: its own variables, and those of a login session."""
    return {name: os.environ[name] for name in _SESSION_VARIABLES if name in os.environ} | variables()


def holds_password(location: str) -> bool:
    """Return whether a model's location is a URL with a password in it."""
    return is_url(location) and re.search(r"://[^@]*:[^@]+@|[?&]password=", location) is not None


def _quoted(word: str) -> str:
    """Quote a word as systemd.syntax(7) asks, with no % left to be taken for a specifier."""
    escaped = re.sub(r'[\\"\x00-\x1f\x7f]', lambda found: f"\\x{ord(found[0]):02x}", word)
    return f'"{escaped.replace("%", "%%")}"'
