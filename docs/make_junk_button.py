"""Prints docs/mail-server/junk-button.sieve, with the names that spamnb knows for a Junk folder."""

import textwrap

from spamnb.sources.names import JUNK_NAMES

SCRIPT = """\
# Made by docs/make_junk_button.py, from the same list of folder names that sweeps use.
require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

# An upload has no folder that it comes from. mbsync and Outlook move messages that way.
set "from" "";
if environment :matches "vnd.dovecot.mailbox-from" "*" {{ set "from" "${{1}}"; }}
if environment :matches "imap.mailbox" "*" {{ set "to" "${{1}}"; }}
if environment :is "imap.cause" "APPEND" {{ set "from" ""; }}

# What the admin has marked a folder as counts before its name.
{marks}

# spamnb decides what a move means. This test only spares it the moves that have nothing to do with Junk.
if anyof (string :is "${{from}}" "", string :matches ["${{from}}", "${{to}}"] [
{names}
]) {{
  pipe :copy "moved" ["${{from}}", "${{to}}"];
}}"""


def marked(variable: str, use: str) -> str:
    return f'if specialuse_exists "${{{variable}}}" "\\\\{use}" {{ set "{variable}" "\\\\{use}"; }}'


def spellings(name: str) -> list[str]:
    """Sieve ignores the letter case of ASCII alone."""
    written = (name, name.capitalize(), name.title(), name.upper())
    return list({one.encode().lower(): one for one in reversed(written)}.values())


patterns = ", ".join(f'"*{one}"'.replace(" ", "\0") for name in JUNK_NAMES for one in spellings(name))
names = textwrap.fill(patterns, 100, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
marks = [marked("from", "Junk"), *(marked("to", use) for use in ("Junk", "Trash", "Drafts", "Sent"))]
print(SCRIPT.format(marks="\n".join(marks), names=names.replace("\0", " ")))
