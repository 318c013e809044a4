"""The rules that keep a lesson, a label or a message from being lost, in cases that seldom arise."""

import os
from pathlib import Path

import pytest
from support import HAM, PHISH, SPAM, mail, sizes, spamnb

from spamnb import limits
from spamnb.engine import Engine, choose
from spamnb.items import Envelope, Item
from spamnb.mail.email import Email
from spamnb.verdict import Cutoffs


def entry_of(engine, raw):
    return engine.learned_as([Email(raw).digest])


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        (("spam", "person"), ("ham", "person"), ("ham", "person")),
        (("spam", "training"), ("ham", "training"), ("ham", "training")),
        (("spam", "person"), ("ham", "training"), ("spam", "person")),
        (("spam", "training"), ("ham", "automatic"), ("spam", "training")),
    ],
)
def test_among_copies_the_strongest_origin_wins_and_then_ham(first, second, expected):
    engine, copies = Engine.in_memory(choose()), [mail("Lunch?", headers=f"X-TUID: {n}\n") for n in range(2)]
    for raw, (label, origin) in zip(copies, (first, second), strict=True):
        engine.learn(raw, label, origin=origin)
    digests = [Email(raw).digest for raw in copies]
    assert engine.learned_as(digests) == engine.learned_as(digests[::-1]) == expected


@pytest.mark.parametrize(("origin", "overrules"), [("person", True), ("automatic", False)])
def test_a_label_that_spamnb_gave_itself_overrules_no_verdict(model, origin, overrules):
    (model.parent / "users").mkdir()
    # With this cut-off, only a rule can call a message spam.
    engine = Engine.open(model, users="users", cutoffs=Cutoffs(spam=1))
    wanted = Email(HAM[0].read_bytes(), Envelope("ada"))
    engine.learn(wanted, "spam", origin=origin)
    assert (engine.classify(wanted).label == "spam") == overrules


@pytest.mark.parametrize("labels", [("spam", "ham"), ("ham", "spam")])
def test_a_new_message_under_both_labels_is_ham_though_only_new_mail_is_learned(labels):
    engine = Engine.in_memory(choose())
    engine.learn_many([Item(label, b"lunch", label) for label in labels], only_new=True)
    assert engine.admin.sizes() == (1, 0)


@pytest.mark.parametrize("overtaken", range(3))
def test_a_run_that_another_writer_overtakes_loses_no_lesson(overtaken):
    messages = [b"lunch", b"dinner", b"breakfast"]

    def items():
        yield from (Item("", raw, "ham") for raw in messages)
        # By now the run has read the ledger, and has yet to write.
        Engine.open("m").learn(messages[overtaken], "spam")

    Engine.open("m").learn_many(items())
    assert [entry_of(Engine.open("m"), raw) for raw in messages] == [("ham", "person")] * 3
    assert Engine.open("m").admin.sizes() == (3, 0)


@pytest.mark.parametrize(
    ("client", "is_believed"),
    [
        ("[10.0.0.1] (unknown [203.0.113.9])", False),
        # Exim puts the greeting last.
        ("[203.0.113.9] (helo=[10.0.0.1])", False),
        ("mx.example.org ([203.0.113.9])", False),
        ("relay.example.net (unknown [10.0.0.1])", True),
    ],
)
def test_a_hop_is_inside_by_the_address_that_the_receiver_saw_and_not_by_the_greeting(client, is_believed):
    def checked(outcome, server, above=""):
        return f"{above}Authentication-Results: {server}; dmarc={outcome}\n".encode()

    engine = Engine.in_memory(choose())
    for label, outcome, paths in (("ham", "pass", HAM[:20]), ("spam", "fail", SPAM[:20])):
        engine.learn_many(Item("", checked(outcome, "mx.example.org") + path.read_bytes(), label) for path in paths)
    hop = f"Received: from {client} by mx.example.org\n"
    passed, failed = (
        engine.classify(checked(outcome, "other.example", hop) + mail("Your parcel is held")).log_odds
        for outcome in ("pass", "fail")
    )
    assert passed < failed if is_believed else passed == failed


def test_a_message_far_over_the_size_limit_passes_whole(model):
    raw = PHISH.read_bytes() + b"x" * (limits.MESSAGE_BYTES + 5 * limits.MB) + b"\nThe end\n"
    # Kept out of the assertion, which would print a difference of 100 MB.
    is_whole = spamnb("filter", stdin=raw).stdout == b"X-Spamnb: error\n" + raw
    assert is_whole


def test_a_backup_that_cannot_be_read_is_not_written_over(model):
    damaged = model.read_bytes()[:-99]
    Path(f"{model}.bak").write_bytes(damaged)
    spamnb("train", HAM[0], SPAM[0])
    assert Path(f"{model}.bak.1").read_bytes() == damaged
    assert sizes(f"{model}.bak") == (60, 60)


def test_a_short_lesson_leaves_nothing_of_a_longer_one_that_a_crash_cut_off(model):
    Engine.open(model).learn_many([Item("", PHISH.read_bytes(), "spam")], maintain=False)
    os.truncate(model, model.stat().st_size - 1)
    Engine.open(model).learn_many([Item("", b"lunch", "ham")], maintain=False)
    assert Engine.open(model).admin.sizes() == (61, 60)
    assert not Engine.open(model).admin.check(repair=False).damage
