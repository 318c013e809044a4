"""Gathers the facts from which a verdict's summary is written."""

from typing import NamedTuple

from spamnb import summary
from spamnb.bayes.algorithm import Statistics
from spamnb.engine.reasons.themes import Counted, themes_of
from spamnb.engine.reasons.words import Words
from spamnb.text import keys, views
from spamnb.text.extractor import Features
from spamnb.util.arrays import Array
from spamnb.verdict import NOTHING_KNOWN, TEST_SPAM, TOO_COSTLY, UNLIKE_BOTH, Explanation

_SPARED = "Overall that points to spam, but spamnb has learned too little similar mail to be sure."
_DOUBTS = {
    UNLIKE_BOTH: "spamnb has learned little mail of this kind.",
    TOO_COSTLY: "Reading all of it would take too much time or memory, so it cannot be judged wanted mail.",
}


class Workings(NamedTuple):
    """What the scorer knows of one message, beyond what an Explanation holds."""

    features: Features
    row: int
    """Of the view that decided."""
    learned: Statistics
    parts: Array
    """Each feature's contribution."""
    was_spared: bool
    """Whether the second opinion kept it from being spam."""
    base_label: str


def with_grounds(explanation: Explanation, workings: Workings) -> Explanation:
    """The model's explanation, with its grounds and its telling words."""
    verdict, features = explanation.verdict, workings.features
    if verdict.reason == TEST_SPAM:
        return explanation._replace(grounds=summary.Grounds(verdict.label, verdict.reason, is_test=True))
    if verdict.reason and verdict.reason not in _DOUBTS:
        grounds = summary.Grounds(verdict.label, verdict.reason, abstention=_abstention(verdict.reason))
        return explanation._replace(grounds=grounds)
    (columns,) = workings.parts.nonzero()
    # Runs of characters are many, and are never named, so only their sum is needed.
    is_run = keys.groups_of(features.matrix.keys)[columns] == keys.CHARACTERS
    of_runs, columns = float(workings.parts[columns[is_run]].sum()), columns[~is_run]
    found, holders = features.behind(features.matrix.keys[columns]), workings.learned.document_frequency[:, columns]
    counted = list(map(Counted, found, workings.parts[columns].tolist(), *holders.tolist()))
    words = Words(features.message(workings.row), counted)
    themes = _with_words(themes_of(counted, of_runs), words)
    # What the second opinion took away is in the table's part, and has a sentence of its own.
    if explanation.common_mail and not (workings.was_spared and explanation.common_mail < 0):
        themes.append(summary.Theme(summary.COMMON_MAIL, explanation.common_mail))
    grounds = summary.Grounds(
        verdict.label,
        verdict.reason,
        tuple(themes),
        doubt=_SPARED if workings.was_spared else _DOUBTS.get(verdict.reason, ""),
        # A view can only count towards spam, so it is no reason for ham.
        view="" if verdict.label == "ham" else _view(features.view(workings.row)),
        base_label=workings.base_label,
    )
    return explanation._replace(telling_words=words.telling(), grounds=grounds)


def _with_words(themes: list[summary.Theme], words: Words) -> list[summary.Theme]:
    """The larger of the wording and the subject has the first choice of words."""
    named: list[str] = []
    worded = []
    for theme in sorted(themes, key=lambda theme: -abs(theme.contribution)):
        if theme.name in (summary.WORDING, summary.SUBJECT):
            find = words.of_wording if theme.name == summary.WORDING else words.of_subject
            theme = theme._replace(words=find(theme.contribution, named))
            named += theme.words
        worded.append(theme)
    return worded


def _abstention(reason: str) -> str:
    if reason == NOTHING_KNOWN:
        return "none of its words is in any learned message"
    return f"spamnb has learned too little to judge ({reason})"


def _view(view: views.View | None) -> str:
    if view is None:
        return ""
    if view.kind == views.WHOLE:
        return "Text that seems hidden was read too, and made it more like spam."
    hidden = " that seems hidden" * view.is_hidden
    part = "its opening" if view.kind == views.OPENING else f"one passage{hidden}"
    return f"It was judged by {part}, which is more like spam than the message as a whole."
