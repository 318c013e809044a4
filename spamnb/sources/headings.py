"""What a table's headings say about their columns, in the most used languages."""

import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

from spamnb.errors import SourceError

Kind = Literal["text", "comment", "label", "category", "wanted", "prediction"]

# The first pattern that matches the whole of a plain heading decides.
_PATTERNS: dict[Kind, str] = {
    "text": r"(?:e?mail|sms|message|raw)?(?:texts?|messages?|body|contents?)|e?mails?|sms|msg|txt|v2",
    # Beside a column headed 'text', these are more often someone's remark on the row.
    "comment": r"(?:comment|review|post|tweet)(?:s|text|body|content)?|text[eo]|teksti?|testo|nachricht(?:en)?|inhalt"
    r"|kommentare?|contenu|commentaires?|mensajes?|mensagem|contenido|conteúdo|coment[aá]rios?|messaggio|commento"
    r"|bericht|wiadomość|treść|mesaj|metin|pesan|teks|текст|сообщение|комментарий|文本|内容|正文|本文|메시지|내용",
    "prediction": r".*(?:predict|guess).*|(?:y|label|spam|class)?pred(?:label|spam|class)?|yhat"
    r"|(?:model|auto|filter|spamnb)(?:label|verdict)",
    # A 1 or a 'yes' under these is likely to mean ham.
    "wanted": r"(?:is|was|comment|label)?(?:ham|legit\w*|(?:not|non|no|kein)(?:spam|junk)|good|ok|okay|valid|clean"
    r"|safe|genuine|real|wanted|keep|kept|approved?|accept(?:ed)?|allow(?:ed)?|published|visible|trusted|passed"
    r"|inbox|delivered|freigegeben|genehmigt|erwünscht|approuvé|légitime|valide|aprobado|aprovado|leg[ií]timo"
    r"|válido|approvato|goedgekeurd|одобрено?)(?:label|flag)?",
    "label": r"(?:is|ist|es|est|marked|markedas)?(?:spam|junk|спам)(?:flag|ornot|orham|ham|status|mail|yn)?|hamorspam"
    r"|hamspam|(?!has)\w*labels?(?:num|id|text|name|\d)?|class|target|v1|y|ytrue|groundtruth"
    r"|klasse|classe|clase|klasa|étiquette|etiqueta|etichetta|etykieta|etiket|rótulo|метка|класс|标签|ラベル|라벨",
    # These may as well hold a topic.
    "category": r"category|type|classification|kategorie|kategoria|cat[eé]gorie|categor[ií]a|typ|tipo|категория|类别",
}
_KINDS = {kind: re.compile(pattern) for kind, pattern in _PATTERNS.items()}


def plain(heading: str) -> str:
    """Return a heading in lower case, without spaces or punctuation."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", heading).lower())


def kind_of(heading: str) -> Kind | None:
    """Return what a heading says that its column holds, or None if it says nothing that we know."""
    name = plain(heading[:100])
    return next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(name)), None)


def cell(row: Sequence[str], column: int) -> str:
    """Return a cell without surrounding spaces, or '' if the row is too short."""
    return row[column].strip() if column < len(row) else ""


def named(name: str, flag: str, headings: Sequence[str], data: Sequence[Sequence[str]]) -> int:
    """Return the column that the user has named with a flag, by heading or by number."""
    for column, heading in enumerate(headings):
        if plain(heading) == plain(name):
            return column
    width = max(map(len, [headings, *data]))
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    known = f"one of {', '.join(repr(heading) for heading in headings if heading)}, or " if headings else ""
    raise SourceError(f"it has no column {name!r}. After {flag}, give {known}a number from 1 to {width}")


def listed(columns: Sequence[int], headings: Sequence[str]) -> str:
    """Name columns for the user, by heading or else by number."""
    return " and ".join(f"column {cell(headings, c)!r}" if cell(headings, c) else f"column {c + 1}" for c in columns)
