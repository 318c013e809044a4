"""docs/guides/mailbox.md and docs/reference/accounts.md, as written."""

import os

from owners import SEEN, MaildirOwner
from support import BIN, HAM, PHISH, ROOT, SPAM, code_blocks, run, write

from spamnb.accounts.saved import saved_accounts
from spamnb.config import Config


def test_the_guide_fits_on_one_screen():
    assert len((ROOT / "docs/guides/mailbox.md").read_text().splitlines()) <= 40


def test_set_up_and_sweep(tmp_path):
    owner = MaildirOwner(tmp_path / "Mail", junk="Junk")
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add("Junk", spam.read_bytes())
    owner.add("INBOX", PHISH.read_bytes())
    setup = code_blocks("docs/reference/accounts.md", "Setup")[0].splitlines()[0]
    commands = f"{setup}\n{code_blocks('docs/guides/mailbox.md', 'From then on')[0]}"
    done = run("/bin/sh", "-ec", commands, env=os.environ | {"PATH": str(BIN)})
    assert "judged 1; would move 1" in done.out and "Nothing is wrong" in done.out
    assert "moved to Junk" in done.out.splitlines()[-1] and PHISH.read_bytes() in owner.texts("Junk")


def test_the_settings_are_sound(tmp_path):
    write(tmp_path / ".config/spamnb/config.toml", code_blocks("docs/reference/accounts.md", "Settings")[0])
    places = [str(account.place(Config())) for account in saved_accounts(Config())]
    assert places == ["ada at imap.example.org", str(tmp_path / "Mail")]
