"""What an owner has said of a message or a folder outranks what spamnb had made of it."""

import re

import pytest
from dovecot import JUNK, relay
from owners import SEEN, MaildirOwner, fresh, learned, with_fields
from support import HAM, PHISH, SPAM, mail, sizes

from spamnb.engine import Engine


def from_many(path, count):
    return [with_fields(fresh(path, number), From=f"news@site{number}.example") for number in range(count)]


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
    assert "Spam: used as ham" in owner.spamnb("train", "--ham-folder", "Spam", "--model", "m").out
    assert sizes("m") == (1, 1)


@pytest.mark.parametrize(("folder", "cutoffs"), [("Later", ("0", "1")), (JUNK, ("0", "0"))])
def test_renaming_a_folder_rescues_none_of_its_mail(owner, model, folder, cutoffs):
    flags, spam = ("--unsure-folder", "Later"), from_many(PHISH, 6)
    owner.fill("INBOX", spam)
    assert "moved 6" in owner.sweep(*flags, "--ham-cutoff", cutoffs[0], "--spam-cutoff", cutoffs[1])
    owner.rename(folder, "Maybe")
    if folder == JUNK:
        owner.recreate_junk()
    assert re.search(f"Maybe: .*{folder}", owner.spamnb("sweep", *flags).err)
    assert "Learned 0 corrections" in owner.sweep(*flags)
    assert "Maybe: not used" in owner.spamnb("train", *flags).out
    owner.rename("Maybe", "Someday")
    assert "Learned 0 corrections" in owner.sweep(*flags)
    owner.spamnb("train", *flags)
    assert learned(model, *spam) == [None] * 6

    owner.drag(spam[0], "Someday", "INBOX")
    assert "Learned 1 correction" in owner.sweep(*flags)


@pytest.mark.parametrize("first", ["sweep", "train"])
def test_filing_away_most_of_junk_rescues_none_of_it(owner, model, first):
    owner.create("Archive")
    owner.fill(JUNK, trained := [path.read_bytes() for path in SPAM[:6]])
    owner.fill("INBOX", junked := from_many(PHISH, 4))
    assert "moved 4" in owner.sweep()
    before = sizes(model)
    for raw in (*trained, *junked[1:]):
        owner.drag(raw, JUNK, "Archive")
    assert "Archive: 9 of the 10 messages in" in owner.spamnb(first).err
    for command in ("sweep", "train"):
        owner.spamnb(command)
    assert sizes(model) == before

    owner.drag(junked[0], JUNK, "Archive")
    owner.drag(trained[0], "Archive", "INBOX")
    assert "Learned 2 corrections" in owner.sweep()


def test_all_of_junk_can_be_rescued_if_it_is_one_senders_or_is_not_like_spam(owner, model):
    for name, wanted in (("Club", from_many(HAM[0], 6)), ("Parcels", [fresh(PHISH, number) for number in range(6)])):
        owner.sweep()
        owner.fill(JUNK, wanted)
        owner.sweep()
        owner.create(name)
        for raw in wanted:
            owner.drag(raw, JUNK, name)
        assert "Learned 6 corrections" in owner.sweep()


def test_a_first_training_does_not_learn_junk_that_the_model_calls_ham(tmp_path, model):
    owner, wanted = MaildirOwner(tmp_path / "Mail"), fresh(HAM[0])
    owner.fill(JUNK, [wanted, fresh(PHISH)])
    # The model calls it ham, though not surely enough for the check of misfiled mail.
    engine, words = Engine.open(model), HAM[0].read_text().partition("\n\n")[2].split()
    openings = (f"Subject: zzqx\n\n{' '.join(words[:count])}\n".encode() for count in range(len(words)))
    owner.add(JUNK, lukewarm := next(raw for raw in openings if 0.05 < engine.classify(raw).probability < 0.2))
    assert owner.spamnb("train").out.count("looks like ham") == 2
    assert learned(model, wanted, lukewarm, fresh(PHISH)) == [None, None, "spam training"]
