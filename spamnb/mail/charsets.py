"""Bytes to text, as a mail reader shows it."""

import codecs
from functools import lru_cache

import webencodings

from spamnb.mail import lazy

# Mail readers know these; the web's list of encodings leaves them out.
_MAIL_ONLY = {"utf-7": "utf-7", "iso-2022-kr": "iso2022_kr", "hz-gb-2312": "hz"}
# Senders declare these without looking at the text.
_UNINFORMATIVE = {"", "us-ascii", "ascii"}
_DETECTABLE = (
    "utf-8 iso-2022-jp shift_jis euc-jp euc-kr gb18030 big5 koi8-u ibm866 iso-8859-2 iso-8859-5 iso-8859-7 windows-874 "
    "windows-1250 windows-1251 windows-1252 windows-1253 windows-1254 windows-1255 windows-1256 windows-1257"
).split()
_REPLACEMENT = "\ufffd".encode()
_PLAIN_START = lazy.pattern(rb"[\0-\x1a\x1c-\x7f]*+")
# The detector takes longer than all the rest of scoring, and needs no more than this.
_DETECTED_BYTES = 1_024
# How often it may run: for the parts of a message, and for the encoded words of a header.
_PART_DETECTIONS, _HEADER_DETECTIONS = 50, 1


def detect(data: bytes, *, complete: bool = True) -> str:
    """The likeliest encoding of unlabelled bytes, by the detector that Thunderbird uses."""
    try:
        from chardetng_py.detector import EncodingDetector
    except ModuleNotFoundError:
        return _detect_without_rust(data, complete)
    detector = EncodingDetector()
    detector.feed(data, last=complete)
    # The binding renames this one for Python; webencodings wants the standard label.
    return str(detector.guess(tld=None, allow_utf8=True)).replace("cp874", "windows-874")


def _detect_without_rust(data: bytes, complete: bool) -> str:
    """Where chardetng has no wheel, pip installs chardet. It is held to the encodings that chardetng can answer."""
    if b"\x1b" not in data and "\ufffd" not in codecs.getincrementaldecoder("utf-8")("replace").decode(data, complete):
        return "utf-8"
    import chardet

    labels = {webencodings.lookup(label).codec_info.name: label for label in _DETECTABLE}
    found = chardet.detect(data, include_encodings=list(labels), no_match_encoding="cp1252")["encoding"]
    name = codecs.lookup(found or "cp1252").name
    return str(labels.get(name) or (name if webencodings.lookup(name) else "windows-1252"))


class Decoder:
    """Decodes the texts of one message. After so many detections, it takes a text to be like the last."""

    def __init__(self, detections: int = _PART_DETECTIONS) -> None:
        self._detections = detections
        self._detected = "windows-1252"

    def decode(self, data: bytes, charset: str | None = None) -> str:
        """Decode by the declared charset. A bad byte costs one character, never the whole text."""
        label = (charset or "").strip().lower()
        if label in _MAIL_ONLY:
            return data.decode(_MAIL_ONLY[label], "replace")
        declared = None if label in _UNINFORMATIVE else webencodings.lookup(label)
        if declared is None and data.isascii() and b"\x1b" not in data:
            return data.decode("ascii")
        if declared is not None:
            text: str = webencodings.decode(data, declared, "replace")[0]
            if data.isascii() or not _is_mislabelled(data, declared.name, text):
                return text
        text = webencodings.decode(data, self._detect(data), "replace")[0]
        return text

    def _detect(self, data: bytes) -> str:
        if b"\x1b" not in data and "\ufffd" not in data.decode("utf-8", "replace"):
            return "utf-8"
        if self._detections > 0:
            self._detections -= 1
            self._detected = _detect_from_sample(data)
        return self._detected


def decode(data: bytes, charset: str | None = None) -> str:
    """Decode one text by its declared charset, or by the one that its bytes show."""
    return Decoder().decode(data, charset)


def _is_mislabelled(data: bytes, encoding: str, text: str) -> bool:
    """Whether the bytes are plainly not in their declared encoding."""
    if encoding.startswith(("windows-", "iso-8859-", "koi8-")):
        # Any bytes fit these, but text in them is next to never valid UTF-8.
        return "\ufffd" not in data.decode("utf-8", "replace")
    if encoding == "iso-2022-jp":
        return b"\x1b" not in data
    errors = text.count("\ufffd")
    return errors > 1 and 2 * errors > len(text) - len(text.encode("ascii", "ignore")) and _REPLACEMENT not in data


@lru_cache(maxsize=256)
def decode_header(value: bytes, detections: int = _HEADER_DETECTIONS) -> str:
    """A header's value with its encoded words and raw 8-bit text decoded."""
    decode = Decoder(detections).decode
    if b"=?" not in value:
        return decode(value)
    import email.errors
    import email.header

    try:
        # Unfolded first: the standard library drops the space at a fold.
        pieces = email.header.decode_header(value.replace(b"\n", b"").decode("latin-1"))
    except email.errors.HeaderParseError:
        return decode(value)
    return "".join(
        decode(piece if isinstance(piece, bytes) else piece.encode("latin-1"), charset) for piece, charset in pieces
    )


def _detect_from_sample(data: bytes) -> str:
    plain = _PLAIN_START.match(data)
    end = (plain.end() if plain else 0) + _DETECTED_BYTES
    return detect(data[:end], complete=end >= len(data))
