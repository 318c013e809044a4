"""The sentences that tell a verdict."""

import random
import re
import shutil
import sys
from collections import Counter, defaultdict

import pytest
from support import HAM, PHISH, SAMPLE, SPAM, mail, records, run, spamnb, write

from spamnb import Classifier
from spamnb.text.folding import normalise

EVERY_FEATURE = "--top=1000000"
TABLE, LENGTH = "words that are common in other people's", "its length"
# The first that fits a feature's name is its theme.
THEMES = {
    "its attachments": r"attachment",
    "its layout": r"HTML tag|disguise|hidden text|past a limit|image ",
    "its links": r"link|sender: \w+ links",
    "its sender": r"sender|header( shape)?: (From|Reply-To|Return-Path):",
    "the way it was sent": r"header|part type|charset",
    "its subject": r"subject",
    "its wording": r"",
}
FACTS = {
    "go to a site other than the sender's": "sender: no links are at its site",
    "go to the sender's own site": "sender: all links are at its site",
    "shows one address and leads to another": "link text names another host",
    "hides where it leads": "link hides its host",
    "through a redirector": "link goes through a redirector",
    "bare IP address": "link host shape: 9.9.9.9",
    "links to a site that": "link host: ",
    "has come from the sender's domain": "sender's site: ",
    "replies would go": "sender: Reply-To is at another site",
    "name shows a domain": "sender: the display name names another site",
    "name does not match": "sender: the display name is not in its address",
    "text is hidden": "hidden text",
    "are disguised": "disguise: ",
    "hard to read": "past a limit",
}


def theme_of(feature):
    return next(theme for theme, start in THEMES.items() if re.match(start, feature))


def claims(summary):
    """(theme, sign, words) for each reason, and (start of a feature, sign) for each fact."""
    themes, facts, sign = [], [], 0
    for clause in re.split(r"\. |[,;] but |, and it ", summary):
        if said := re.search(r"(?:like earlier|other people's) (spam|wanted)|^As a sign of (spam|wanted)", clause):
            sign = 1 if said[0].endswith("spam") else -1
        if clause.startswith(("In particular", "As a sign of")):
            found = [(start, sign) for words, start in FACTS.items() if words in clause]
            assert found
            facts += found
        elif said or clause.startswith("The same goes"):
            named = re.findall(rf"({'|'.join([*THEMES, TABLE, LENGTH])})(?: \((.*?)\))?", clause)
            themes += [(theme, sign, words.split(", ") if words else []) for theme, words in named]
    return themes, facts


def check(record, intercept):
    """Holds a summary to the record's evidence, and returns what it claimed."""
    sums, of_words = defaultdict(float), defaultdict(float)
    for piece in record["evidence"]:
        sums[theme_of(piece["feature"])] += piece["contribution"]
        kind, _, text = piece["feature"].partition(": ")
        if kind in ("word", "opening", "in capitals", "subject", "subject opens") or not text.isascii():
            of_words[text.lower().replace(" ", "")] += piece["contribution"]
    sums[TABLE] = record.get("common_mail", 0)
    # With a view, the baseline also holds its discount.
    if "decided_by" not in record:
        sums[LENGTH] = record["baseline"] - sums[TABLE] - intercept
    summary = record["summary"]
    if "too little similar mail" in summary:
        assert record["verdict"] == "unsure" and sums.pop(TABLE) < 0
    themes, facts = claims(summary)
    assert themes and 2 <= len(re.findall(r"\.(?: |$)", summary)) <= 3
    assert summary.startswith({"spam": "Judged spam", "ham": "Judged wanted"}.get(record["verdict"], "Left unsure"))
    for theme, sign, words in themes:
        assert record["verdict"] in ("unsure", "spam" if sign > 0 else "ham")
        if theme in sums:
            largest = sorted((sign * total for total in sums.values()), reverse=True)
            assert sign * sums[theme] >= max(largest[:3][-1], 0.24 * largest[0], 1e-9)
        for word in words:
            strongest = max(sign * total for total in of_words.values())
            assert sign * of_words[normalise(word).replace(" ", "")] > 0.05 * strongest
    signs = {1, -1} if record["verdict"] == "unsure" else {themes[0][1]}
    greatest = max(
        (theme for theme in sums if any(sign * sums[theme] > 0 for sign in signs)), key=lambda t: abs(sums[t])
    )
    assert greatest in (theme for theme, _, _ in themes) or LENGTH in summary
    for start, sign in facts:
        assert any(p["feature"].startswith(start) and sign * p["contribution"] > 0 for p in record["evidence"])
        assert (theme_of(start), sign) in ((theme, its_sign) for theme, its_sign, _ in themes)
    assert ("It was judged by" in summary or "seems hidden" in summary) <= ("decided_by" in record)
    return [record["verdict"], *(theme for theme, _, _ in themes), *["fact"] * len(facts)]


