"""spamnb serve"""

import logging
import signal
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import click

from spamnb.cli.launch import tune_for_serving
from spamnb.cli.shared import common, options, serve_options
from spamnb.cli.shared.base import Command
from spamnb.errors import SpamnbError

if TYPE_CHECKING:
    from spamnb.servers.settings import Settings

# Each worker classifies hundreds of messages a second, so few sites could use more.
_MOST_DEFAULT_WORKERS = 8


@click.command(
    "serve",
    cls=Command,
    params=list(serve_options.OPTIONS),
    epilog="""
    spamnb serve --milter 127.0.0.1:7830 --http 127.0.0.1:7831
    spamnb serve --socket /run/spamnb/spamd.sock --socket-mode 660 --allow-tell
    spamnb serve --listen 192.0.2.5:783 --allow 192.0.2.0/24 --user-models /var/lib/spamnb/users
    spamnb serve --check
    """,
)
@click.option("--check", is_flag=True, help="Test the settings and the model, and exit without listening.")
@options.model
@options.cutoffs
def serve_command(model: str | None, cutoffs: common.CutoffFlags, check: bool, **flags: Any) -> None:
    """Run a server for Postfix, Exim, spamc and applications.

    One server can speak the milter, HTTP and spamd protocols at once, with the same model. New training
    takes effect without a restart. You can also put these options in the [serve] table of the settings file.

    The server logs one line for each message to standard error. SIGHUP reloads the settings, and
    SIGTERM stops the server.
    """
    # A reload that is asked for during the start waits, and must not end the server.
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP])
    from spamnb.cli.serve_plan import read_plan
    from spamnb.servers.listening import listening
    from spamnb.servers.supervisor import Supervisor, load_session
    from spamnb.util.parallel import usable_cores

    logging.basicConfig(format="spamnb: %(message)s", level=logging.INFO)
    plan = read_plan(model, cutoffs, flags, is_check=check)
    addresses = plan.fixed.addresses()
    sessions = {protocol: load_session(protocol) for protocol, _ in addresses}
    if check:
        common.say(f"The settings{f' in {plan.path}' * plan.path.exists()} are valid.")
        return

    def read_again() -> "Settings":
        nonlocal plan
        try:
            plan = read_plan(model, cutoffs, flags, plan)
        except click.UsageError as error:
            raise SpamnbError(error.message) from None
        return plan.settings

    workers = plan.fixed.workers or min(usable_cores(), _MOST_DEFAULT_WORKERS)
    tune_for_serving()
    with ExitStack() as opened:
        listeners = [opened.enter_context(listening(*address, plan.fixed.socket_mode)) for address in addresses]
        Supervisor(plan.settings, read_again, listeners, sessions, workers).run()
