"""What the names of files and folders say about what they hold."""

import re
from collections.abc import Iterable
from functools import lru_cache

from spamnb.items import LABELS, Label

STRAY = "not mail"
_STRAY_FILE = re.compile(
    r"(?:[.,#].*|.*~|cmds|thumbs\.db|desktop\.ini|dovecot[.-].*|maildirfolder|maildirsize|subscriptions|courierimap.*"
    r"|table_of_contents|(?:readme|licen[cs]e|copying|mit-license)(?:\.\w+)?"
    r"|.*\.(?:msf|sqlite|db|plist|json|index|ibex|cmeta|ev-summary|lock|emlxpart|joblib(?:\.bak[.\d]*|\.tmp)?"
    r"|png|jpe?g|gif|pdf|docx?|xlsx?|ods|odt|pst|ost)|msgfilterrules\.dat|popstate\.dat|(?:filter|junk)log\.html)",
    re.IGNORECASE | re.DOTALL,
)
_STRAY_FOLDERS = frozenset((".git", ".svn", ".notmuch", "__macosx", "courierimapkeywords", "fts-flatcurve"))
_JUNK = frozenset(
    "junk|spam|junk e-mail|junk email|junk mail|junk-e-mail|bulk mail|spamverdacht|courrier indésirable|indésirables"
    "|correo no deseado|posta indesiderata|lixo eletrônico|спам|垃圾邮件|垃圾郵件|迷惑メール|스팸|스팸메일함".split("|")
)
_TRASH = frozenset(("trash", "deleted items", "deleted messages"))
_CONTAINER_SUFFIXES = re.compile(r"(?:\.(?:mbox|mbx|sbd|zip|tar|tgz|gz|bz2|xz|csv|tsv|txt))+$")
_WORD = re.compile(r"[^\W\d_]+")


def is_stray_file(name: str) -> bool:
    return _STRAY_FILE.fullmatch(name) is not None


def is_stray_folder(name: str) -> bool:
    return name.lower() in _STRAY_FOLDERS


@lru_cache(maxsize=256)
def may_hold_spam(name: str) -> bool:
    """Whether a folder or mailbox is one that nobody means when they call its parent ham."""
    # Maildir++ writes the path of a subfolder as ".Archive.Junk".
    return any(level in _JUNK or level in _TRASH for level in _stem(name).split("."))


def label_of(names: Iterable[str]) -> Label | None:
    """The label of the outermost name that is 'ham' or 'spam'."""
    return next((label for name in names for label in LABELS if _stem(name) == label), None)


def suggested_label(name: str) -> Label | None:
    """The label that a name hints at, as 'easy_ham' and '.Junk' do."""
    words = set(_WORD.findall(name.lower()))
    is_spam = bool(words & _JUNK)
    if words & {"ham", "inbox", "good", "nonspam", "notspam"} or (is_spam and words & {"not", "non", "no"}):
        return None if "ham" in words and is_spam else "ham"
    return "spam" if is_spam else None


@lru_cache(maxsize=256)
def _stem(name: str) -> str:
    return _CONTAINER_SUFFIXES.sub("", name.lower())
