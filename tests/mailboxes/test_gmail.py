"""A Dovecot with Gmail's folders, in which the test keeps each message under its labels as Gmail does."""

from datetime import datetime

from dovecot import PASSWORD, Dovecot, relay
from owners import REPLY, SEEN, SENT, UNSURE, ImapOwner, events, fresh, learned
from support import HAM, PHISH, SPAM, mail, program, sizes

ALL, SPAM_FOLDER, SENT_MAIL = "[Gmail]/All Mail", "[Gmail]/Spam", "[Gmail]/Sent Mail"
MARKS = {ALL: "All", SENT_MAIL: "Sent", "[Gmail]/Drafts": "Drafts", "[Gmail]/Starred": "Flagged"}
MARKS |= {"[Gmail]/Important": "Important", "[Gmail]/Trash": "Trash"}
SETTINGS = "\n".join(
    [
        "mail_location = maildir:~/Maildir:LAYOUT=fs",
        "namespace inbox {",
        "separator = /",
        *(f'mailbox "{name}" {{\nspecial_use = \\{mark}\nauto = create\n}}' for name, mark in MARKS.items()),
        "}",
    ]
)


class GmailOwner(ImapOwner):
    def label(self, raw, labels, *flags):
        for folder in labels:
            self.add(folder, raw, *flags, when=datetime(2024, 1, 1))

    def sweep(self, *flags, **options):
        """What has gone to Spam leaves All Mail and every label."""
        told = super().sweep("--unsure-folder", "Later", *flags, **options)
        spam = set(self.texts(SPAM_FOLDER))
        for folder in (ALL, "Work"):
            for raw in spam.intersection(self.texts(folder)):
                self.delete(raw, folder)
        return told


def test_training_and_sweeping_with_labels_and_all_mail(public_folder, tmp_path, monkeypatch):
    model = tmp_path / "model.joblib"
    monkeypatch.setenv("SPAMNB_MODEL", str(model))
    monkeypatch.setenv("SPAMNB_IMAP_PASSWORD", PASSWORD)
    with Dovecot(program("dovecot"), public_folder, extra=SETTINGS, junk=SPAM_FOLDER) as server:
        owner = GmailOwner(server)
        for label in ("Work", "Work/Trips", "Private", "Deleted Messages"):
            owner.create(label)
        labels = [], ["INBOX"], ["Work", "Work/Trips"], ["INBOX", "Work", "[Gmail]/Starred", "[Gmail]/Important"]
        for number, (ham, spam) in enumerate(zip(HAM, SPAM, strict=True)):
            owner.label(ham.read_bytes(), [ALL, *labels[number % 4]], SEEN)
            owner.add(SPAM_FOLDER, spam.read_bytes())
        owner.label(SENT, [ALL, SENT_MAIL, "Work"], SEEN)
        owner.label(mail("a draft", subject="Draft"), [ALL, "[Gmail]/Drafts"], SEEN)
        owner.label(mail("not to be learned", subject="Private"), [ALL, "Private"], SEEN)
        owner.label(mail("archived unread", subject="Unread"), [ALL])
        labelled = fresh(PHISH)
        owner.label(labelled, [ALL, "INBOX", "Work"])
        assert "Learned 60 new ham and 60 new spam" in owner.spamnb("train", "--skip-folder", "Private").out
        commands = []
        with relay(server.port, commands.append) as port:
            owner.spamnb("train", "--skip-folder", "Private", port=port)
        assert sum(b"BODY.PEEK[]" in line for line in commands) == 1  # Only the unread one in Work.

        to_label, to_archive, to_inbox, to_delete, late = (fresh(path) for path in SPAM[:5])
        for raw in (to_label, to_archive, to_inbox, to_delete, REPLY, UNSURE):
            owner.label(raw, [ALL, "INBOX"])
        # This one is delivered in mid-sweep, after the inbox was listed.
        owner.label(late, [ALL])
        written = fresh(HAM[0])
        owner.label(written, [ALL, SENT_MAIL], SEEN)
        quietly = "--quiet-learning", "--quiet-days", "0"
        assert "Learned 0 corrections; judged 7; moved 6" in owner.sweep(*quietly)
        owner.label(late, ["INBOX"])
        assert "Learned 0 corrections; judged 1; moved 1" in owner.sweep()

        for raw, label in ((to_label, "Work/Trips"), (to_archive, None), (to_inbox, "INBOX")):
            owner.delete(raw, SPAM_FOLDER)
            owner.label(raw, filter(None, [ALL, label]))
        owner.delete(to_delete, SPAM_FOLDER)
        owner.label(to_delete, [ALL, "Deleted Messages"])
        assert "Learned 3 corrections; judged 0; moved 0" in owner.sweep()
        owner.mark(UNSURE, ALL, SEEN)
        owner.sweep(*quietly)
        owner.spamnb("train", "--skip-folder", "Private")
    assert learned(model, to_label, to_archive, to_inbox) == ["ham person"] * 3
    assert learned(model, to_delete, written, UNSURE, SENT) == [None] * 4
    assert (sizes(model)[0], len(events("verdict"))) == (63, 8)
