"""Google Takeout's labels count as folders of the same names do."""

import pytest
from support import HAM, PHISH, SAMPLE, as_mbox, mail, records, sizes, spamnb, write


def labelled(labels, raw):
    return f"X-GM-THRID: 1\nX-Gmail-Labels: {labels}\n".encode() + raw


def train(path, *others):
    write(path, as_mbox([*(labelled("Inbox,Opened", ham.read_bytes()) for ham in HAM), *others]))
    return spamnb("train", path, SAMPLE / "spam", "--model", "m").out


@pytest.mark.parametrize("line_ending", [b"\n", b"\r\n"])
def test_what_is_no_ham_in_a_folder_is_none_under_a_label(tmp_path, line_ending):
    left_out = ["Archived,Sent", "Draft", "Drafts", "Trash,Opened", "Unread,\n Spam", "=?UTF-8?Q?Entw=C3=BCrfe?="]
    kept = ["Archived", "Sent to Bo", "Work/Sent"]
    messages = [labelled(labels, mail(f"no. {n}")) for n, labels in enumerate(left_out + kept)]
    told = train(tmp_path / "All mail.mbox", *(raw.replace(b"\n", line_ending) for raw in messages))
    assert sizes("m") == (60 + len(kept), 60)
    assert "labelled Sent by Gmail" in told and "labelled Entwürfe by Gmail" in told


def test_a_label_that_was_exported_alone_is_ham_when_named(tmp_path):
    write(tmp_path / "Sent.mbox", as_mbox([labelled("Sent", mail("one")), labelled("Sent,Trash", mail("two"))]))
    spamnb("learn", "--ham", "Sent.mbox", "--model", "m")
    assert sizes("m") == (1, 0)


@pytest.mark.parametrize(("above", "verdict"), [(b"", "ham"), (b"Received: by mx.example.org\n", "spam")])
def test_sent_mail_gives_correspondents_unless_a_sender_wrote_the_label(tmp_path, above, verdict):
    sent = labelled("Sent", mail("News?", headers="Message-ID: <1@example.org>\n"))
    train(tmp_path / "All mail.mbox", above + sent)
    body = PHISH.read_bytes().replace(b"\nFrom: ", b"\nIn-Reply-To: <1@example.org>\nFrom: bo@example.net\nX-Was: ", 1)
    assert records("classify", "--model", "m", stdin=body)[0]["verdict"] == verdict
