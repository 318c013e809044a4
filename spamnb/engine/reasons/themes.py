"""Sums the contributions of a message's features by theme."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from spamnb import summary
from spamnb.mail.sites import site
from spamnb.text import keys
from spamnb.text.extractor import Feature

SUBJECT_KINDS = ("subject", "subject opens")
_SENDER_HEADERS = ("From:", "Reply-To:", "Return-Path:")
# A fact is stated only if it is one of this many strongest features of its theme.
_STRONGEST = 5
# By the start of the feature's name. None quotes the message. A fact that would sound like a reason
# for the other side is left unsaid.
_SPAM_FACTS = {
    "sender: no links are at its site": "its links go to a site other than the sender's",
    "link text names another host": "a link shows one address and leads to another",
    "link hides its host behind a user name": "a link hides where it leads",
    "link goes through a redirector": "a link goes through a redirector",
    "link host shape: 9.9.9.9": "a link leads to a bare IP address",
    "link host: ": "it links to a site that earlier spam linked to",
    "sender's site: ": "spam has come from the sender's domain before",
    "sender: Reply-To is at another site": "replies would go to a domain other than the sender's",
    "sender: the display name names another site": "the sender's name shows a domain that it was not sent from",
    "sender: the display name is not in its address": "the sender's name does not match the address",
    "hidden text": "some of its text is hidden",
    "disguise: ": "some of its words are disguised",
    "past a limit": "it is built in a way that is unusually hard to read",
}
_HAM_FACTS = {
    "sender: all links are at its site": "its links go to the sender's own site",
    "link host: ": "it links to a site that earlier wanted mail linked to",
    "sender's site: ": "wanted mail has come from the sender's domain before",
}


class Counted(NamedTuple):
    """A feature of a message, with what it adds to the log-odds of spam."""

    feature: Feature
    contribution: float
    ham: int
    """Learned ham messages that hold it."""
    spam: int

    def is_held_by_its_side(self) -> bool:
        """Smoothing can make a feature count for a class that has never held it."""
        return bool(self.spam if self.contribution > 0 else self.ham)


def themes_of(counted: Sequence[Counted], other_wording: float = 0.0) -> list[summary.Theme]:
    """Each theme that has any of these features, with its sum and its fact. `other_wording` adds to the wording."""
    by_theme = defaultdict(list)
    for piece in counted:
        by_theme[_theme_of(piece.feature)].append(piece)
    sums = {name: sum(piece.contribution for piece in pieces) for name, pieces in by_theme.items()}
    if other_wording:
        sums[summary.WORDING] = sums.get(summary.WORDING, 0.0) + other_wording
    return [
        summary.Theme(name, total, fact="" if name == summary.WORDING else _fact(by_theme[name], total > 0))
        for name, total in sums.items()
    ]


def _theme_of(feature: Feature) -> str:
    group, kind = feature.namespace.group, feature.namespace.kind
    if group == keys.LENGTH:
        return summary.LENGTH
    if group == keys.ATTACHMENTS:
        # An image's alternative text is in this group too.
        return summary.LAYOUT if kind.startswith("image") else summary.ATTACHMENTS
    if not kind:
        return _theme_of_statement(group, feature.text())
    if group == keys.HEADERS:
        return summary.SENDER if feature.text().startswith(_SENDER_HEADERS) else summary.SENDING
    return summary.SUBJECT if kind in SUBJECT_KINDS else summary.LINKS if kind == "link path" else summary.WORDING


def _theme_of_statement(group: int, statement: str) -> str:
    if group == keys.HEADERS:
        return summary.ATTACHMENTS if statement.startswith("attachment") else summary.SENDING
    if statement.startswith("link") or statement.endswith(" links are at its site"):
        return summary.LINKS
    return summary.SENDER if statement.startswith("sender") else summary.LAYOUT


def _fact(pieces: Sequence[Counted], is_spam: bool) -> str:
    facts, sign = (_SPAM_FACTS, 1) if is_spam else (_HAM_FACTS, -1)
    for piece in sorted(pieces, key=lambda piece: -sign * piece.contribution)[:_STRONGEST]:
        namespace = piece.feature.namespace
        if namespace.kind or namespace.group == keys.ATTACHMENTS or sign * piece.contribution <= 0:
            continue
        statement = piece.feature.text()
        # An ending such as 'com' or 'co.uk' is a feature too, but it is no site.
        if statement.startswith("link host: ") and not _is_a_site(statement.removeprefix("link host: ")):
            continue
        for start, fact in facts.items():
            if statement.startswith(start) and piece.is_held_by_its_side():
                return fact
    return ""


def _is_a_site(host: str) -> bool:
    return site(f"a.{host}") != f"a.{host}" and not host.rpartition(".")[2].isdigit()
