"""The options that say how to reach an IMAP server, which `imap` and `setup` share."""

import click

from spamnb.cli.shared import options

connection = options.bundle(
    "connection",
    dict,
    host=click.option("--host", help="The IMAP server.  [default: known for Gmail and other large providers]"),
    port=click.option(
        "--port",
        type=click.IntRange(1, 65_535),
        metavar="N",
        help="The server's port.  [default: 993, or 143 with --starttls or --no-tls]",
    ),
    user=click.option("--user", help="The user name, which is often your address."),
    password_command=click.option(
        "--password-command",
        metavar="COMMAND",
        help="A command that prints the password.  [default: use $SPAMNB_IMAP_PASSWORD, or ask]",
    ),
    token_command=click.option(
        "--token-command", metavar="COMMAND", help="A command that prints an OAuth2 access token."
    ),
    starttls=click.option(
        "--starttls",
        is_flag=True,
        help="Connect without encryption, then switch to TLS. This is automatic on port 143.",
    ),
    no_tls=click.option("--no-tls", is_flag=True, help="Use no encryption. Allowed only for a server on this machine."),
    ca_file=click.option(
        "--ca-file", metavar="FILE", help="Trust the certificate authority in this PEM file, instead of the system's."
    ),
)
