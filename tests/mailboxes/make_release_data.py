"""Makes tests/data/mailboxes-0.2.0.tar.xz: two mailboxes, with all that release 0.2.0 stored of them.

Run it as `PYTHONPATH=tests python tests/mailboxes/make_release_data.py PROGRAM`, where PROGRAM is that release's
`spamnb`. The archive is kept as it is; this file records what happened in those mailboxes.
"""

import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

from dovecot import JUNK, PASSWORD, Dovecot
from owners import SEEN, UNSURE, ImapOwner, MaildirOwner, fresh
from support import HAM, ROOT, SPAM, mail, program, run, write

ARCHIVE = ROOT / "tests/data/mailboxes-0.2.0.tar.xz"
CAUGHT, RESCUED, FILED_AWAY, TO_MARK = (fresh(path) for path in SPAM[:4])
KEPT, MISSED, STAMPED = (fresh(path) for path in HAM[:3])
RECEIPT = mail("Your receipt", subject="Receipt")
SETTINGS = """# My mail
model = "model.joblib"
history_days = 36500

[imap.home]
host = "127.0.0.1"
user = "user999"
no_tls = true
unsure_folder = "Later"
"""


def use(owner, release, home):
    def spamnb(*words):
        print(run(release, *words, env=os.environ | {"SPAMNB_CONFIG": str(home / "config.toml")}).out)

    write(home / "config.toml", SETTINGS)
    sweep = *owner.words("sweep"), "--unsure-folder", "Later"
    for folder in ("Later", "Receipts"):
        owner.create(folder)
    owner.add("Receipts", RECEIPT, SEEN)
    owner.fill("INBOX", (path.read_bytes() for path in HAM[:12]), SEEN)
    owner.fill(JUNK, (path.read_bytes() for path in SPAM[:12]))
    spamnb(*owner.words("train"))
    owner.fill("INBOX", (CAUGHT, RESCUED, FILED_AWAY, TO_MARK, KEPT, MISSED, UNSURE))
    owner.add("INBOX", STAMPED, b"$Junk")
    spamnb(*sweep)
    owner.drag(RESCUED, JUNK, "INBOX")
    owner.drag(FILED_AWAY, JUNK, "Receipts")
    owner.drag(MISSED, "INBOX", JUNK)
    spamnb(*sweep)


def main():
    os.environ["SPAMNB_IMAP_PASSWORD"] = PASSWORD
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        work.chmod(0o755)
        use(MaildirOwner(work / "Maildir/Mail"), sys.argv[1], work / "Maildir")
        with Dovecot(program("dovecot"), work) as server:
            owner = ImapOwner(server, "user999")
            use(owner, sys.argv[1], work / "IMAP")
            owner.client.logout()
        # Dovecot keeps the UIDs in dovecot-uidlist, and can make its indexes again.
        shutil.copytree(owner.maildir, work / "IMAP/Mail", ignore=shutil.ignore_patterns("dovecot*.index*"))
        with tarfile.open(ARCHIVE, "w:xz") as archive:
            for kind in ("IMAP", "Maildir"):
                archive.add(work / kind, kind)


if __name__ == "__main__":
    main()
