"""All the work on a message draws on one budget, whatever that work is."""

import signal
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import pytest
from support import HAM, PHISH, mail

from spamnb import Classifier, limits
from spamnb.engine import Engine
from spamnb.lists import Lists
from spamnb.mail import content
from spamnb.mail.budget import Budget
from spamnb.text import batch
from spamnb.util import cpu_limit
from spamnb.verdict import Cutoffs

MARK = "Zqzq"
WANTED = next(raw for path in HAM if b"<html" not in (raw := path.read_bytes()) and b"boundary" not in raw)
UNWANTED = PHISH.read_bytes()


def spin():
    while True:
        pass


def hoard():
    kept = []
    while len(kept) < 1_000:
        kept.append(b"x" * limits.MB)


def spend():
    while True:
        Budget(set()).spend("HTML tags", 1)


def plant(monkeypatch, module, name, work):
    """A step of reading that has a costly case, as one added later might."""
    original = getattr(module, name)

    def step(text, *rest):
        if MARK in text:
            work()
        return original(text, *rest)

    monkeypatch.setattr(module, name, step)


def costly(raw):
    """The mark stands in the middle, which a skim does not read."""
    return raw + MARK.encode().join([b". " * 10_000] * 2)


@pytest.mark.parametrize(
    ("module", "name"), [(content, "_without_armour"), (batch, "fold")], ids=["parsing", "features"]
)
def test_endless_work_is_stopped_and_the_message_still_gets_a_verdict(classifier, monkeypatch, module, name):
    plant(monkeypatch, module, name, spin)
    alone = [classifier.classify(raw) for raw in (WANTED, costly(UNWANTED), costly(WANTED), UNWANTED)]
    assert [verdict.label for verdict in alone] == ["ham", "spam", "unsure", "spam"]
    assert alone[2].reason == "it was too costly to read whole"
    assert classifier.classify_many([WANTED, costly(UNWANTED), costly(WANTED), UNWANTED]) == alone
    assert classifier.explain(costly(WANTED)).excesses == (f"past a limit: {limits.PAST_THE_BUDGET}",)


def test_growing_memory_is_stopped(classifier, monkeypatch):
    monkeypatch.setattr(limits, "READING_SECONDS", 600)
    plant(monkeypatch, content, "_without_armour", hoard)
    assert classifier.explain(costly(WANTED)).excesses


def test_another_thread_stops_at_its_next_counted_step(classifier, monkeypatch):
    plant(monkeypatch, content, "_without_armour", spend)
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(classifier.classify, costly(WANTED)).result().label == "unsure"


def test_a_skimmed_message_is_learned_with_its_excess_and_unlearned_exactly(sample_model, monkeypatch):
    plant(monkeypatch, content, "_without_armour", spin)
    classifier = Classifier.load(sample_model)
    before = classifier.classify(UNWANTED)
    assert classifier.learn(costly(UNWANTED), "spam")
    evidence = classifier.explain(costly(WANTED), top=10**6).evidence
    assert any(limits.PAST_THE_BUDGET in piece.feature and piece.contribution > 0 for piece in evidence)
    assert classifier.unlearn(costly(UNWANTED)) and classifier.classify(UNWANTED) == before


def test_a_programs_own_timer_and_handler_are_put_back(classifier):
    def handler(*_):
        pass

    signal.signal(signal.SIGVTALRM, handler)
    signal.setitimer(signal.ITIMER_VIRTUAL, 1_000)
    try:
        classifier.classify(WANTED)
        assert signal.getsignal(signal.SIGVTALRM) is handler and signal.getitimer(signal.ITIMER_VIRTUAL)[0] > 900
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


@pytest.mark.parametrize(("address", "label"), [("x@bad.example", "spam"), ("boss@example.net", "unsure")])
def test_a_from_that_is_too_costly_to_parse_is_blocked_and_never_allowed(model, monkeypatch, address, label):
    monkeypatch.setattr("spamnb.engine.overrides.sender.author_of_message", lambda email: spin())
    engine = Engine.open(model, cutoffs=Cutoffs(0, 1), lists=Lists.of(["boss@example.net"], ["bad.example"]))
    raw = mail("Hello").replace(b"ada@example.org", b"(a)" * 20_000 + f"<{address}>".encode())
    assert engine.classify(raw).label == label


def test_a_slow_machine_gets_more_time(classifier, monkeypatch):
    def slow_work():
        end = time.thread_time() + 2 * limits.READING_SECONDS
        while time.thread_time() < end:
            pass

    # Here even measuring the machine takes longer than the timer's interval.
    monkeypatch.setattr(cpu_limit, "_REFERENCE_STEPS", 1_000_000)
    monkeypatch.setattr(cpu_limit, "_slowness", cache(cpu_limit._slowness.__wrapped__))
    plant(monkeypatch, content, "_without_armour", slow_work)
    assert classifier.explain(costly(WANTED)).excesses == ()
