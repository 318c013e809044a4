"""Explains a verdict in two or three plain sentences."""

from collections.abc import Sequence
from typing import NamedTuple

# Each theme is spelt as it stands in a sentence.
WORDING, SUBJECT, LINKS, SENDER = "its wording", "its subject", "its links", "its sender"
SENDING, LAYOUT, ATTACHMENTS, LENGTH = "the way it was sent", "its layout", "its attachments", "its length"
COMMON_MAIL = "the table of common mail"

# A theme is given if it is one of the largest few in its direction, and has this share of the largest.
_MOST_THEMES, _MOST_THEMES_EACH_WAY, _LEAST_SHARE = 3, 2, 0.25
# Of unsure mail, a side is given only if it has this share of the other.
_LEAST_SHARE_OF_OTHER_SIDE = 0.1
_MOST_SENTENCES = 3
_JUDGED = {"spam": "Judged spam", "ham": "Judged wanted mail", "unsure": "Left unsure"}
_WOULD = {"spam": "judge it spam", "ham": "judge it wanted mail", "unsure": "be unsure"}


class Theme(NamedTuple):
    """One aspect of a message, with the sum of its features' contributions to the log-odds of spam."""

    name: str
    contribution: float
    words: tuple[str, ...] = ()
    """Its most telling words in the direction of the sum."""
    fact: str = ""
    """A clause that states one of its strongest features in that direction."""


class Grounds(NamedTuple):
    """What the model alone made of a message, before any rule."""

    label: str
    reason: str
    themes: tuple[Theme, ...] = ()
    abstention: str = ""
    """A clause that says why the model gave no verdict at all."""
    doubt: str = ""
    """A sentence that says what kept the verdict at 'unsure'."""
    view: str = ""
    """A sentence that says which part of the message was judged, if not the text that seems to be shown."""
    base_label: str = ""
    """For a personal model over a base: the verdict of the base alone."""
    is_test: bool = False
    """Whether the message is spam only because it is a test message."""


def summarise(label: str, reason: str, list_name: str, grounds: Grounds) -> str:
    """The sentences for a final verdict, which is a rule's if it is not that of the `grounds`.

    `list_name` is 'allow' or 'block' if that list decided.
    """
    if (label, reason) != (grounds.label, grounds.reason):
        rule = _rule(reason, list_name)
        sentences = [f"{_JUDGED[label]} because {rule}.", _model_alone(label, grounds), grounds.view]
    elif grounds.is_test:
        sentences = [
            f"Judged spam because {reason}.",
            "Spam filters treat that string as spam, so that you can test a set-up.",
        ]
    elif grounds.abstention:
        sentences = [f"Left unsure because {grounds.abstention}.", "Train spamnb on more mail to change that."]
    elif label == "unsure":
        sentences = _of_unsure(grounds)
    else:
        sentences = _of_sure(grounds)
    return " ".join(list(filter(None, sentences))[:_MOST_SENTENCES])


def _rule(reason: str, list_name: str) -> str:
    # A list's entry is an address or a domain, which a mail reader would turn into a link.
    if list_name:
        return f"its sender is on the {list_name} list"
    return reason.replace(" as ham", " as wanted mail") or "a rule overruled the model"


def _model_alone(final_label: str, grounds: Grounds) -> str:
    start = f"The model alone would {'also ' * (grounds.label == final_label)}{_WOULD[grounds.label]}"
    if clause := grounds.reason if grounds.is_test else grounds.abstention:
        return f"{start}, since {clause}."
    why = _both_ways(_sides(grounds)) if grounds.label == "unsure" else _one_way(_largest(grounds, grounds.label))
    return f"{start}: {why}." if why else f"{start}."


def _of_sure(grounds: Grounds) -> list[str]:
    judged = _JUDGED[grounds.label]
    if not (themes := _largest(grounds, grounds.label)):
        other = "wanted mail" if grounds.label == "spam" else "spam"
        return [
            f"{judged}, although nothing in it points that way.",
            f"The model's starting score already gives this verdict, and too little of the message is like {other}.",
        ]
    first, *others = themes
    if not others:
        further = "No other reason comes close."
    elif COMMON_MAIL in (theme.name for theme in themes):
        further = f"Also, {_one_way(others)}."
    else:
        further = f"The same goes for {_listed(others)}."
    main = f"{judged}, mainly because {_one_way([first])}."
    return [main, further, grounds.view, _base(grounds), _facts(themes, "In particular")]


def _of_unsure(grounds: Grounds) -> list[str]:
    sides = _sides(grounds)
    first = f"Left unsure: {_both_ways(sides) or 'nothing in it points either way'}."
    doubt = grounds.doubt or (
        "Neither side is strong enough." if len(sides) == 2 else "That is not enough evidence to be sure."
    )
    leaning = "spam" if sides and sides[0][0].contribution > 0 else "wanted mail"
    fact = _facts(sides[0], f"As a sign of {leaning}") if sides else ""
    return [first, doubt, grounds.view, _base(grounds), fact]


def _largest(grounds: Grounds, label: str, most: int = _MOST_THEMES) -> list[Theme]:
    """The themes that are worth giving in one direction, from the largest down."""
    sign = 1 if label == "spam" else -1
    themes = sorted((t for t in grounds.themes if sign * t.contribution > 0), key=lambda t: -abs(t.contribution))
    return [theme for theme in themes[:most] if theme.contribution / themes[0].contribution >= _LEAST_SHARE]


def _sides(grounds: Grounds) -> list[list[Theme]]:
    """What speaks for spam, and then for ham. A side with next to nothing is left out."""
    least = _LEAST_SHARE_OF_OTHER_SIDE * max((abs(theme.contribution) for theme in grounds.themes), default=0)
    sides = (_largest(grounds, label, _MOST_THEMES_EACH_WAY) for label in ("spam", "ham"))
    return [kept for side in sides if (kept := [theme for theme in side if abs(theme.contribution) >= least])]


def _both_ways(sides: Sequence[Sequence[Theme]]) -> str:
    clauses = list(map(_one_way, sides))
    return ("; but " if any(", and " in clause for clause in clauses) else ", but ").join(clauses)


def _one_way(themes: Sequence[Theme]) -> str:
    """A clause for themes that all point one way. The table is other people's mail, and has its own words."""
    if not themes:
        return ""
    kind = "spam" if themes[0].contribution > 0 else "wanted mail"
    learned = [theme for theme in themes if theme.name != COMMON_MAIL]
    verb = "are" if len(learned) > 1 or any(theme.name in (LINKS, ATTACHMENTS) for theme in learned) else "is"
    clauses = [f"{_listed(learned)} {verb} like earlier {kind}"] if learned else []
    if len(learned) < len(themes):
        clauses.append(f"it uses words that are common in other people's {kind}")
    return ", and ".join(clauses)


def _listed(themes: Sequence[Theme]) -> str:
    # "The way it was sent and its sender" is hard to read.
    themes = sorted(themes, key=lambda theme: theme.name == SENDING)
    *others, last = (f"{theme.name} ({', '.join(theme.words)})" if theme.words else theme.name for theme in themes)
    return f"{', '.join(others)} and {last}" if others else last


def _facts(themes: Sequence[Theme], opening: str) -> str:
    facts = [theme.fact for theme in themes if theme.fact][:2]
    return f"{opening}, {', and '.join(facts)}." if facts else ""


def _base(grounds: Grounds) -> str:
    if grounds.base_label in ("", grounds.label):
        return ""
    return f"Without your own training, the base model would {_WOULD[grounds.base_label]}."
