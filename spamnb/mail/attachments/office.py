"""The text and links of Office Open XML and OpenDocument files; of any other zip, the files in it."""

import io
import re
import zipfile
from collections.abc import Mapping
from functools import partial

from lxml import etree

from spamnb import limits
from spamnb.mail.attachments import members
from spamnb.mail.attachments.opened import FIELD_LINK, File, Opened

# Where ECMA-376 and OpenDocument keep what is shown. Word's main part may have any name.
_SHOWN = re.compile(
    r"word/(?!styles|settings|webSettings|fontTable|numbering|comments)[^/]*\.xml|content\.xml"
    r"|xl/(?:sharedStrings|(?:worksheets|drawings)/[^/]*)\.xml|ppt/slides/[^/]*\.xml"
)
# A document's own parts, its pictures and its charts' data. Any other file in it may be a page that it shows.
_OWN_PART = re.compile(r"\.(?:xml|rels|bin)$|(?:^|/)(?:media|embeddings|Pictures)/")
_BREAKS = frozenset(("p", "h", "si", "is", "br", "tab", "s", "line-break"))
# Word spends some fifty bytes of markup on a character, so this holds all the text that is read.
_XML_BYTES = 2 * limits.MB
_FEED_BYTES = 1 << 16
_MEMBERS = 50


class _Collector:
    """Takes text and link targets from an XML parser's events."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.links: list[str] = []
        self.fields: list[str] = []
        self.size = 0
        self.is_open_document = False
        self._name = ""
        self._is_hidden = False

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        """Note an element's link, and whether it hides the text that follows."""
        self._name = tag.rpartition("}")[2]
        if self._name in ("r", "p"):
            self._is_hidden = False
        elif self._name == "vanish":
            self._is_hidden = not {"0", "false", "off"} & set(attributes.values())
        elif attributes.get("TargetMode") == "External":
            self.links.append(attributes.get("Target", ""))
        elif self._name == "a":
            self.links += [value for name, value in attributes.items() if name.endswith("}href")]

    def end(self, tag: str) -> None:
        """Break the word where a paragraph or a cell ends."""
        self._name = ""
        if tag.rpartition("}")[2] in _BREAKS:
            self.pieces.append("\n")

    def data(self, text: str) -> None:
        """Keep text that is shown, and the code of fields."""
        if self._name == "instrText":
            self.fields.append(text)
        elif self.is_open_document or (self._name == "t" and not self._is_hidden):
            self.pieces.append(text)
            self.size += len(text.strip())

    def close(self) -> None:
        """Break the word where a file ends."""
        self.pieces.append("\n")


def read(content: bytes) -> Opened:
    """Read an Office file, or take the readable files out of any other zip."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        entries = [entry for entry in archive.infolist() if entry.filename and not entry.is_dir()]
        names = [entry.filename for entry in entries]
        facts = ["encrypted zip file"] if any(entry.flag_bits & 1 for entry in entries) else []
        if facts or not {"[Content_Types].xml", "content.xml", "word/document.xml"} & set(names):
            kinds = {name.rpartition(".")[2][:10].lower() for name in names[:_MEMBERS] if "." in name}
            facts += [f"zip file that holds .{kind}" for kind in sorted(kinds)]
            return Opened(facts=facts, files=_files(archive, entries))
        files = _files(archive, [entry for entry in entries if not _OWN_PART.search(entry.filename)])
        collector = _Collector()
        for name in sorted(name for name in names if name.endswith(".rels"))[:_MEMBERS]:
            _feed(archive, name, collector)
        # The main text comes before headers, footers and the cells' grid.
        shown = sorted(filter(_SHOWN.fullmatch, names), key=lambda name: ("document" not in name, len(name), name))
        for name in shown[:_MEMBERS]:
            if "worksheets" not in name or "xl/sharedStrings.xml" not in names:
                collector.is_open_document = name == "content.xml"
                _feed(archive, name, collector)
    if any(name.endswith("vbaProject.bin") or name.startswith("Basic/") for name in names):
        facts.append("Office file with macros")
    links = collector.links + FIELD_LINK.findall("".join(collector.fields))
    return Opened("".join(collector.pieces), links, facts, files=files)


def _files(archive: zipfile.ZipFile, entries: list[zipfile.ZipInfo]) -> list[File]:
    return members.readable(
        members.Member(entry.filename, entry.file_size, partial(archive.open, entry))
        for entry in entries
        if not entry.flag_bits & 1
    )


def _feed(archive: zipfile.ZipFile, name: str, collector: _Collector) -> None:
    parser = etree.XMLParser(target=collector, recover=True, resolve_entities=False, no_network=True)
    with archive.open(name) as member:
        for _ in range(_XML_BYTES // _FEED_BYTES):
            if collector.size > limits.ATTACHMENT_CHARACTERS or not (chunk := member.read(_FEED_BYTES)):
                break
            parser.feed(chunk)
    collector.close()
