"""spamnb serve"""

import ipaddress
import logging
import os
import re
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from spamnb import limits
from spamnb.cli.launch import tune_for_serving
from spamnb.cli.shared import common, options, serve_options
from spamnb.cli.shared.base import Command
from spamnb.errors import SpamnbError, UnreachableError

if TYPE_CHECKING:
    from spamnb.engine import Engine
    from spamnb.servers.policy import Policy

# Each judges some hundreds of messages a second, so few sites could use more.
_MOST_DEFAULT_WORKERS = 8
# Too long to guess over a network, and only what a header can carry.
_TOKEN = re.compile(r"[!-~]{16,}")
# Other mail is waiting, so a server gives up on a locked history sooner than a command does.
_HISTORY_WAIT_SECONDS = 0.25
_FOR_THE_MILTER = ("reject_above", "quarantine_above", "observe", "judge_authenticated", "local_part_users")


@click.command(
    "serve",
    cls=Command,
    params=list(serve_options.OPTIONS),
    epilog="""
    spamnb serve --milter 127.0.0.1:7830 --http 127.0.0.1:7831
    spamnb serve --socket /run/spamnb/spamd.sock --socket-mode 660 --allow-tell
    spamnb serve --listen 192.0.2.5:783 --allow 192.0.2.0/24 --user-models /var/lib/spamnb/users
    """,
)
@options.model
@options.cutoffs
def serve_command(model: str | None, cutoffs: common.CutoffFlags, **flags: Any) -> None:
    """Serve Postfix, Exim, spamc and applications.

    Any mix of milter, HTTP and spamd listeners share one model, and follow it as it learns. The
    settings file's [serve] table takes the same options. Logs a line a message to standard error,
    and stops on SIGTERM.
    """
    from spamnb.config import Config, data_folder
    from spamnb.history import HistorySettings
    from spamnb.servers.listening import listening
    from spamnb.servers.supervisor import Supervisor, load_session
    from spamnb.util.parallel import usable_cores

    config = Config()
    chosen = serve_options.chosen(config, flags)
    _refuse_contradictions(chosen)
    policy, users = _policy(chosen), chosen["user_models"]
    named = (("milter", "milter"), ("http", "http"), ("spamd", "listen"), ("spamd", "socket"))
    addresses = [(protocol, chosen[key]) for protocol, key in named if chosen[key]]
    addresses = addresses or [("spamd", data_folder() / "spamd.sock")]
    sessions = {protocol: load_session(protocol) for protocol, _ in addresses}

    def open_engine() -> "Engine":
        history = HistorySettings(config.history_days() if chosen["history"] else 0, _HISTORY_WAIT_SECONDS)
        return common.open_engine(model, cutoffs, config=config, users=users, history=history, warn=logging.error)

    logging.basicConfig(format="spamnb: %(message)s", level=logging.INFO)
    _check_model(open_engine(), may_be_missing=bool(policy.allow_tell or users))
    workers = chosen["workers"] or min(usable_cores(), _MOST_DEFAULT_WORKERS)
    tune_for_serving()
    with ExitStack() as opened:
        listeners = [opened.enter_context(listening(*address, chosen["socket_mode"], policy)) for address in addresses]
        Supervisor(open_engine, policy, listeners, sessions, workers).run()


def _check_model(engine: "Engine", *, may_be_missing: bool) -> None:
    try:
        if not may_be_missing or engine.admin.exists():
            engine.require_model()
    except UnreachableError as error:
        # A store on another machine may start after us.
        logging.error(str(error))


def _refuse_contradictions(chosen: dict[str, Any]) -> None:
    if chosen["allow"] and not any(isinstance(chosen[key], tuple) for key in ("milter", "http", "listen")):
        raise click.UsageError("--allow is for a TCP listener; a Unix socket has --socket-mode.")
    if chosen["token_file"] and not chosen["http"]:
        raise click.UsageError("--token-file guards only --http.")
    for key in _FOR_THE_MILTER:
        if chosen[key] is not None and chosen[key] is not False and not chosen["milter"]:
            raise click.UsageError(f"--{key.replace('_', '-')} is for --milter.")
    if chosen["observe"] and (chosen["reject_above"], chosen["quarantine_above"]) != (None, None):
        raise click.UsageError("--observe takes no action, so it cannot go with --reject-above or --quarantine-above.")
    if (users := chosen["user_models"]) and "://" not in users and not os.path.isdir(users):
        raise click.UsageError(f"--user-models: {users} is not a folder.")


def _policy(chosen: dict[str, Any]) -> "Policy":
    from spamnb.servers.policy import Policy

    networks = [part.strip() for text in chosen["allow"] for part in text.split(",")]
    try:
        allowed = [ipaddress.ip_network(network, strict=False) for network in networks]
    except ValueError as error:
        raise click.UsageError(f"--allow: {error}.") from None
    return Policy(
        allowed=allowed,
        max_bytes=int(chosen["max_size"] * limits.MB),
        token=_read_token(chosen["token_file"]) if chosen["token_file"] else "",
        **{key: chosen[key] for key in ("allow_tell", "timeout", "max_connections", *_FOR_THE_MILTER)},
    )


def _read_token(path: Path) -> str:
    token = path.read_text("utf-8-sig", errors="replace").strip()
    if not _TOKEN.fullmatch(token):
        raise SpamnbError(f"{path} must hold one token of 16 or more ASCII characters, as from 'openssl rand -hex 16'")
    return token
