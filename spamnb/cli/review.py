"""spamnb review"""

from importlib.util import find_spec

import click

from spamnb.cli.shared.base import Command, warn
from spamnb.errors import SpamnbError, how_to_install


@click.command("review", cls=Command, epilog="spamnb review\nspamnb review --no-browser --port 8025")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option(
    "--port", type=click.IntRange(0, 65_535), default=0, metavar="PORT", help="The port to use.  [default: a free one]"
)
def review_command(no_browser: bool, port: int) -> None:
    """Go through unsure and junked mail in your browser, and correct it.

    The page is for the accounts that setup saved. Only this computer can reach it, and only with the
    secret in the printed address. It runs until Ctrl-C or SIGTERM.
    """
    if not (find_spec("flask") and find_spec("waitress")):
        raise SpamnbError(f"the review page needs Flask and waitress: {how_to_install('review')}")
    from spamnb.review.serving import serve

    serve(port, opens_browser=not no_browser, warn=warn)
