"""Tells what kind of folder each one is, from the server's marks and from its name."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

from spamnb.sources.names import NOT_HAM, Role, role_of, suggested_label

Kind = Role | Literal["all mail", "view", "shared", "system", "doubtful"]
"""Beyond the roles: Gmail's All Mail; a view of other folders, such as Starred; someone else's folder; one that a
program keeps for itself, such as Notes; and one that lies under Junk, Trash, Drafts or Sent, or is named like them.
"""

HAM_KINDS = (None, "inbox", "archive", "all mail")
"""The kinds of folder in which a user keeps wanted mail."""
SPECIAL_USES: dict[str, Kind] = {
    r"\junk": "junk",
    r"\trash": "trash",
    r"\drafts": "drafts",
    r"\sent": "sent",
    r"\all": "all mail",
    r"\archive": "archive",
    **dict.fromkeys((r"\flagged", r"\important", r"\virtual"), "view"),
    **dict.fromkeys((r"\scheduled", r"\snoozed", r"\memos", r"\templates"), "system"),
}
"""What a server's marks on a folder say, in lower case."""

_GMAIL = ("[gmail]", "[google mail]")
_ALL_MAIL = (
    "all mail|alle nachrichten|tous les messages|todos|tutti i messaggi|todos os e-mails|todo o correio|alle e-mail"
    "|alle berichten|вся почта|所有邮件|全部郵件|すべてのメール|전체보관함"
)
# These count at the top only, so that 'Work/Notes' is the user's own.
_TOP_NAMES: dict[Kind, str] = {
    "view": f"virtual|{_ALL_MAIL.replace('|todos|', '|')}",
    "system": "notes|notizen|notas|scheduled|send later|snoozed|postausgang|boîte d'envoi|bandeja de salida|calendar"
    "|kalender|contacts|kontakte|suggested contacts|emailed contacts|tasks|aufgaben|journal|chats"
    "|conversation history|sync issues|rss feeds|rss subscriptions|expunged|recovered messages",
    "shared": "shared|shared folders|public|public folders|other users|#shared|#public|#news|#users",
}
_TOP_KINDS = {name: kind for kind, names in _TOP_NAMES.items() for name in names.split("|")}
_DOUBTFUL = frozenset(("unsure", "quarantine", "phishing", "infected", "virus", "blocked"))


class Listed(NamedTuple):
    """A folder as a mailbox lists it."""

    levels: tuple[str, ...]
    marked: Kind | None = None
    """What the server says that it is."""
    is_personal: bool = False
    """Whether the server says that it is the user's own."""


def kinds_of(folders: Mapping[str, Listed]) -> dict[str, Kind | None]:
    """Return each folder's kind. One with none is an ordinary folder of the user's."""
    unfit_parents = {folder.levels for folder in folders.values() if folder.marked in (*NOT_HAM, "system")}

    def kind(folder: Listed) -> Kind | None:
        if folder.marked:
            return folder.marked
        if any(folder.levels[:depth] in unfit_parents for depth in range(1, len(folder.levels))):
            return "doubtful"
        return _by_name(folder)

    return {name: kind(folder) for name, folder in folders.items()}


def is_gmails(levels: tuple[str, ...]) -> bool:
    """Return whether a folder is one of those that Gmail makes itself."""
    return levels[0].lower() in _GMAIL


def likeliest_junk_first(name: str) -> tuple[bool, bool, str]:
    """Return a sort key that puts names ending in 'junk' first, then those ending in 'spam'."""
    return not name.lower().endswith("junk"), not name.lower().endswith("spam"), name


def _by_name(folder: Listed) -> Kind | None:
    """Only an archive's subfolders inherit its role, so no spam is taken from 'Junk/False alarms'."""
    levels = [level.lower() for level in folder.levels]
    if len(levels) > 1 and levels[0] in ("inbox", *_GMAIL):
        levels = levels[1:]
    role, by_top = role_of(levels), _TOP_KINDS.get(levels[0])
    if role and (len(levels) == 1 or role == role_of(levels[:1]) == "archive"):
        return role
    if is_gmails(folder.levels):
        return "all mail" if "/".join(levels) in _ALL_MAIL.split("|") else "view"
    if by_top and not (by_top == "shared" and folder.is_personal):
        return by_top
    if role in NOT_HAM or any(level in _DOUBTFUL or suggested_label(level) == "spam" for level in levels):
        return "doubtful"
    return None
