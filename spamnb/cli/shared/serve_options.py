"""The options of `serve`. Each is also a key of the settings file's [serve] table."""

import os
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from spamnb import limits
from spamnb.cli.shared.options import Number
from spamnb.errors import SpamnbError

if TYPE_CHECKING:
    from spamnb.config import Config

_MOST_MB = limits.MESSAGE_BYTES // limits.MB
_PATHS = ("milter", "http", "socket", "token_file", "user_models", "aliases")


class Address(click.ParamType):  # type: ignore[type-arg]
    """An option's value that is HOST:PORT, or with `or_path` also the path of a Unix socket."""

    name = "address"

    def __init__(self, *, or_path: bool) -> None:
        self._or_path = or_path

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> Path | tuple[str, int]:
        if self._or_path and _is_path(value):
            return Path(value)
        match = re.fullmatch(r"(?:\[([0-9A-Za-z:.%]+)\]|([\w.-]+|[0-9A-Fa-f:.]+)):([0-9]{1,5})", value)
        if not match or int(match[3]) >= 1 << 16:
            path = ", or a socket's path, such as ./spamnb.sock" if self._or_path else ""
            self.fail(f"give HOST:PORT, such as 127.0.0.1:7830{path}.", param, ctx)
        return match[1] or match[2], int(match[3])


class _Mode(click.ParamType):  # type: ignore[type-arg]
    """An option's value that is a file mode in octal."""

    name = "octal"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> int:
        if not re.fullmatch(r"0?[0-7]{3}", value):
            self.fail("give an octal mode, such as 660.", param, ctx)
        return int(value, 8)


def _is_path(address: str) -> bool:
    """Return whether an address is a path. Postfix's unix:/run/... is not, since it would make a folder 'unix:'."""
    return "/" in address and ":" not in address.partition("/")[0]


def _option(flag: str, text: str, **settings: Any) -> click.Option:
    return click.Option([flag], help=text, show_default="default" in settings, **settings)


def _switch(flag: str, text: str) -> click.Option:
    return click.Option([flag], is_flag=True, help=text)


OPTIONS = [
    _option("--milter", "Listen for Postfix or Sendmail at HOST:PORT or a socket's path.", type=Address(or_path=True)),
    _option("--http", "Listen for HTTP requests at HOST:PORT or a socket's path.", type=Address(or_path=True)),
    _option(
        "--listen",
        "Listen for spamd clients, such as spamc and Exim, on TCP.",
        type=Address(or_path=False),
        metavar="HOST:PORT",
    ),
    _option(
        "--socket",
        "Listen for spamd clients on a Unix socket.  [default, with no other listener: spamd.sock in your data folder]",
        type=click.Path(path_type=Path),
    ),
    _option("--socket-mode", "The file permissions of the Unix sockets.", type=_Mode(), default="600"),
    _option(
        "--allow",
        "A network whose clients may connect by TCP. Required unless the server listens only on loopback.",
        metavar="NETWORK",
        multiple=True,
    ),
    _option(
        "--token-file",
        "A file with the token that HTTP clients must send. Required unless --http is on loopback or a socket.",
        type=click.Path(path_type=Path),
    ),
    _switch("--allow-tell", "Let clients train the model."),
    _option("--user-models", "Give each user a model of their own, and keep those models here.", metavar="FOLDER|URL"),
    _switch("--local-part-users", "Ignore the domain in user names, so that ada@example.org is the user ada."),
    _option(
        "--site-reports",
        "Once N different users have reported a spam, treat copies of it as spam for everyone.",
        type=click.IntRange(2, 1_000),
        metavar="N",
    ),
    _switch("--judge-at-delivery", "Milter: leave the verdict to the delivery agent, which asks once for each user."),
    _option(
        "--aliases",
        "Milter: find the users behind an alias in this Postfix alias file.",
        type=click.Path(path_type=Path),
        metavar="FILE",
    ),
    _switch("--judge-authenticated", "Milter: also classify mail that signed-in users send."),
    _option("--reject-above", "Milter: reject spam whose probability is above this.", type=Number(0, 1)),
    _option("--quarantine-above", "Milter: quarantine spam whose probability is above this.", type=Number(0, 1)),
    _switch("--observe", "Milter: add only the X-Spamnb header, and keep another filter's headers."),
    _switch("--history", "Record verdicts and corrections for 'spamnb history'."),
    _option(
        "--workers",
        "The number of worker processes.  [default: one per core, up to 8]",
        type=click.IntRange(1, 256),
        metavar="N",
    ),
    _option(
        "--max-size",
        "The size of the largest message to classify.",
        type=Number(0, _MOST_MB, min_open=True),
        default=_MOST_MB,
        metavar="MB",
    ),
    _option(
        "--timeout",
        "Disconnect a client that is idle for this long.",
        type=Number(0, min_open=True),
        default=30,
        metavar="SECONDS",
    ),
    _option(
        "--max-connections",
        "The most clients that may be connected at once, over all listeners.",
        type=click.IntRange(1),
        default=256,
        metavar="N",
    ),
]


def from_settings(config: "Config") -> dict[str, Any]:
    """Return the options that the settings file gives, each checked as its flag would be."""
    by_key = {str(option.name): option for option in OPTIONS}
    values = {}
    for key, value in config.table("serve", {key: _kind(option) for key, option in by_key.items()}).items():
        # A relative path starts from the settings file's folder. HOST:PORT and URLs are left as they are.
        if key in _PATHS and ":" not in value.partition("/")[0]:
            value = os.path.join(config.path.parent.absolute(), os.path.expanduser(value))
        try:
            values[key] = by_key[key].type_cast_value(click.get_current_context(), value)
        except click.BadParameter as error:
            raise SpamnbError(f"{config.path}: 'serve.{key}': {error.message}") from None
    return values


def chosen(config: "Config", flags: dict[str, Any]) -> dict[str, Any]:
    """Merge the flags with the settings file's options. A flag that was given wins."""
    source = click.get_current_context().get_parameter_source
    return flags | {
        key: value for key, value in from_settings(config).items() if source(key) is ParameterSource.DEFAULT
    }


def _kind(option: click.Option) -> type:
    if option.multiple:
        return list
    if option.is_flag:
        return bool
    return {click.IntRange: int, Number: float}.get(type(option.type), str)
