from dovecot import JUNK
from owners import SEEN, MaildirOwner, with_fields
from support import HAM, PHISH, SPAM, mail, records, sizes, spamnb


def test_plain_train_takes_folders_by_their_role(tmp_path):
    owner = MaildirOwner(tmp_path / "Maildir", side_by_side=False)
    for folder in ("Junk", "Bulk", "Sent", "Drafts", "Trash", "Archive.2024"):
        owner.create(folder)
    for folder in (JUNK, "Bulk", "Drafts", "Trash", "Archive.2024"):
        owner.add(folder, mail(f"in {folder}"), SEEN)
    owner.add("Sent", mail("to Bo", headers="Message-ID: <1@example.org>\n"), SEEN)
    for ham, spam in zip(HAM, SPAM, strict=True):
        owner.add("INBOX", ham.read_bytes(), SEEN)
        owner.add("Junk", spam.read_bytes())
    for folder in ("INBOX", "Junk"):
        owner.add(folder, mail(f"trashed in {folder}"), b"\\Deleted")
    told = spamnb("train", "Maildir", "Maildir/.Junk", "--model", "m").out
    assert sizes("m") == (61, 60)
    for words in (".Archive.2024: used as ham", f".{JUNK} is a Junk folder", ".Sent is a Sent folder"):
        assert words in told
    reply = with_fields(PHISH.read_bytes(), From="bo@example.net", References="<1@example.org>")
    assert records("classify", "--model", "m", stdin=reply)[0]["verdict"] == "ham"
