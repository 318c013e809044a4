"""Text that seems hidden counts against a message and never for it, and padding does not save a spam."""

import email
import html
import shutil

import numpy as np
import pytest
from pages import HTML, PADDED, PLAIN, SHOWN, page
from support import HAM, ROOT, SAMPLE, SPAM, records, spamnb

from spamnb import Classifier
from spamnb.engine import Engine
from spamnb.engine.training.calibration import sample_scores
from spamnb.items import Item
from spamnb.mail.email import Email
from spamnb.mail.message import parse

HEAD = "From: a@example.com\nTo: b@example.org\nSubject: hello\n"
PAGES = SHOWN | PADDED


def text_of(*paths):
    return html.escape(" ".join(" ".join(parse(Email(path.read_bytes())).text for path in paths).split()))


SPAM_TEXT = text_of(SAMPLE / "spam/03-advance-fee-estate.eml")
HAM_TEXT = text_of(*SAMPLE.glob("ham/??-work-*"))[:2_500]


def made(name):
    return (HEAD + PAGES[name](SPAM_TEXT, HAM_TEXT)).encode()


@pytest.fixture(scope="module")
def trained(sample_model):
    return Classifier.load(sample_model)


@pytest.mark.parametrize("name", PAGES)
def test_no_page_saves_a_spam(trained, name):
    assert trained.classify(made(name)).label == "spam"


@pytest.mark.parametrize("name", ["zoom", "both", "plain, after", "a hundred styles"])
def test_the_explanation_adds_up_and_names_the_part(trained, name):
    explanation = trained.explain(made(name), top=100_000)
    contributions = sum(piece.contribution for piece in explanation.evidence)
    assert explanation.baseline + contributions == pytest.approx(explanation.verdict.log_odds)
    assert explanation.rest_features == 0 and explanation.decided_by
    # The evidence is the deciding part's, so the padding has no share in it.
    assert "word: questions" not in {piece.feature for piece in explanation.evidence} and "questions" in HAM_TEXT


def test_explain_says_which_part_decided(model):
    assert "It was judged by the seemingly hidden passage that" in spamnb("explain", stdin=made("both")).out
    assert records("explain", stdin=made("plain, after"))[0]["decided_by"] == "its opening"
    assert "decided_by" not in records("explain", HAM[1])[0]


def test_hidden_text_is_not_learned(trained, tmp_path):
    classifier = Classifier().train([(HEAD + HTML + f"seen<p hidden>{SPAM_TEXT}").encode()], [b"lottery"])
    classifier.save(tmp_path / "m")
    lines = [line.split("\t") for line in spamnb("export", "--model", tmp_path / "m").out.splitlines()]
    assert {line[6] for line in lines if line[0] == "feature" and line[6:]} == {"hello", "seen", "lottery"}


def test_hidden_text_never_lowers_the_score(trained):
    def score(hidden):
        return trained.classify((HEAD + HTML + f"<p>{SPAM_TEXT}<p hidden>{hidden}").encode()).log_odds

    # Fillers give the same features for the amount that is hidden, and have no words.
    assert score(HAM_TEXT) >= score("&zwnj;" * len(HAM_TEXT))


def test_a_newsletters_preheader_and_second_layout_cost_it_nothing(trained):
    filler, head = "&zwnj;&nbsp;" * 200, "<style>@media (min-width:600px){.phone{display:none}}</style>"
    body = f"<div hidden>Last chance, free offer{filler}</div><p>{HAM_TEXT}</p><p class=phone>{HAM_TEXT}</p>"
    assert trained.classify((HEAD + HTML + head + body).encode()).label == "ham"


def test_bare_text_and_the_textbook_models_have_no_views(trained):
    assert not trained.explain(f"{SPAM_TEXT}\n{HAM_TEXT}").decided_by
    textbook = Classifier(algorithm="multinomial").train(
        *([path.read_bytes() for path in each] for each in (HAM, SPAM))
    )
    assert not textbook.explain(made("both")).decided_by


def test_a_batch_with_more_views_than_a_key_can_number_scores_as_its_messages_do(sample_model, monkeypatch):
    monkeypatch.setattr("spamnb.limits.READING_SECONDS", 60)
    engine = Engine.open(sample_model)
    many = (HEAD + HTML + "".join(f"<p a={n}>{'ab ' * 61}" for n in range(4_200)) + f"<p>{SPAM_TEXT}").encode()
    raws = [*map(made, ["zoom", "both", "plain, after"]), many]
    batch = [result.verdict for result in engine.classify_many([Item("", raw, None) for raw in raws])]
    assert batch == [engine.classify(raw) for raw in raws] and batch[-1].label != "ham"


@pytest.mark.parametrize("name", ["zoom", "both", "plain, after"])
def test_the_calibration_is_fitted_to_the_score_that_is_used(model, name):
    def leave_one_out(location):
        snapshot = Engine.open(location)._store.snapshot()
        scores, is_spam, ceilings = sample_scores(snapshot, calibration.common_mail_table)
        spam = [digest for digest in sorted(snapshot.sample()) if snapshot.entries([digest])[0].label == "spam"]
        log_odds = np.minimum(calibration.log_odds(scores), ceilings)
        return log_odds[is_spam][spam.index(Email(made(name)).digest)]

    calibration, log_odds = (
        Engine.open(model).admin.metadata().calibration,
        Classifier.load(model).classify(made(name)).log_odds,
    )
    spamnb("learn", "--spam", stdin=made(name))
    spamnb("import", "-", "--model", "copy", stdin=spamnb("export").stdout)
    assert leave_one_out(model) == leave_one_out("copy") == pytest.approx(log_odds, abs=0.3)


def test_an_older_model_has_views_but_keeps_them_out_of_its_sample():
    shutil.copy(ROOT / "tests/data/format-2.joblib", "m")
    spamnb("learn", "--spam", "--model", "m", stdin=(HEAD + PLAIN + SPAM_TEXT).encode())
    assert records("explain", "--model", "m", stdin=made("zoom"))[0]["decided_by"]
    lines = [line.split("\t") for line in spamnb("export", "--model", "m").out.splitlines()]
    assert {len(key) for line in lines if line[0] == "sample" for key in line[2:]} == {13}


@pytest.fixture(scope="module")
def real(corpora):
    """A model of real mail, and the texts of 40 spam and 40 ham that it has not learned."""

    def raws(folder):
        return [path.read_bytes() for path in sorted((corpora / "sa-mixed" / folder).iterdir())]

    def texts(folder, least):
        for message in map(email.message_from_bytes, raws(folder)):
            if message.get_content_type() == "text/plain":
                lines = message.get_payload(decode=True).decode("latin-1").splitlines()
                words = [word for line in lines if not line.startswith(">") for word in html.escape(line).split()]
                if len(words) > least:
                    yield " ".join(words[:300])

    pairs = list(zip(texts("test/spam", 60), texts("test/ham", 300), strict=False))[:40]
    classifier = Classifier().train(raws("train/ham"), raws("train/spam"))
    return lambda make: [classifier.classify((HEAD + make(*pair)).encode()).label for pair in pairs]


@pytest.mark.parametrize("name", [name for name in PAGES if name != "a hundred styles"])
def test_real_spam_is_caught_under_every_page(real, name):
    plain = real(page("{spam}", PLAIN) if name.startswith("plain,") else page("<p>{spam}</p>"))
    labels = real(PAGES[name])
    assert labels.count("spam") >= (0.85 if name in SHOWN else 0.7) * plain.count("spam") > 0
    assert labels.count("ham") <= plain.count("ham") + 2
