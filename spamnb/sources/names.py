"""What the names of files and folders say about what they hold."""

import os
import re
import string
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Literal

from spamnb.items import LABELS, Label

STRAY = "not mail"
_STRAY_FILE = re.compile(
    r"(?:[.,#].*|.*~|cmds|thumbs\.db|desktop\.ini|dovecot[.-].*|maildirfolder|maildirsize|subscriptions|courierimap.*"
    r"|table_of_contents|(?:readme|licen[cs]e|copying|mit-license)(?:\.\w+)?"
    r"|.*\.(?:msf|db|plist|json|index|ibex|cmeta|ev-summary|lock|emlxpart"
    # A model and its companions, with their backups and unfinished writes.
    r"|(?:joblib|sqlite)(?:\.bak|\.damaged|\.folding|\.tmp|\.\d+|-journal)*"
    r"|png|jpe?g|gif|pdf|docx?|xlsx?|ods|odt|pst|ost)|msgfilterrules\.dat|popstate\.dat|(?:filter|junk)log\.html)",
    re.IGNORECASE | re.DOTALL,
)
_STRAY_FOLDERS = frozenset((".git", ".svn", ".notmuch", "__macosx", "courierimapkeywords", "fts-flatcurve"))
Role = Literal["inbox", "junk", "trash", "drafts", "sent", "archive"]
# What the common mail apps and providers call their folders, in the most used languages.
_FOLDER_NAMES: dict[Role, str] = {
    "junk": "junk|spam|junk e-mail|junk email|junk mail|junk-e-mail|bulk|bulk mail|spamverdacht|courrier indésirable"
    "|indésirables|pourriel|correo no deseado|posta indesiderata|lixo eletrônico|ongewenste e-mail|skräppost|спам"
    "|нежелательная почта|垃圾邮件|垃圾郵件|迷惑メール|스팸|스팸메일함|정크 메일",
    "trash": "trash|bin|deleted|deleted items|deleted messages|papierkorb|gelöschte elemente|gelöschte objekte"
    "|corbeille|éléments supprimés|papelera|elementos eliminados|cestino|posta eliminata|lixeira|itens excluídos"
    "|prullenbak|verwijderde items|корзина|удаленные|已删除|已删除邮件|垃圾桶|ゴミ箱|휴지통|지운 편지함"
    "|gelöscht|gelöschte nachrichten|messages supprimés|eliminados|elementi eliminati|kosz|elementy usunięte|koš|kôš"
    "|odstraněná pošta|papirkurv|slettet post|slettede elementer|papperskorg|papperskorgen|borttaget|roskakori"
    "|poistetut|kuka|lomtár|törölt elemek|çöp kutusu|silinmiş öğeler|coș de gunoi|elemente șterse|кошик|видалені"
    "|удалённые|διαγραμμένα|κάδος απορριμμάτων|sampah|thùng rác|削除済みアイテム|刪除的郵件",
    "drafts": "drafts|draft|templates|outbox|unsent messages|entwürfe|brouillons|borradores|bozze|rascunhos|concepten"
    "|черновики|草稿|草稿箱|下書き|임시보관함",
    "sent": "sent|sent items|sent mail|sent-mail|sent messages|gesendet|gesendete elemente|gesendete objekte|envoyés"
    "|éléments envoyés|messages envoyés|enviados|elementos enviados|itens enviados|inviata|posta inviata|verzonden"
    "|verzonden items|отправленные|已发送|已发送邮件|寄件備份|送信済み|送信済みメール|보낸편지함|보낸 편지함",
    "archive": "archive|archives|archiv|archivo|archivio|arquivo|archief|архив|归档|存档|アーカイブ|보관함",
}
_ROLES = {name: role for role, names in _FOLDER_NAMES.items() for name in names.split("|")}
JUNK_NAMES = _FOLDER_NAMES["junk"].split("|")
# As one word of a longer name, 'bulk' says nothing.
_JUNK = frozenset(JUNK_NAMES) - {"bulk"}
NOT_HAM: dict[Role, str] = {
    "junk": "a Junk folder, so it is not used as ham",
    "trash": "a Trash folder, so it is not used as ham",
    "drafts": "a Drafts folder, so it is not used as ham",
    "sent": "a Sent folder, so it is used only to find known correspondents",
}
NOT_SPAM = "its file or folder is named ham, so it is not used as spam"
_MODIFIED_UTF7 = re.compile(r"&([A-Za-z0-9+,]*)-")
_CONTAINER_SUFFIXES = re.compile(r"(?:\.(?:mbox|mbx|sbd|zip|tar|tgz|gz|bz2|xz|csv|tsv|txt))+$")
# mbsync allows any punctuation for the colon. Cygwin, WSL and Samba show it as a private-use character.
_INFO_DELIMITERS = tuple(character.encode() for character in string.punctuation + "\uf03a\uf022")
_WORD = re.compile(r"[^\W\d_]+")


