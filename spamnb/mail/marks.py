"""Takes out what other filters write into a message: tags in the subject, and notices in the text and the links.

Such a mark gives the label away, or stands on all mail alike and crowds out its opening. A sender can write one
too, so no pattern here takes out words of the sender's choice, but for one host or address.
"""

import re

from spamnb.mail import lazy

_LIKELY = r"(?:(?:possibl[ey]|probabl[ey]|potential|suspected|suspect|likely)[ _-])?"
_SCORE = (
    r"(?:[ :=-]{0,2}(?:score[ :=]{1,2})?[(\[]?-?\d[\d.,/ ]{0,12}%?[)\]]?"
    r"|:? ?[#*+]{1,20}|[ :-]{1,3}(?:low|med|medium|high))?"
)
# From the default settings of MailScanner, Amavis, and Barracuda's, Cisco's and Microsoft's filters.
_FINDINGS = (
    r"(?:message )?disarmed|(?:not )?scanned|unscanned|unchecked|virus(?: removed| detected| found)?|infected|malware"
    r"|fraud|scam|phish(?:ing)?|spoof(?:ed)?|suspicious(?: message| url)?|bulk|gr[ae]ymail|filename\?"
    r"|(?:dangerous|blocked|banned) (?:content|attachment)|(?<=\{)size|(?-i:MARKETING|SOCIAL NETWORK)"
    r"|ext(?:ern(?:al|e|o)?)?(?: e?-?mail| sender| message)?|a/v unscannable|unscannable"
)
_TAG = lazy.pattern(
    rf"[\[{{(*<]{{1,9}} ?{_LIKELY}(?:spam|junk)(?: e?-?mail)?\??{_SCORE} ?[\]}})*>]++"
    # In round brackets, these words are more often the sender's.
    rf"|[\[{{*]{{1,9}} ?(?:(?:warning|caution)[ :-]{{1,3}})?{_LIKELY}(?:{_FINDINGS})[?!]? ?[\]}}*]++:?"
    r"|^ *+(?-i:SPAM(?:-(?:LOW|MED|HIGH))?|EXTERNAL|EXT):",
    re.IGNORECASE,
)
# The pattern is slow to compile, and few subjects could match it.
_TAG_SIGNS = (
    "spam junk disarm scan unchecked virus infected malware fraud scam phish spoof suspicious bulk ymail filename "
    "content attachment {size marketing social ext"
).split()

_HOST = r"[\"“]?[\w.:@+-]{1,100}+[\"”]?"
_MAIL = r"(?:this|the) (?:e-?mail|message|mail)(?: message)?"
_SCANNER = (
    r"(?:the )?(?:mailscanner|avast!?|avg|clamav|eset|sophos|symantec|messagelabs|mimecast|barracuda|trend micro"
    r"|kaspersky|bitdefender|mcafee|forcepoint|websense|esva|libraesva|efa|baruwa|amavis(?:d-new)?)"
    r"(?: (?:anti-?virus|software|email|security(?:\.cloud)?|system|service)\b){0,4}"
)
_ADVICE = (
    r"(?:please )?(?:do not|don['’]t) (?:click|open|reply|follow)"
    r"(?:,? (?:click|on|any|links?|or|open|attachments?|reply)\b){1,9},? unless you "
    r"(?:can )?(?:recogni[sz]e|know|trust|confirm|verify) the (?:sender|source)"
    r"(?: and (?:know|are sure|trust)(?: that)? the contents? (?:is|are) safe)?\.?"
)
# Each notice follows words that it must hold, which are far quicker to look for. A space stands for any blank.
_NOTICES = [
    (sign, lazy.pattern(notice.replace(" ", r"\s++"), re.IGNORECASE))
    for sign, notice in (
        (
            "MailScanner",
            rf"mailscanner (?:has detected (?:a possible fraud attempt|definite fraud in the website) "
            rf"(?:from|at) {_HOST}"
            r"(?: claiming to be|\.? do not trust this website:?)"
            r"|warning: numerical links are often malicious:"
            rf"|ha detectado un (?:posible )?intento de fraude (?:de|desde|en) {_HOST}(?: que dice ser)?"
            rf"|soupçonne le lien suivant d['’]être une tentative de fraude de la part de {_HOST}"
            rf"|hat einen möglichen (?:täuschungs|betrugs)versuch (?:durch|von) {_HOST}(?: festgestellt\.?)?)",
        ),
        (
            "viruses",
            rf"{_MAIL} (?:has been|was) (?:scanned|checked) for (?:viruses|all viruses)"
            rf"(?: and (?:dangerous content|malware|spam))?(?: by {_SCANNER})?(?:,? and is believed to be clean)?\.?",
        ),
        ("scanned", rf"{_MAIL} (?:has been|was) scanned by {_SCANNER}(?:,? and is believed to be clean)?\.?"),
        (
            "Attachment-Warning",
            rf"warning: {_MAIL} has had one or more attachments removed(?: (?:warning: )?\([^\s()]{{1,100}}+\))?\.? "
            r"(?:warning: )?please read the \"[\w-]{0,40}attachment-warning\.txt\" attachment\(s\) "
            r"for more information\.",
        ),
        (
            "from outside",
            rf"(?:\b(?:caution|warning|attention|external(?: e-?mail)?)[:!]\s*+)?{_MAIL} "
            r"(?:originated|came|comes|was sent|is) from outside (?:of )?(?:the|your|our) "
            rf"(?:organi[sz]ation|company|university)\.?(?: {_ADVICE})?",
        ),
        (
            "often get",
            r"(?:you|some people who received this message) don['’]t often get email from "
            rf"{_HOST} learn why this is important(?: at https://aka\.ms/\w{{1,40}}|\s*+<https://aka\.ms/\w{{1,40}}>)?",
        ),
    )
]
# Where those notices link to, and the blank image that MailScanner puts in place of a tracking one.
_ADDRESSES = lazy.pattern(
    r"https?://(?:(?:www\.)?mailscanner\.(?:info|tv)/?(?:(?:images/)?1x1spacer\.gif)?"
    r"|s3\.amazonaws\.com/msv5/images/spacer\.gif|aka\.ms/LearnAboutSenderIdentification)"
)


def subject_without_tags(subject: str) -> str:
    """A subject without tags such as '[SPAM]' and '{Disarmed}'."""
    lower = subject.lower()
    may_be_tagged = any(mark in subject for mark in "]})*>:") and any(sign in lower for sign in _TAG_SIGNS)
    return _TAG.sub("", subject) if may_be_tagged else subject


def without_notices(text: str) -> str:
    """A message's text, or a link's, without the warnings and footers that filters add."""
    for sign, notice in _NOTICES:
        if sign in text:
            text = notice.sub("", text)
    return text


def is_added_address(address: str) -> bool:
    """Whether a link or an image belongs to a filter's notice."""
    has_sign = "mailscanner." in address or "/msv5/" in address or "aka.ms/" in address
    return has_sign and _ADDRESSES.fullmatch(address) is not None
