"""What an owner has said of a message or a folder outranks what spamnb had made of it."""

import pytest
from dovecot import JUNK, relay
from owners import SEEN, MaildirOwner, fresh
from support import PHISH, mail, sizes


@pytest.mark.parametrize("flag", [SEEN, b"$NotJunk"])
def test_a_move_that_was_cut_off_is_given_up_once_the_owner_marks_the_message(account, server, model, flag):
    marked, spam = fresh(PHISH, 1), fresh(PHISH, 2)
    for raw in (marked, spam):
        account.add("INBOX", raw)
    with relay(server.port, lambda line: b"UID MOVE" in line or None) as port:
        account.spamnb("sweep", port=port, code=None)
    assert account.texts(JUNK) == []
    account.mark(marked, "INBOX", flag)
    assert "judged 0; moved 1" in account.sweep()
    assert (account.texts("INBOX"), account.texts(JUNK)) == ([marked], [spam])


def test_a_ham_folder_is_not_learned_as_spam_for_its_name():
    owner = MaildirOwner("Mail", junk="Junk")
    owner.create("Spam")
    owner.add("Junk", PHISH.read_bytes())
    owner.add("Spam", mail("Minutes of the working group on spam"), SEEN)
    assert "Spam: taken for ham" in owner.spamnb("train", "--ham-folder", "Spam", "--model", "m").out
    assert sizes("m") == (1, 1)