def test_each_reason_of_200_real_verdicts_is_among_the_largest_contributions(corpora, tmp_path):
    spamnb("train", corpora / "sa-few/train")
    for folder in ("sa-few/test/ham", "sa-few/test/spam", "sa-padded/test/spam", "commercial/test/ham"):
        for path in random.Random(1).sample(sorted((corpora / folder).iterdir()), 50):
            write(tmp_path / "mail" / f"{folder.replace('/', '-')}-{path.name}", path.read_bytes())
    (empty,) = records("explain", stdin=b" ")
    explained, seen = records("explain", EVERY_FEATURE, "mail"), Counter()
    for record in explained:
        try:
            seen.update(check(record, empty["baseline"]))
        except AssertionError as error:
            error.add_note(f"{record['source']}: {record['summary']}")
            raise
    assert len(explained) == 200
    assert all(seen[what] > 5 for what in ("ham", "spam", "unsure", "fact", "its sender", "its wording", TABLE))
    assert [record["summary"] for record in records("explain", "--top=1", "mail")] == [r["summary"] for r in explained]


@pytest.mark.parametrize("flags", [["--algorithm", "multinomial"], ["--algorithm", "bernoulli", "--features", "words"]])
def test_a_textbook_model_and_bare_text_have_true_reasons(flags):
    spamnb("train", SAMPLE, *flags)
    (empty,) = records("explain", stdin=b" ")
    (bare,) = records("explain", EVERY_FEATURE, stdin=b"Claim your prize today, and verify your wallet")
    for record in [bare, *records("explain", EVERY_FEATURE, PHISH)]:
        check(record, empty["baseline"])
        assert "other people" not in record["summary"]
    assert "sent" not in bare["summary"] and "sender" not in bare["summary"]


def summary_of(raw, *flags):
    return records("explain", *flags, stdin=raw)[0]["summary"]


def test_it_names_the_rule_that_overruled_the_model(model):
    lines = spamnb("explain", PHISH).out.splitlines()
    assert lines[1] == summary_of(PHISH) and lines[3].startswith("log-odds")
    spamnb("block", "example.org")
    wanted = re.sub(rb"(?m)^From: .*", b"From: ada@example.org", HAM[1].read_bytes())
    blocked = summary_of(wanted)
    assert blocked.startswith(
        "Judged spam because its sender is on the block list. The model alone would judge it want"
    )
    spamnb("learn", "--ham", PHISH)
    assert summary_of(PHISH, "--spam-cutoff=0", "--ham-cutoff=0").startswith(
        "Judged wanted mail because you taught this message as wanted mail. The model alone would judge it spam"
    )


def test_a_model_that_abstains_gives_no_other_reason(sample_model):
    assert "none of its words" in summary_of(b"qqzzv", "--model", sample_model)
    spamnb("learn", "--ham", HAM[0])
    assert "too little to judge (no spam has been learned)" in summary_of(PHISH)
    spamnb("learn", "--spam", SPAM[0])
    assert "too little to judge (only 1 ham" in summary_of(PHISH) and "wording" not in summary_of(PHISH)


def test_it_says_what_a_base_alone_would_do(sample_model, tmp_path):
    shutil.copy(sample_model, "base")
    flags = "--base", "base", "--model", "own"
    assert "your own" not in summary_of(PHISH, *flags)
    body = b"Claim your prize today, and verify your wallet"
    for number in range(12):
        write(tmp_path / f"lessons/{number}.txt", body + b" %d" % number)
    spamnb("learn", "--ham", "lessons", *flags)
    assert "Without your own training, the base model would" in summary_of(body, *flags)


def test_it_says_when_hidden_text_decided(classifier):
    pitch = PHISH.read_text().partition("\n\n")[2]
    html = mail(f"<p>See you soon.</p><div style='display:none'>{pitch}</div>", kind="text/html")
    assert "seems hidden" in classifier.explain(html).summary


def test_telling_words_are_whole_inert_words_with_their_sums():
    odd = (
        "the http://evil.example/path x@host.example <b>bold</b> don't \x1b[2Jwipe \u202eesrever in\u3164side "
        + "z" * 40
    )
    classifier = Classifier().train(
        [mail(f"meeting minutes {number}") for number in range(12)],
        [mail(f"PRIZE Gewinnprüfung risk-free {odd} {number}") for number in range(12)],
    )
    explanation = classifier.explain(mail(f"meeting PRIZE Gewinnprüfung risk-free {odd}", ""), top=10**6)
    words = dict(explanation.telling_words)
    assert words.keys() == {"prize", "gewinnprüfung", "risk", "free", "meeting"}
    names = "word: prize", "opening: prize", "in capitals: PRIZE"
    assert words["prize"] == pytest.approx(sum(p.contribution for p in explanation.evidence if p.feature in names))
    assert words["meeting"] < 0 and "(prize, " in explanation.summary


def test_a_verdict_alone_does_not_import_the_reasons(model):
    for command in ("filter", "classify"):
        imported = run(sys.executable, "-v", "-m", "spamnb", command, stdin=PHISH).err
        assert "'spamnb.engine.scorer'" in imported
        assert "'spamnb.summary'" not in imported and "'spamnb.engine.reasons'" not in imported
