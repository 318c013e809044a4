"""The calibration on scores whose true odds are known, and on models that show one case each."""

import math

import numpy as np
import pytest
from scipy.optimize import minimize

from spamnb.bayes import platt
from spamnb.bayes.calibration import Calibration
from spamnb.engine import Engine, choose, cutoffs
from spamnb.items import Item
from spamnb.store.metadata import Metadata
from spamnb.verdict import Cutoffs, logit

SURE = logit(0.99)


def normal(mean, size, deviation=1.0, seed=0):
    return np.random.default_rng([seed, size]).normal(mean, deviation, size)


def fitted(ham, spam, share=0.3):
    return platt.calibrate(ham, spam, share, platt.USUAL_PRIOR)


def test_the_line_is_the_most_probable_one():
    ham, spam, prior = normal(-2, 200), normal(1.5, 15), platt.USUAL_PRIOR

    def loss(line):
        total = sum(((x - mean) / by) ** 2 / 2 for x, mean, by in zip(line, prior.mean, prior.deviation, strict=True))
        for scores, target in ((ham, prior.label_noise), (spam, 1 - prior.label_noise)):
            chances = 1 / (1 + np.exp(-(line[0] * scores + line[1])) * 200 / 15)
            total -= (target * np.log(chances) + (1 - target) * np.log1p(-chances)).sum()
        return total

    assert platt.platt_scaling(ham, spam, prior) == pytest.approx(minimize(loss, [1, 0]).x, abs=1e-3)


@pytest.mark.parametrize("spam_kept", [1_000, 20_000])
@pytest.mark.parametrize("share", [0.1, 0.5])
def test_enough_mail_gives_the_true_odds_whatever_mix_was_kept(share, spam_kept):
    # Between N(-0.5, 1) and N(0.5, 1), the log-likelihood ratio is the score itself.
    found = fitted(normal(-0.5, 20_001), normal(0.5, spam_kept), share)
    assert (found.slope, found.intercept) == pytest.approx((1, logit(share)), abs=0.08)


def test_fifteen_spam_place_the_cutoff_about_where_hundreds_would():
    def cutoff(spam, seed):
        found = fitted(normal(-2.5, 1_000, seed=seed), normal(1.5, spam, seed=seed))
        return (SURE - found.intercept) / found.slope

    assert all(abs(cutoff(15, seed) - cutoff(500, seed)) < 0.6 for seed in range(10))


def test_scores_that_point_the_wrong_way_keep_their_ranking_and_decide_nothing():
    found = fitted(normal(2, 1_000), normal(-2, 1_001), 0.5)
    assert found.slope > 0 and np.abs(found.log_odds(np.array([-5.0, 5.0]))).max() < 0.1


def test_a_score_between_the_classes_is_unlike_both():
    found = fitted(normal(-9, 1_000), normal(9, 500, 1.5))
    assert found.is_unlike_both(np.array([-9, 3, 9])).tolist() == [False, True, False]


def in_force(calibration, rate, ham_cutoff=0.2):
    model, asked = Metadata(choose(), calibration=calibration), Cutoffs(ham_cutoff, false_positive_rate=rate)
    return cutoffs.in_force(asked, model).spam, cutoffs.caveat(asked, model)


@pytest.mark.parametrize("rate", [0.01, 0.001])
def test_a_rate_is_met_on_average(rate):
    losses = []
    for seed in range(40):
        found = fitted(np.random.default_rng(seed).exponential(size=1_000) - 3, normal(3, 500, seed=seed))
        cutoff, caveat = in_force(found, rate)
        assert not caveat
        losses.append(math.exp(-((logit(cutoff) - found.intercept) / found.slope + 3)))
    assert np.mean(losses) == pytest.approx(rate, rel=0.25)


def test_a_rate_never_junks_what_the_ham_cannot_vouch_for():
    plenty, little = (fitted(np.linspace(-4, 0, size), normal(2, 300)) for size in (1_000, 200))
    assert in_force(plenty, 0.3) == (0.5, "") and in_force(plenty, 0.3, ham_cutoff=0.7) == (0.7, "")
    assert in_force(plenty, 0.001)[0] < 0.99
    for calibration, rate, cause in (
        (plenty._replace(damping=0.5), 0.01, "too uniform"),
        (little, 0.001, "takes 1,000 ham, and the model has 200"),
        (plenty, 1e-4, "a model measures at most 1,000"),
        (plenty, 5e-324, "a model measures at most"),
        (Calibration(2.0, 1.0), 0.01, "next time that it learns"),
    ):
        cutoff, caveat = in_force(calibration, rate)
        assert cutoff >= 0.99 and cause in caveat


def notes(label, numbers):
    return [
        Item("", b"%s%d both%d only%s%d" % (label.encode(), n % 5, n % 7, label.encode(), n), label) for n in numbers
    ]


@pytest.mark.parametrize(
    ("prior", "trained", "later", "share"),
    [
        (None, (500, 15), (0, 0), 0.3),
        (None, (60, 40), (0, 0), 0.4),
        (None, (15, 500), (0, 0), 0.5),
        (None, (500, 15), (380, 70), (70 + 15) / 500),
        (None, (500, 15), (5, 60), 0.3),
        (None, (20, 15), (900, 0), 0.1),
        (None, (0, 0), (500, 15), 0.3),
        ("empirical", (485, 15), (0, 0), 0.03),
        ("uniform", (485, 15), (100, 0), 0.5),
    ],
    ids="emptied-junk whole-mix spam-corpus all-learned corrections late-archive untrained empirical uniform".split(),
)
def test_the_share_of_spam_that_is_expected(prior, trained, later, share):
    engine = Engine.in_memory(choose(prior=prior))
    for origin, (ham, spam), first in (("training", trained, 0), ("person", later, 1_000)):
        mail = notes("ham", range(first, first + ham)) + notes("spam", range(first, first + spam))
        engine.learn_many(mail, origin=origin, maintain=False)
    engine.admin.maintain()
    assert engine.admin.metadata().calibration.spam_share == pytest.approx(share)


def test_scores_on_another_scale_get_their_own_slope():
    engine = Engine.in_memory(choose(alpha=5))
    engine.learn_many(notes("ham", range(200)) + notes("spam", range(200)), origin="training")
    assert engine.admin.metadata().calibration.slope > 10
    assert [engine.classify(notes(label, [999])[0].raw).label for label in ("ham", "spam")] == ["ham", "spam"]


def test_a_record_round_trips_and_one_of_release_0_1_0_is_a_plain_line():
    found = fitted(normal(-9, 100), normal(9, 50))
    assert Calibration.from_record(found._asdict()) == found
    old, scores = Calibration.from_record({"slope": 2, "intercept": -1}), np.array([-3.0, 0.0, 3.0])
    assert old.log_odds(scores).tolist() == [-7, -1, 5] and not old.is_unlike_both(scores).any()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, value) for name in Calibration._fields for value in (True, "1", math.nan)),
        *[("slope", 0), ("damping", 0), ("damping", 2), ("spam_share", 2), ("tail_scale", -1), ("sampled_spam", 1.5)],
        *[("sampled_ham", -1), ("sampled_ham", 0), ("sampled_ham_lost", 101), ("sampled_spam_seen", 51)],
    ],
)
def test_a_record_that_no_fit_could_give_is_refused(name, value):
    with pytest.raises(ValueError, match=name):
        Calibration.from_record(fitted(normal(-3, 100), normal(3, 50))._asdict() | {name: value})
