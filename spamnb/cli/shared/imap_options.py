"""The options that say how to reach an IMAP server, which `imap` and `setup` share."""

import click

from spamnb.cli.shared import options

connection = options.bundle(
    "connection",
    dict,
    host=click.option("--host", help="The IMAP server.  [default: that of the address's provider]"),
    port=click.option("--port", type=click.IntRange(1, 65_535), metavar="N", help="[default: 993, or 143 without TLS]"),
    user=click.option("--user", help="The user name."),
    password_command=click.option(
        "--password-command", metavar="COMMAND", help="Prints the password.  [default: $SPAMNB_IMAP_PASSWORD, or ask]"
    ),
    token_command=click.option("--token-command", metavar="COMMAND", help="Prints an OAuth2 access token."),
    starttls=click.option(
        "--starttls", is_flag=True, help="Begin in the clear and switch to TLS; implied by port 143."
    ),
    no_tls=click.option("--no-tls", is_flag=True, help="No encryption; for a loopback host only."),
    ca_file=click.option("--ca-file", metavar="FILE", help="Trust this authority, in place of the system's."),
)