def is_stray_file(name: str) -> bool:
    """Return whether a file's name shows that it is not mail, as an index's or a picture's does."""
    return _STRAY_FILE.fullmatch(name) is not None


def is_stray_folder(name: str) -> bool:
    """Return whether a folder's name shows that it holds no mail, as .git does."""
    return name.lower() in _STRAY_FOLDERS


def folder_name(on_disk: str) -> str:
    """A folder's name as a mail app shows it. Dovecot keeps it in IMAP's modified UTF-7, and macOS decomposed."""

    def decoded(run: re.Match[str]) -> str:
        return f"+{run[1].replace(',', '/')}-".encode().decode("utf-7", "replace") if run[1] else "&"

    return unicodedata.normalize("NFC", _MODIFIED_UTF7.sub(decoded, on_disk))


def role_of(names: Iterable[str]) -> Role | None:
    """Return a folder's role from the names in its path. Junk or Sent inside an archive keeps its own role."""
    roles = {role for name in names for role in _roles_in(name)}
    return next((role for role in _FOLDER_NAMES if role in roles), None)


def _roles_in(name: str) -> list[Role]:
    # Maildir++ writes the path of a subfolder as ".Archive.Junk".
    return [_ROLES[level] for level in _stem(folder_name(name)).split(".") if level in _ROLES]


def why_not_ham(names: Sequence[str]) -> tuple[Role, str] | None:
    """Return the role of a folder, such as Junk, that is left out of its parent's ham, and a reason to print."""
    role = role_of(names)
    if role is None or role not in NOT_HAM:
        return None
    name = next(name for name in names if role in _roles_in(name))
    return role, f"{folder_name(name)} is {NOT_HAM[role]}"


def split_info(name: bytes) -> tuple[bytes, bytes, bytes]:
    """Split a Maildir file name into its unique part, the marker before the flags (':2,' or ';2,'), and the flags.

    The last two are empty if the name has none.
    """
    if b":2," in name:
        return name.partition(b":2,")
    before, _, flags = name.rpartition(b"2,")
    # In 'host-2,S=900', what follows is a size.
    if before.endswith(_INFO_DELIMITERS) and (flags.isalpha() or not flags):
        size = 1 if before[-1:].isascii() else 3
        return before[:-size], before[-size:] + b"2,", flags
    return name, b"", b""


def is_trashed(name: str) -> bool:
    """Whether a Maildir's file is marked deleted."""
    return b"T" in split_info(os.fsencode(name))[2]


def label_of(names: Iterable[str]) -> Label | None:
    """The label of the outermost name that is 'ham' or 'spam'."""
    return next((label for name in names for label in LABELS if _stem(name) == label), None)


def suggested_label(name: str) -> Label | None:
    """The label that a name hints at, as 'easy_ham' and '.Junk' do."""
    words = set(_WORD.findall(folder_name(name).lower()))
    is_spam = bool(words & _JUNK)
    if words & {"ham", "inbox", "good", "nonspam", "notspam"} or (is_spam and words & {"not", "non", "no"}):
        return None if "ham" in words and is_spam else "ham"
    return "spam" if is_spam else None


def _stem(name: str) -> str:
    return _CONTAINER_SUFFIXES.sub("", name.lower())
