"""Prints docs/guides/mail-server/junk-button.sieve, with the names that spamnb knows for a Junk folder."""

from spamnb.sources.names import JUNK_NAMES

SCRIPT = r"""# Made by scripts/make_junk_button.py, from the same list of folder names that sweeps use.
require ["copy", "environment", "imapsieve", "special-use", "variables", "vnd.dovecot.imapsieve", "vnd.dovecot.pipe"];

if environment :matches "imap.mailbox" "*" { set "to" "${1}"; }
if specialuse_exists "${to}" "\\Junk" { set "to" "\\Junk"; }

# An upload comes from no folder. mbsync and Outlook move messages that way.
set "from" "";
if allof (environment :is "imap.cause" "COPY", environment :matches "vnd.dovecot.mailbox-from" "*") {
  set "from" "${1}";
  if specialuse_exists "${from}" "\\Junk" { set "from" "\\Junk"; }
}

# spamnb decides what a move means. This test only avoids calling it for most moves that do not involve Junk.
if anyof (string :is "${from}" "", string :is "${to}" "INBOX",
  string :comparator "i;ascii-casemap" :contains "${from} ${to}" [
  NAMES
]) {
  if specialuse_exists "${to}" "\\Trash" { set "to" "\\Trash"; }
  elsif specialuse_exists "${to}" "\\Drafts" { set "to" "\\Drafts"; }
  elsif specialuse_exists "${to}" "\\Sent" { set "to" "\\Sent"; }
  pipe :copy "moved" ["${from}", "${to}"];
}"""


def spellings(name: str) -> str:
    """Sieve ignores the letter case of ASCII alone."""
    distinct = {one.encode().lower(): one for one in (name.upper(), name.title(), name.capitalize(), name)}
    return ", ".join(f'"{one}"' for one in distinct.values())


shortest = [name for name in JUNK_NAMES if not any(other in name for other in JUNK_NAMES if other != name)]
print(SCRIPT.replace("NAMES", ",\n  ".join(map(spellings, shortest))))
