"""spamnb review"""

from importlib.util import find_spec

import click

from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SpamnbError, how_to_install


@click.command("review", cls=Command, epilog="spamnb review\nspamnb review --no-browser --port 8025")
@click.option("--no-browser", is_flag=True, help="Print the page's address, but do not open a browser.")
@click.option(
    "--port",
    type=click.IntRange(0, 65_535),
    default=0,
    metavar="PORT",
    help="The port to use.  [default: any free port]",
)
def review_command(no_browser: bool, port: int) -> None:
    """Check and correct unsure and junked mail in your browser.

    The page shows the accounts that 'spamnb setup' has saved. It can be opened only on this
    computer, and only with the secret in the printed address. Press Ctrl-C to stop it.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise SpamnbError(f"the review page needs Flask and waitress: {how_to_install('review')}")
    from spamnb.review.serving import serve

    serve(port, opens_browser=not no_browser, warn=warn)
