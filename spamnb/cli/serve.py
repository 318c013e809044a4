"""spamnb serve"""

import re
from collections.abc import Sequence
from pathlib import Path

import click

from spamnb import limits
from spamnb.cli import common, options
from spamnb.cli.base import Command
from spamnb.cli.launch import tune_for_serving

_MOST_MB = limits.MESSAGE_BYTES // limits.MB


def _address(ctx: click.Context, param: click.Parameter, text: str | None) -> tuple[str, int] | None:
    match = re.fullmatch(r"\[?(.+?)\]?:([0-9]{1,5})", text or "")
    if text is not None and not (match and int(match[2]) < 1 << 16):
        raise click.BadParameter("give HOST:PORT, such as 127.0.0.1:783.")
    return (match[1], int(match[2])) if match else None


def _mode(ctx: click.Context, param: click.Parameter, text: str) -> int:
    if not re.fullmatch(r"0?[0-7]{3}", text):
        raise click.BadParameter("give an octal mode, such as 660.")
    return int(text, 8)


@click.command(
    "serve",
    cls=Command,
    epilog="""
    spamnb serve --socket /run/spamnb/spamd.sock --socket-mode 660
    spamnb serve --listen 127.0.0.1:783 --allow-tell
    spamnb serve --listen 192.0.2.5:783 --allow 192.0.2.0/24 --user-models /var/lib/spamnb/users
    """,
)
@click.option("--socket", type=click.Path(path_type=Path), help="A Unix socket.  [default: one in your data folder]")
@click.option(
    "--socket-mode", default="600", callback=_mode, metavar="OCTAL", show_default=True, help="Who may use it."
)
@click.option("--listen", metavar="HOST:PORT", callback=_address, help="A TCP address, in place of a Unix socket.")
@click.option("--allow", metavar="NETWORK", multiple=True, help="Clients that may connect; needed beyond loopback.")
@click.option("--allow-tell", is_flag=True, help="Let clients teach the model.")
@options.model
@click.option(
    "--user-models",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Use USER.joblib in this folder, where there is one.",
)
@options.cutoffs
@click.option(
    "--max-size",
    type=options.Number(0, _MOST_MB, min_open=True),
    default=_MOST_MB,
    metavar="MB",
    show_default=True,
    help="The largest message.",
)
@click.option(
    "--timeout",
    type=options.Number(0, min_open=True),
    default=30,
    metavar="SECONDS",
    show_default=True,
    help="How long a client may idle.",
)
@click.option("--max-connections", type=click.IntRange(1), default=256, metavar="N", show_default=True, help="At once.")
def serve_command(
    socket: Path | None,
    socket_mode: int,
    listen: tuple[str, int] | None,
    allow: Sequence[str],
    allow_tell: bool,
    model: str | None,
    user_models: Path | None,
    cutoffs: common.CutoffFlags,
    max_size: float,
    timeout: float,
    max_connections: int,
) -> None:
    """Serve spamc, Exim and other spamd clients.

    Scores are on SpamAssassin's scale, with the spam cut-off at 5.0. A replaced model is picked up
    by itself. Logs a line a message to standard error, and stops on SIGTERM.
    """
    import asyncio
    import ipaddress
    import logging

    from spamnb.config import Config, data_folder
    from spamnb.engine.engine import Engine
    from spamnb.servers.spamd import listening
    from spamnb.servers.spamd.server import Policy, Server

    if listen and socket:
        raise click.UsageError("choose either --socket or --listen.")
    if allow and not listen:
        raise click.UsageError("--allow is for --listen; a Unix socket has --socket-mode.")
    try:
        allowed = [ipaddress.ip_network(part.strip(), strict=False) for text in allow for part in text.split(",")]
    except ValueError as error:
        raise click.UsageError(f"--allow: {error}.") from None
    config = Config()
    engine = Engine.open(
        config.model_path(model), config.cutoffs(*cutoffs), base=common.base_path(config), users=user_models
    )
    if engine.store.exists() or not (allow_tell or user_models):
        engine.require_model()
    logging.basicConfig(format="spamnb: %(message)s", level=logging.INFO)
    engine.warn = logging.error
    tune_for_serving()
    server = Server(engine, Policy(allowed, allow_tell, int(max_size * limits.MB), timeout, max_connections))
    socket = socket or data_folder() / "spamd.sock"
    with listening.tcp_socket(*listen, allowed) if listen else listening.unix_socket(socket, socket_mode) as listener:
        asyncio.run(server.run(listener, "{}:{}".format(*listener.getsockname()) if listen else str(socket)))
