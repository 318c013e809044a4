"""The engine against slow, plain references, written from the formulas in the docs."""

import math
from collections import Counter

import pytest
from support import HAM, PHISH, SPAM

from spamnb.bayes.calibration import Calibration
from spamnb.engine import Engine, choose
from spamnb.engine.training import calibration
from spamnb.items import LABELS, Item
from spamnb.mail.canonical import canonical, digest
from spamnb.mail.email import Email
from spamnb.store.memory import MemoryStore
from spamnb.store.model import Model
from spamnb.text.keys import GROUP_WEIGHTS, groups_of

MAIL = {"ham": [path.read_bytes() for path in HAM[::3]], "spam": [path.read_bytes() for path in SPAM[::5]]}
UNSEEN = [path.read_bytes() for path in (PHISH, *HAM[1::6], *SPAM[1::5])]


def trained(**options):
    engine = Engine.in_memory(choose(**options))
    engine.learn_many((Item("", raw, label) for label in LABELS for raw in MAIL[label]), origin="training")
    return engine


def uncalibrated(engine):
    model = engine._store.snapshot()
    return Engine(MemoryStore(Model.of(model, model.metadata._replace(calibration=Calibration()))))


def features(engine, raw):
    """For each group, how often the message holds each key."""
    matrix = engine.admin.metadata().extractor().extract([Email(raw)])[0].matrix
    groups = {}
    for group, key, times in zip(groups_of(matrix.keys), matrix.keys.tolist(), matrix.occurrences, strict=True):
        groups.setdefault(group, Counter())[key] = int(times)
    return groups


def weighted_score(learned, message, alpha=0.002):
    documents, score = [groups for label in LABELS for groups in learned[label]], 0
    for group, keys in message.items():
        frequency, shares = Counter(key for groups in documents for key in groups.get(group, ())), {}
        for label in LABELS:
            shares[label] = Counter()
            for held in (groups.get(group, ()) for groups in learned[label]):
                shares[label].update(dict.fromkeys(held, 1 / math.sqrt(len(held) or 1)))
        totals = [shares[label].total() + alpha * len(frequency) for label in LABELS]
        evidence = weights = 0
        for key in keys:
            ratio, weight = 0, 0.3
            if key in frequency:
                ratio = math.log((shares["spam"][key] + alpha) / totals[1] * totals[0] / (shares["ham"][key] + alpha))
                idf = math.log(1 + len(documents) / frequency[key]) / math.log(1 + len(documents))
                weight = math.sqrt(abs(ratio)) * idf
            evidence, weights = evidence + weight * ratio, weights + weight
        score += GROUP_WEIGHTS[group] * evidence / (weights + 12)
    return score


def textbook_score(learned, message, algorithm, alpha):
    bags = {label: [sum(groups.values(), Counter()) for groups in learned[label]] for label in LABELS}
    bag, vocabulary = sum(message.values(), Counter()), {key for both in bags.values() for one in both for key in one}
    joint = []
    for label in LABELS:
        size = len(bags[label])
        if algorithm == "multinomial":
            counts = sum(bags[label], Counter())
            total = counts.total() + alpha * len(vocabulary)
            terms = [bag[key] * math.log((counts[key] + alpha) / total) for key in vocabulary]
        else:
            counts = Counter(key for one in bags[label] for key in one)
            chances = {key: (counts[key] + alpha) / (size + 2 * alpha) for key in vocabulary}
            terms = [math.log(chance if key in bag else 1 - chance) for key, chance in chances.items()]
        joint.append(math.log(size) + math.fsum(terms))
    return joint[1] - joint[0]


@pytest.mark.parametrize("algorithm", ["weighted", "multinomial", "bernoulli"])
def test_scores_alone_and_in_bulk_follow_the_formulas(algorithm):
    engine = uncalibrated(trained(algorithm=algorithm))
    learned = {label: [features(engine, raw) for raw in MAIL[label]] for label in LABELS}
    in_bulk = [result.verdict.log_odds for result in engine.classify_many(Item("", raw) for raw in UNSEEN)]
    assert [engine.classify(raw).log_odds for raw in UNSEEN] == pytest.approx(in_bulk, rel=1e-12)
    for raw, score in list(zip(UNSEEN, in_bulk, strict=True))[::5]:
        if algorithm == "weighted":
            # Stored shares are rounded to 65,536ths.
            assert score == pytest.approx(weighted_score(learned, features(engine, raw)), abs=2e-3)
        else:
            assert score == pytest.approx(textbook_score(learned, features(engine, raw), algorithm, 1))


@pytest.mark.parametrize("algorithm", ["weighted", "multinomial", "bernoulli"])
def test_the_contributions_are_all_of_the_score(algorithm):
    explanation = trained(algorithm=algorithm).explain(UNSEEN[0], top=10**6)
    parts = [piece.contribution for piece in explanation.evidence]
    assert explanation.baseline + sum(parts) == pytest.approx(explanation.verdict.log_odds)
    assert parts == sorted(parts, reverse=True) and explanation.rest_features == 0


@pytest.mark.parametrize("table", [0, 1])
def test_leaving_a_message_out_equals_unlearning_it(table):
    model, expected = trained()._store.snapshot(), []
    # This calibration leaves a score as it is, but for a shift that keeps it below the second opinion's ceiling.
    shifted = Calibration(intercept=-100.0, common_mail_table=table)
    engine = Engine(MemoryStore(Model.of(model, model.metadata._replace(calibration=shifted))))
    for label in LABELS:
        for raw in sorted(MAIL[label], key=lambda raw: digest(canonical(raw))):
            without = engine.in_memory_copy()
            without.learn_many([Item("", raw)], maintain=False)
            # The shortcut keeps the size of the vocabulary, which only the smoothing uses.
            totals = without._store.snapshot().totals
            totals.vocabulary[:] = model.totals.vocabulary
            expected.append(without.classify(raw).log_odds + 100)
    scores, is_spam, _ = calibration.sample_scores(model, table)
    assert scores == pytest.approx(expected, rel=1e-9)
    assert is_spam.tolist() == [label == "spam" for label in LABELS for _ in MAIL[label]]


def test_a_large_model_is_calibrated_again_as_it_grows():
    def note(label, number):
        return Item("", b"%s%d %s%d both%d" % (label.encode(), number % 50, label.encode(), number, number % 7), label)

    engine = Engine.in_memory(choose())
    engine.learn_many(note(label, number) for label in LABELS for number in range(2_600))
    fits = [engine.admin.metadata().calibration]
    for number in range(60):
        engine.learn_many([note("ham", 3_000 + number)._replace(label="spam")])
        fits.append(engine.admin.metadata().calibration)
    assert fits[1] == fits[0] != fits[-1]
    assert fits[-1].sampled_spam_seen > fits[0].sampled_spam_seen
